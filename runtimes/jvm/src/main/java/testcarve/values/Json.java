package testcarve.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import com.grack.nanojson.JsonWriter;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Builds and reads JSON. */
public final class Json {
    private Json() {}

    /** From names and values in turn. */
    public static JsonObject of(Object... pairs) {
        JsonObject object = new JsonObject();
        for (int at = 0; at < pairs.length; at += 2) object.put((String) pairs[at], pairs[at + 1]);
        return object;
    }

    public static List<Object> list(Object... items) {
        return new ArrayList<>(Arrays.asList(items));
    }

    public static JsonObject known(String kind, Object... args) {
        return of("t", "known", "kind", kind, "args", list(args));
    }

    public static JsonObject items(String kind, List<?> items) {
        return of("t", "items", "kind", kind, "items", items);
    }

    public static JsonObject cut(String reason) {
        return of("t", "cut", "reason", reason);
    }

    /** What its `t` says; empty for a primitive. */
    public static String tag(Object value) {
        return value instanceof JsonObject ? ((JsonObject) value).getString("t", "") : "";
    }

    public static String write(Object value) {
        return JsonWriter.string(value);
    }

    public static JsonObject parse(String text) {
        try {
            return JsonParser.object().from(text);
        } catch (JsonParserException error) {
            throw new IllegalArgumentException(error);
        }
    }

    public static JsonObject read(File file) throws IOException {
        return parse(new String(Files.readAllBytes(file.toPath()), UTF_8));
    }

    @SuppressWarnings("unchecked")
    public static <T> List<T> each(JsonObject object, String name) {
        return object.get(name) == null ? Collections.emptyList() : (List<T>) object.get(name);
    }
}
