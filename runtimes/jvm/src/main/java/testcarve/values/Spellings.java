package testcarve.values;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.StringReader;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import org.objectweb.asm.Type;

/** The library values that a test can spell. Each `kind` has a row in the core's `jvm/render/spellings.py`. */
final class Spellings {
    /** Their own text gives them back. */
    private static final Set<String> BY_TEXT = new HashSet<>(Arrays.asList(
            "java.math.BigDecimal",
            "java.math.BigInteger",
            "java.math.MathContext",
            "java.net.URI",
            "java.util.UUID",
            "java.util.Currency",
            "java.time.Duration",
            "java.time.Instant",
            "java.time.LocalDate",
            "java.time.LocalDateTime",
            "java.time.LocalTime",
            "java.time.MonthDay",
            "java.time.OffsetDateTime",
            "java.time.OffsetTime",
            "java.time.Period",
            "java.time.Year",
            "java.time.YearMonth",
            "java.time.ZonedDateTime",
            "java.time.ZoneOffset",
            "java.time.ZoneRegion",
            "java.sql.Date",
            "java.sql.Time",
            "java.sql.Timestamp",
            "java.io.File",
            "java.io.StringWriter",
            "java.lang.StringBuilder",
            "java.lang.StringBuffer",
            "kotlin.text.Regex",
            "org.joda.money.Money",
            "org.joda.money.BigMoney",
            "org.joda.money.CurrencyUnit",
            "org.joda.time.DateTime",
            "org.joda.time.Duration",
            "org.joda.time.Instant",
            "org.joda.time.LocalDate",
            "org.joda.time.LocalDateTime",
            "org.joda.time.LocalTime"));

    /** The fields that they are made of. */
    private static final Map<String, String[]> BY_FIELDS = new HashMap<>();

    static {
        for (String row : new String[] {
            "java.util.Optional value",
            "java.util.concurrent.atomic.AtomicReference value",
            "java.util.concurrent.atomic.AtomicInteger value",
            "java.util.concurrent.atomic.AtomicLong value",
            "java.util.regex.Pattern pattern flags",
            "kotlin.Pair first second",
            "kotlin.Triple first second third",
            "kotlin.ranges.IntRange first last",
            "kotlin.Unit"
        }) {
            String[] words = row.split(" ");
            BY_FIELDS.put(words[0], Arrays.copyOfRange(words, 1, words.length));
        }
    }

    private Spellings() {}

    /** Null if it is none. `part` takes what is inside it. */
    static Object of(Object value, UnaryOperator<Object> part) {
        String name = value.getClass().getName();
        if (Kind.isDeclared(name)) return null; // the library is the project
        if (BY_TEXT.contains(name)) return Json.known(name, part.apply(value.toString()));
        if (BY_FIELDS.containsKey(name)) {
            return Json.known(
                    name,
                    Arrays.stream(BY_FIELDS.get(name))
                            .map(field -> part.apply(Reflect.get(value, field)))
                            .toArray());
        }
        if (name.equals("org.javamoney.moneta.Money")) {
            return Json.known(
                    name,
                    part.apply(Reflect.get(value, "number")),
                    Reflect.call(Reflect.get(value, "currency"), "getCurrencyCode"));
        }
        return Kind.isOfTheJdk(value.getClass()) ? ofTheJdk(value, name, part) : null;
    }

    private static Object ofTheJdk(Object value, String name, UnaryOperator<Object> part) {
        if (value instanceof Path) return Json.known("path", part.apply(value.toString()));
        if (value instanceof Class) return Json.known("java.lang.Class", Type.getDescriptor((Class<?>) value));
        if (value instanceof Charset) return Json.known("java.nio.charset.Charset", ((Charset) value).name());
        if (value instanceof Locale) return Json.known(name, ((Locale) value).toLanguageTag());
        if (value instanceof Clock && !name.endsWith("OffsetClock") && !name.endsWith("TickClock")) {
            return Json.known(
                    "java.time.Clock",
                    part.apply(((Clock) value).getZone()),
                    part.apply(Reflect.get(value, "instant")));
        }
        if (value.getClass() == Date.class) return Json.known(name, part.apply(((Date) value).toInstant()));
        if (value instanceof AtomicBoolean) return Json.known(name, ((AtomicBoolean) value).get());
        if (value instanceof OptionalInt || value instanceof OptionalLong || value instanceof OptionalDouble) {
            return Json.known(
                    name, (Boolean) Reflect.get(value, "isPresent") ? part.apply(Reflect.get(value, "value")) : null);
        }
        if (value instanceof CompletableFuture) {
            CompletableFuture<?> future = (CompletableFuture<?>) value;
            boolean isDone = future.isDone() && !future.isCompletedExceptionally();
            return isDone
                    ? Json.known("java.util.concurrent.CompletableFuture", part.apply(future.getNow(null)))
                    : Json.cut("a future");
        }
        if (value instanceof ByteArrayOutputStream) {
            return Json.known(name, part.apply(((ByteArrayOutputStream) value).toByteArray()));
        }
        if (value instanceof ByteArrayInputStream) {
            byte[] all = (byte[]) Reflect.get(value, "buf");
            return Json.known(name, part.apply(Arrays.copyOfRange(all, (Integer) Reflect.get(value, "pos"), (Integer)
                    Reflect.get(value, "count"))));
        }
        if (value instanceof StringReader) {
            Object inner =
                    Reflect.fields(StringReader.class).containsKey("r") ? Reflect.get(value, "r") : value; // since 24
            Object text = Reflect.get(inner, inner == value ? "str" : "cs");
            return Json.known(
                    name,
                    part.apply(text == null ? "" : text.toString().substring((Integer) Reflect.get(inner, "next"))));
        }
        return null;
    }
}
