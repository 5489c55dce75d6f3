package testcarve.secrets;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import java.io.UnsupportedEncodingException;
import java.math.BigInteger;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import testcarve.values.Json;

/** Draws a stand-in of the same length and character classes as a secret, and spells both in other ways. */
final class StandIns {
    private static final String LOWER = "abcdefghijklmnopqrstuvwxyz";
    private static final String MARKS = "!#$%&()*+,-.:;<=>?@[]^_`{|}~"; // none that JSON escapes

    private StandIns() {}

    /** The length of a known prefix, such as `ghp_`. */
    static int keptPrefix(String secret) {
        Matcher prefix = Rules.match("prefix", secret, 0);
        return prefix != null && prefix.end() < secret.length() ? prefix.end() : 0;
    }

    static String draw(String salt, String secret, int attempt) {
        BitSet kept = marked("kept", secret);
        BitSet inHex = marked("hex", secret);
        kept.set(0, keptPrefix(secret));
        boolean wouldShow = true;
        for (int at = 0; at < secret.length(); at++) {
            wouldShow &= kept.get(at) || !Character.isLetterOrDigit(secret.charAt(at));
        }
        char[] drawn = secret.toCharArray();
        byte[] noise = null;
        for (int at = 0; at < drawn.length; at++) {
            // Secrets that differ only in case draw the same noise, so their stand-ins differ only in case too.
            if (at % 32 == 0) noise = sha256(attempt + ":" + at + ":" + salt + ":" + Rules.lower(secret));
            char unit = drawn[at];
            boolean startsNumber = at == 0 || !Character.isLetterOrDigit(secret.charAt(at - 1));
            StringBuilder others = new StringBuilder();
            for (char other : (kept.get(at) && !wouldShow ? "" : likes(unit, inHex.get(at), wouldShow)).toCharArray()) {
                // Base64 mixes these four bits with the byte before, where no replacement can reach them.
                boolean shows = at == 0 && unit < 0x80 && other >> 4 != unit >> 4;
                if (other != unit && !shows && !(other == '0' && startsNumber)) others.append(other);
            }
            if (others.length() > 0) drawn[at] = others.charAt((noise[at % 32] & 0xff) % others.length());
        }
        return new String(drawn);
    }

    /** Always the same spellings in the same order, so that those of a secret and of its stand-in pair up. */
    static List<String> formsOf(String text) {
        byte[] data = text.getBytes(UTF_8);
        String json = Json.write(text);
        String hex = new BigInteger(1, data).toString(16);
        String quoted = quoted(text);
        List<String> forms = new ArrayList<>(Arrays.asList(
                text.toUpperCase(Locale.ROOT),
                Rules.lower(text),
                json.substring(1, json.length() - 1),
                new String(data, ISO_8859_1),
                text.replace("&", "&amp;")
                        .replace("<", "&lt;")
                        .replace(">", "&gt;")
                        .replace("\"", "&quot;"),
                quoted,
                quoted.replace("+", "%20"),
                quoted.replace("+", "%20").replace("%2F", "/"),
                hex,
                hex.toUpperCase(Locale.ROOT)));
        // Inside longer data, base64 spells a value in one of three ways. Its edges carry bits of the neighbours.
        for (int shift = 0; shift < 3; shift++) {
            byte[] shifted = new byte[shift + data.length];
            System.arraycopy(data, 0, shifted, shift, data.length);
            for (Base64.Encoder encoder : Arrays.asList(Base64.getEncoder(), Base64.getUrlEncoder())) {
                String encoded = encoder.withoutPadding().encodeToString(shifted);
                int first = shift == 0 ? 0 : shift + 1;
                forms.add(encoded.substring(first));
                forms.add(encoded.substring(first, shifted.length * 4 / 3));
            }
        }
        return forms;
    }

    /** Without its percent-encoding or JSON escapes. */
    static String unescaped(String text) {
        try {
            return text.contains("\\")
                    ? (String) JsonParser.any().from('"' + text + '"')
                    : URLDecoder.decode(text.replace("+", "%2B"), "UTF-8");
        } catch (JsonParserException | UnsupportedEncodingException | IllegalArgumentException error) {
            return text;
        }
    }

    /** The text behind either kind of base64, or null. */
    static String fromBase64(String encoded) {
        String plain = encoded.replaceAll("=+$", "").replace('+', '-').replace('/', '_');
        if (!plain.matches("[\\w-]*") || plain.length() % 4 == 1) return null;
        String text = new String(Base64.getUrlDecoder().decode(plain), UTF_8);
        return toBase64Url(text).equals(plain) ? text : null;
    }

    static String toBase64Url(String text) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(text.getBytes(UTF_8));
    }

    /** The user and the password, or null. */
    static String[] basicCredentials(String encoded) {
        String text = fromBase64(encoded);
        return text != null && text.matches("\\P{C}*:\\P{C}*") ? text.split(":", 2) : null;
    }

    private static BitSet marked(String name, String secret) {
        BitSet marks = new BitSet();
        for (MatchResult each : Rules.all(Rules.matcher(name, secret))) marks.set(each.start(), each.end());
        return marks;
    }

    private static String likes(char unit, boolean isInHex, boolean takesMarks) {
        String letters = isInHex ? LOWER.substring(0, 6) : LOWER;
        if (unit < 0x80 && Character.isDigit(unit)) return "0123456789";
        if (unit < 0x80 && Character.isLetter(unit)) return unit >= 'a' ? letters : letters.toUpperCase(Locale.ROOT);
        if (unit < 0x80) return takesMarks && MARKS.indexOf(unit) >= 0 ? MARKS : "";
        if (Character.isSurrogate(unit) || !(takesMarks || Character.isLetterOrDigit(unit))) return "";
        StringBuilder block = new StringBuilder(); // those of one aligned block have the same length in every encoding
        for (int each = unit & ~63; each <= (unit | 63); each++) {
            if (Character.getType(each) == Character.getType(unit)) block.append((char) each);
        }
        return block.toString();
    }

    private static String quoted(String text) {
        try {
            return URLEncoder.encode(text, "UTF-8");
        } catch (UnsupportedEncodingException error) {
            throw new IllegalStateException(error);
        }
    }

    private static byte[] sha256(String text) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
        } catch (NoSuchAlgorithmException error) {
            throw new IllegalStateException(error);
        }
    }
}
