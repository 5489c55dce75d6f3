package testcarve.secrets;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import testcarve.values.Json;

/** Finds secrets by name and by shape. A span is a start and an end. */
final class Search {
    private static final String PLAIN = "plain";
    private static final int LONGEST_NAME = 200;
    private static final int MOST_NAMES = 20_000;
    private static final int SHORTEST_KEY = 18; // below this, every shape has a separator in it

    private final Map<String, String> kinds = new HashMap<>();
    private final Pattern extra;

    /** The user's own `names` may hold `*` and `?`. */
    Search(List<String> names) {
        Stream<String> globs = names.stream()
                .map(name -> name.replaceAll("[.+^${}()|\\\\]", "\\\\$0")
                        .replace("*", ".*")
                        .replace('?', '.')
                        .replace("[!", "[^"));
        extra = names.isEmpty()
                ? null
                : Pattern.compile(globs.collect(Collectors.joining("|")), Pattern.CASE_INSENSITIVE);
    }

    /** How a name marks its value: one of the kinds in the rules. */
    String kind(String name) {
        if (name == null || name.isEmpty() || name.length() > LONGEST_NAME) return PLAIN;
        if (kinds.size() > MOST_NAMES) kinds.clear();
        return kinds.computeIfAbsent(name, this::classify);
    }

    /** They may nest. */
    List<int[]> spans(String text, String name) {
        List<int[]> found = new ArrayList<>();
        if (!kind(name).equals(PLAIN)) named(text, 0, text.length(), kind(name), found);
        if (text.length() < SHORTEST_KEY
                && !Rules.regex("[:= >\\n]").matcher(text).find()) {
            return found;
        }
        String lower = Rules.lower(text);
        for (JsonObject shape : Json.<JsonObject>each(Rules.ALL, "shapes")) {
            if (Json.<String>each(shape, "hints").stream().noneMatch(lower::contains)) continue;
            String start = shape.getBoolean("word_start") ? Rules.source("word_start") : "";
            for (MatchResult each :
                    Rules.all(Rules.regex(start + shape.getString("pattern")).matcher(text))) {
                if (passes(shape.getString("check"), each.group(1))) {
                    found.add(trimmed(text, each.start(1), each.end(1)));
                }
            }
        }
        if (mayTell(lower) && Rules.regex("[:=]|--|</").matcher(text).find()) pairs(text, found);
        if (mayTell(lower) && text.contains("\n")) cells(text, found);
        found.removeIf(span -> span[0] >= span[1]);
        return found;
    }

    private static boolean passes(String check, String value) {
        if (check.equals("credential")) return isCredential(value);
        if (check.equals("basic")) return StandIns.basicCredentials(value) != null;
        return check.equals("none") || (check.equals("literal") ? isLiteral(value) : isNotWord(value));
    }

    private boolean mayTell(String lower) {
        return extra != null || Rules.NAME_HINTS.stream().anyMatch(lower::contains);
    }

    private String classify(String name) {
        if (!mayTell(Rules.lower(name))) return PLAIN;
        String snake = Rules.snakeCase(name);
        if (extra != null
                && (extra.matcher(name).matches() || extra.matcher(snake).matches())) {
            return "strong";
        }
        for (JsonObject row : Json.<JsonObject>each(Rules.ALL, "name_kinds")) {
            if (!Rules.regex(row.getString("pattern")).matcher(snake).find()) continue;
            return row.getString("kind").equals("weak") && Rules.is("strong_variable", name)
                    ? "strong"
                    : row.getString("kind");
        }
        return PLAIN;
    }

    private void named(String text, int from, int to, String kind, List<int[]> found) {
        int[] span = trimmed(text, from, to);
        String value = text.substring(span[0], span[1]);
        if (value.isEmpty() || Rules.is("mask", value)) return;
        Matcher scheme = Rules.match("scheme", value, 0);
        if (kind.equals("cookie") && value.replaceAll("=+$", "").contains("=")) {
            cookies(value, span[0], found);
        } else if (kind.equals("weak") || kind.equals("cookie")) {
            if (isCredential(value)) found.add(span);
        } else if (scheme != null && (kind.equals("authorization") || scheme.end() < value.length())) {
            if (scheme.end() < value.length() && isLiteral(value.substring(scheme.end()))) {
                found.add(new int[] {span[0] + scheme.end(), span[1]});
            }
        } else if (kind.equals("authorization")
                ? isNotWord(value)
                : kind.equals("strong") || !Rules.is("path", value)) {
            found.add(span);
        }
    }

    private void cookies(String text, int offset, List<int[]> found) {
        for (MatchResult cookie : Rules.all(Rules.matcher("cookie", text))) {
            String name = Rules.lower(cookie.group(1));
            String value = cookie.group(2);
            if (Rules.is("cookie_attribute", name) || !isLiteral(value)) continue;
            boolean isNamed = kind(cookie.group(1)).equals("strong") || Rules.has("session_cookie", name);
            if (isNamed || value.length() >= 20 || isCredential(value)) {
                found.add(new int[] {offset + cookie.start(2), offset + cookie.end(2)});
            }
        }
    }

    /** Such as `name=value`, `"name": "value"`, `--name value`, and XML. */
    private void pairs(String text, List<int[]> found) {
        int done = 0;
        for (MatchResult pair : Rules.all(Rules.matcher("pair", text))) {
            String kind = kind(pair.group(1));
            boolean isNoPair = (pair.group(4) != null && !pair.group(1).startsWith("--"))
                    || (pair.group(3) != null && !text.startsWith("<", pair.start() - 1));
            if (pair.start() < done || isNoPair || kind.equals(PLAIN)) continue;
            int start = pair.end();
            int end = start;
            Matcher value = Rules.match("quoted", text, start);
            if (value != null) {
                int group = value.group(1) != null ? 1 : value.group(2) != null ? 2 : 3;
                start = Math.max(value.start(group), 0);
                end = Math.max(value.end(group), 0);
            } else if (kind.equals("weak")) {
                value = Rules.match("bare_weak", text, start);
                end = value == null ? start : value.end();
            } else {
                int[] bare = bareValue(text, pair, kind);
                end = bare[0];
                done = bare[1];
            }
            int before = found.size();
            if (start < end && isLiteral(text.substring(start, end))) named(text, start, end, kind, found);
            if (found.size() > before) done = Math.max(done, found.get(found.size() - 1)[1]);
        }
    }

    /** Where an unquoted value ends, which is where it starts if it is prose or code; and how far the text was read. */
    private static int[] bareValue(String text, MatchResult pair, String kind) {
        int start = pair.end();
        Matcher scheme = Rules.match("scheme", text, start);
        if (kind.equals("cookie") || scheme != null) {
            int end = kind.equals("cookie")
                    ? upTo("header_end", text, start)
                    : upTo(scheme.group(1) != null ? "parameters_end" : "bare_end", text, scheme.end());
            return new int[] {end, end};
        }
        String before = text.substring(Math.max(pair.start() - 48, 0), pair.start());
        boolean startsLine =
                before.substring(before.lastIndexOf('\n') + 1).trim().matches("|export");
        boolean isInProse = ":".equals(pair.group(2)) || pair.group(4) != null;
        boolean hasLines = (before + text.substring(start, Math.min(start + 200, text.length()))).contains("\n");
        int read = upTo("bare_end", text, start);
        String value = text.substring(start, read);
        if (startsLine && pair.group(4) == null && (!isInProse || hasLines)) {
            read = upTo("line_end", text, start);
            value = text.substring(start, read).replaceAll("[,;]*\\s*$", "");
        } else if (isInProse && Rules.is("word", value) && text.startsWith(" ", read)) {
            return new int[] {start, read};
        } else if (!Rules.is("code", value) && isLiteral(value)) {
            value = value.replaceAll("[,;)\\]}]+$", "");
        }
        boolean isCode = value.equals(pair.group(1)) || Rules.is("code", value.split("[\"']", -1)[0]);
        return new int[] {isCode ? start : start + value.length(), read};
    }

    /** The cells of CSV text that stand under a telling heading. */
    private void cells(String text, List<int[]> found) {
        String header = text.substring(0, text.indexOf('\n')).replaceAll("\r$", "");
        String delimiter = Collections.max(
                Arrays.asList(",", ";", "\t", "\\|"), Comparator.comparing(each -> header.split(each, -1).length));
        String[] headings = Arrays.stream(header.split(delimiter, -1))
                .map(each -> each.replaceAll("^[\ufeff \"]+|[ \"]+$", ""))
                .toArray(String[]::new);
        if (headings.length < 2 || !Arrays.stream(headings).allMatch(each -> each.matches("[\\w .-]{0,60}"))) return;
        Pattern cells = Rules.regex(
                "(?: ?\"((?:[^\"]++|\"\")*+)\"|([^" + delimiter + "\\r\\n]*))(?:(" + delimiter + ")|\\r?\\n|)");
        int column = 0;
        for (MatchResult cell : Rules.all(cells.matcher(text).region(text.indexOf('\n') + 1, text.length()))) {
            String kind = column < headings.length ? kind(headings[column]) : PLAIN;
            int group = cell.group(1) != null ? 1 : 2;
            if (!kind.equals(PLAIN) && isLiteral(cell.group(group))) {
                named(text, cell.start(group), cell.end(group), kind, found);
            }
            column = cell.group(3) != null ? column + 1 : 0;
        }
    }

    private static int upTo(String name, String text, int from) {
        Matcher matcher = Rules.matcher(name, text);
        return matcher.find(from) ? matcher.start() : text.length();
    }

    private static int[] trimmed(String text, int start, int end) {
        String core = text.substring(start, end).trim();
        int at = text.indexOf(core, start);
        return new int[] {at, at + core.length()};
    }

    private static boolean isLiteral(String value) {
        return !Rules.is("placeholder", value) && !Rules.is("mask", value);
    }

    private static boolean isNotWord(String value) {
        return isLiteral(value) && !Rules.is("word", value);
    }

    /** Whether it looks drawn at random rather than written by a person. */
    private static boolean isCredential(String value) {
        if (!Rules.is("credential", value) || Rules.has("file_name", value)) return false;
        for (MatchResult each : Rules.all(Rules.matcher("run", value))) {
            String run = each.group();
            if (Rules.all(Rules.matcher("digit_edge", run)).size() >= 3
                    && run.replaceAll("\\d", "").length() >= 3) {
                return true;
            }
            boolean hasCapitals =
                    run.length() >= 16 && run.replaceAll("[^A-Z]", "").length() >= 0.3 * run.length();
            if (hasCapitals && Rules.all(Rules.matcher("case_edge", run)).size() >= 3) return true;
        }
        return Rules.is("long_hex", value);
    }
}
