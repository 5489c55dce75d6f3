package testcarve.secrets;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.math.BigInteger;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import testcarve.values.Json;

/** Holds the redactor to the vectors that every language shares. */
class RedactorTest {
    private final Redactor redactor = new Redactor("salt", Collections.emptyList());

    static List<JsonObject> secrets() throws IOException {
        return vectors("secrets");
    }

    static List<JsonObject> clean() throws IOException {
        return vectors("clean");
    }

    @ParameterizedTest
    @MethodSource
    void secrets(JsonObject vector) {
        String before = joined(vector, "before");
        String secret = joined(vector, "secret");
        String after = joined(vector, "after");

        String redacted = redactor.text(before + secret + after, vector.getString("name"));

        assertEquals((before + secret + after).length(), redacted.length());
        assertTrue(redacted.startsWith(before + vector.getString("keeps")) && redacted.endsWith(after), redacted);
        assertNotEquals(before + secret + after, redacted);
    }

    @ParameterizedTest
    @MethodSource
    void clean(JsonObject vector) {
        assertEquals(joined(vector, "text"), redactor.text(joined(vector, "text"), vector.getString("name")));
    }

    @Test
    void namesTellSecrets() throws IOException {
        for (String name : RedactorTest.<String>vectors("secret_names")) {
            assertEquals(1, redactor.secretsIn("made-up-17", name).size(), name);
        }
        for (String name : RedactorTest.<String>vectors("other_names")) {
            assertEquals(0, redactor.secretsIn("/made/up", name).size(), name);
        }
    }

    @Test
    void functionsNameTheirResults() throws IOException {
        for (String name : RedactorTest.<String>vectors("functions_with_secret_result")) {
            assertEquals(
                    1,
                    redactor.secretsIn("made-up-17", Redactor.nameOfResult(name))
                            .size(),
                    name);
        }
        for (String name : RedactorTest.<String>vectors("other_functions")) {
            assertEquals(
                    0,
                    redactor.secretsIn("made-up", Redactor.nameOfResult(name)).size(),
                    name);
        }
    }

    @Test
    void aKnownSecretIsFoundAgainInEveryForm() throws IOException {
        Random random = new Random(7);
        for (int round = 0; round < 200; round++) {
            String secret = "p" + new BigInteger(70, random).toString(36) + "/ &" + round;
            String standIn = redactor.text(secret, "password");
            String encoded = Base64.getEncoder().encodeToString(("user:" + secret).getBytes(UTF_8));

            assertEquals("for " + standIn + "!", redactor.text("for " + secret + "!", null));
            assertEquals(URLEncoder.encode(standIn, "UTF-8"), redactor.scrub(URLEncoder.encode(secret, "UTF-8")));
            assertFalse(new String(Base64.getDecoder().decode(redactor.scrub(encoded)), UTF_8).contains(secret));
        }
    }

    private static <T> List<T> vectors(String name) throws IOException {
        return Json.each(Json.read(new File("../redaction/vectors.json")), name);
    }

    private static String joined(JsonObject vector, String name) {
        return String.join("", Json.<String>each(vector, name));
    }
}
