package testcarve.secrets;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.stream.Collectors;
import testcarve.values.Json;

/** Learns secrets by name and by shape, and replaces them with stand-ins wherever they appear again. */
public final class Redactor {
    private static final int SHORTEST_ENCODED = 4;
    private static final int LONGEST_ENCODED = 16_384;
    private static final int SHORTEST_PART = 16;
    private static final int ATTEMPTS = 64;
    private static final int MOST_SOUGHT = 500;
    private static final Comparator<int[]> SHORTEST_FIRST = Comparator.comparing(span -> span[1] - span[0]);

    private final String salt;
    private final Search search;
    private final Map<String, String> known = new HashMap<>();
    private final Set<String> standIns = new HashSet<>();
    /** The distinctive secrets, by their first characters. */
    private final Map<String, List<String>> index = new HashMap<>();

    private boolean hasNews;

    public Redactor(String salt, List<String> names) {
        this.salt = salt;
        search = new Search(names);
    }

    /** Learns and replaces the secrets in a value that this name holds. */
    public synchronized String text(String value, String name) {
        List<int[]> spans = search.spans(value, name);
        learnSpans(value, spans);
        spans.addAll(knownSpans(value));
        return replace(value, spans);
    }

    /** Those that it has by name or by shape. Nothing is learnt. */
    public synchronized List<String> secretsIn(String value, String name) {
        return search.spans(value, name).stream()
                .map(span -> value.substring(span[0], span[1]))
                .distinct()
                .collect(Collectors.toList());
    }

    /** `getPassword` hands one over. `checkPassword` and `getPasswordHash` do not, so their results have no name. */
    public static String nameOfResult(String function) {
        String name = Rules.snakeCase(function);
        Matcher verb = Rules.match("fetching_verb", name, 0);
        if (Rules.has("derived_result", name)) return null;
        return verb != null ? name.substring(verb.end()) : Rules.is("noun", name) ? name : null;
    }

    /** A switch such as USE_VAULT_TOKEN=1 must not turn every "1" into a secret. */
    public synchronized void learnFrom(Map<?, ?> variables) {
        variables.forEach((name, value) -> {
            if (!(name instanceof String && value instanceof String)
                    || name.equals("PWD")
                    || Rules.is("placeholder", (String) value)) {
                return;
            }
            learnSpans((String) value, search.spans((String) value, (String) name));
        });
    }

    /** Replaces the secrets that are known, and learns none. */
    public synchronized String scrub(String text) {
        return replace(text, knownSpans(text));
    }

    public synchronized boolean holdsStandIn(String text) {
        return standIns.contains(text.trim())
                || (standIns.size() < MOST_SOUGHT
                        && standIns.stream()
                                .anyMatch(each -> each.length() >= Rules.SHORTEST_SUBSTRING && text.contains(each)));
    }

    /** Whether it has learnt any since it was last asked, which may be in what was written earlier. */
    public synchronized boolean takeNews() {
        boolean had = hasNews;
        hasNews = false;
        return had;
    }

    private List<int[]> knownSpans(String text) {
        String core = text.trim();
        return known.containsKey(core)
                ? Arrays.asList(new int[][] {{text.indexOf(core), text.indexOf(core) + core.length()}})
                : innerSpans(text);
    }

    private List<int[]> innerSpans(String text) {
        List<int[]> spans = new ArrayList<>();
        for (int at = 0; !index.isEmpty() && at <= text.length() - Rules.SHORTEST_SUBSTRING; at++) {
            for (String secret :
                    index.getOrDefault(text.substring(at, at + Rules.SHORTEST_SUBSTRING), Collections.emptyList())) {
                if (text.startsWith(secret, at)) spans.add(new int[] {at, at + secret.length()});
            }
        }
        return spans;
    }

    private String replace(String text, List<int[]> spans) {
        if (spans.isEmpty()) return text;
        StringBuilder result = new StringBuilder();
        int done = 0;
        spans.sort(Comparator.<int[], Integer>comparing(span -> span[0]).thenComparing(SHORTEST_FIRST.reversed()));
        for (int[] span : spans) {
            String standIn = known.get(text.substring(span[0], span[1]));
            if (standIn == null || span[1] <= done) continue;
            result.append(text, done, Math.max(done, span[0]))
                    .append(standIn.substring(Math.min(Math.max(done - span[0], 0), standIn.length())));
            done = span[1];
        }
        return result.append(text, done, text.length()).toString();
    }

    /** Inner secrets first: the stand-in of an outer one is built around theirs. */
    private void learnSpans(String text, List<int[]> spans) {
        spans.sort(SHORTEST_FIRST);
        for (int[] span : spans) {
            String secret = text.substring(span[0], span[1]);
            if (text.regionMatches(true, span[0] - 6, "basic ", 0, 6)) learnBasic(secret);
            if (secret.length() < text.length() && !standIns.contains(secret)) {
                learn(StandIns.unescaped(secret).trim());
            }
            learn(secret);
        }
    }

    private String learn(String secret) {
        if (secret.isEmpty() || isMet(secret)) return known.getOrDefault(secret, secret);
        Matcher token = Rules.match("jwt", secret, 0);
        String standIn = token != null ? standInForToken(token) : draw(secret);
        remember(secret, standIn);
        if (secret.length() < SHORTEST_ENCODED || secret.length() > LONGEST_ENCODED) return standIn;
        pair(
                StandIns.formsOf(secret),
                StandIns.formsOf(standIn),
                real -> isDistinctive(secret) || real.length() >= 8 || real.equalsIgnoreCase(secret));
        int prefix = StandIns.keptPrefix(secret);
        pair(partsOf(secret, prefix), partsOf(standIn, prefix), real -> real.length() >= SHORTEST_PART);
        if (isDistinctive(secret)) remember(StandIns.unescaped(secret), StandIns.unescaped(standIn));
        return standIn;
    }

    private static List<String> partsOf(String text, int prefix) {
        String parts = text.substring(prefix) + "\0" + text.substring(text.lastIndexOf('.') + 1) + "\0"
                + text.replace('\n', '\0');
        return Arrays.stream(parts.split("\0")).map(String::trim).collect(Collectors.toList());
    }

    private void pair(List<String> reals, List<String> fakes, Predicate<String> isTelling) {
        for (int at = 0; at < Math.min(reals.size(), fakes.size()); at++) {
            if (isTelling.test(reals.get(at))) remember(reals.get(at), fakes.get(at));
        }
    }

    /** Some services take the key as the user, with no password. */
    private void learnBasic(String encoded) {
        String[] parts = StandIns.basicCredentials(encoded);
        if (parts == null || isMet(encoded)) return;
        String pair = parts[1].isEmpty() ? learn(parts[0]) + ":" : scrub(parts[0]) + ":" + learn(parts[1]);
        String standIn = Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
        remember(encoded, standIn.substring(0, Math.min(encoded.length(), standIn.length())));
    }

    /** The signature makes a JWT a credential. Its last character holds padding bits, which strict decoders check. */
    private String standInForToken(Matcher token) {
        String claims = StandIns.fromBase64(token.group(2));
        String signature = token.group(3);
        String middle = claims == null ? learn(token.group(2)) : StandIns.toBase64Url(text(claims, null));
        return token.group(1) + "." + middle + "." + learn(signature.substring(0, signature.length() - 1))
                + signature.charAt(signature.length() - 1);
    }

    /** A known secret inside this one keeps its stand-in, so that code which joins or splits them still agrees. */
    private String draw(String secret) {
        List<int[]> inner = innerSpans(secret);
        inner.sort(SHORTEST_FIRST.reversed().thenComparing(span -> span[0]));
        String standIn = secret;
        for (int attempt = 0; attempt < ATTEMPTS && (standIn.equals(secret) || isMet(standIn)); attempt++) {
            StringBuilder drawn = new StringBuilder(StandIns.draw(salt, secret, attempt));
            for (int at = inner.size() - 1; at >= 0; at--) {
                int[] span = inner.get(at);
                String own = known.get(secret.substring(span[0], span[1]));
                if (own.length() == span[1] - span[0]) drawn.replace(span[0], span[1], own);
            }
            standIn = drawn.toString();
        }
        return standIn;
    }

    private boolean isMet(String text) {
        return known.containsKey(text) || standIns.contains(text);
    }

    private void remember(String real, String standIn) {
        if (isMet(real)) return;
        standIns.add(standIn);
        if (real.equals(standIn)) return;
        known.put(real, standIn);
        if (!isDistinctive(real)) return;
        index.computeIfAbsent(real.substring(0, Rules.SHORTEST_SUBSTRING), start -> new ArrayList<>())
                .add(real);
        hasNews = true;
    }

    /** Whether finding it inside other text means anything. */
    private static boolean isDistinctive(String secret) {
        return secret.length() >= Rules.SHORTEST_SUBSTRING
                && !Rules.is("too_plain", secret)
                && !Json.each(Rules.ALL, "common_words").contains(Rules.lower(secret));
    }
}
