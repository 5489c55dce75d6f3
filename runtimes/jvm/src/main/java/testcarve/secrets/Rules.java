package testcarve.secrets;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import testcarve.values.Json;

/** The redaction rules that every language shares. A pattern is compiled when it is first used. */
final class Rules {
    static final JsonObject ALL = load();
    static final List<String> NAME_HINTS = Json.each(ALL, "name_hints");
    static final int SHORTEST_SUBSTRING = ALL.getInt("shortest_substring");

    private static final Map<String, Pattern> COMPILED = new ConcurrentHashMap<>();

    private Rules() {}

    static Pattern regex(String source) {
        return COMPILED.computeIfAbsent(source, Pattern::compile);
    }

    static String source(String name) {
        return ALL.getObject("patterns").getString(name);
    }

    static Matcher matcher(String name, String text) {
        return regex(source(name)).matcher(text);
    }

    /** Right at `from`, or null. */
    static Matcher match(String name, String text, int from) {
        Matcher matcher = matcher(name, text).useTransparentBounds(true).region(from, text.length());
        return matcher.lookingAt() ? matcher : null;
    }

    static boolean is(String name, String text) {
        return matcher(name, text).lookingAt();
    }

    static boolean has(String name, String text) {
        return matcher(name, text).find();
    }

    static List<MatchResult> all(Matcher matcher) {
        List<MatchResult> found = new ArrayList<>();
        while (matcher.find()) found.add(matcher.toMatchResult());
        return found;
    }

    static String lower(String text) {
        return text.toLowerCase(Locale.ROOT);
    }

    static String snakeCase(String name) {
        return lower(matcher("word_break", name).replaceAll("_")).replaceAll("[\\d_]+$|^_+", "");
    }

    private static JsonObject load() {
        try (InputStream rules = Rules.class.getResourceAsStream("rules.json")) {
            return JsonParser.object().from(rules);
        } catch (IOException | JsonParserException error) {
            throw new IllegalStateException(error);
        }
    }
}
