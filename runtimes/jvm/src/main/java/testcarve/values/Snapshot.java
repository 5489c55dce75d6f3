package testcarve.values;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.grack.nanojson.JsonObject;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.BaseStream;
import org.objectweb.asm.Type;

/** Takes values as the trace format has them. It calls no method of the program's. */
public final class Snapshot {
    /** What a recorder or a worker adds. */
    public interface Surroundings {
        /** A text as it may be written. */
        String text(String value, String name);

        default void met(Kind kind) {}

        default boolean hasWholeHistory() {
            return false;
        }
    }

    /** A service has one serial as a receiver, and another as a collaborator. */
    public static final Serials OWN = new Serials();

    public static final Serials FOREIGN = new Serials();

    private static final int DEEPEST = 12;
    private static final int LONGEST_TEXT = 20_000; // in UTF-8, a literal cannot pass 64 kB
    private static final int CHARACTERS_A_NODE = 50;
    private static final long LARGEST_EXACT = 1L << 53;
    private static final Pattern HALF_A_CHARACTER = Pattern.compile("\\p{Cs}");

    /** Each fills in a lazy value, once the program has had the chance to load it. */
    public final List<Runnable> lazy = new ArrayList<>();

    public final Set<Long> collaborators = new HashSet<>();
    public boolean isCut;
    private final Surroundings around;
    private final Set<Object> open = Collections.newSetFromMap(new IdentityHashMap<>());
    private int room;

    public Snapshot(Surroundings around, int room) {
        this.around = around;
        this.room = room;
    }

    /** Whether a descriptor tells the width of a number, so that the value need not. */
    public static boolean tellsWidth(String descriptor) {
        return descriptor.length() == 1 || descriptor.matches("Ljava/lang/(Long|Short|Byte|Float|Character);");
    }

    public Object take(Object value, String name, boolean isWidthKnown) {
        return take(value, name, isWidthKnown, 0);
    }

    /** A service is seen from inside, and a proxy as the class that it extends. */
    public Object receiver(Object value) {
        Kind kind = Kind.of(value.getClass());
        if (kind.isMade() && value.getClass().getSuperclass() != null) {
            kind = Kind.of(value.getClass().getSuperclass());
        }
        return kind.isOwn() && !(value instanceof Enum) ? instance(value, kind, 0) : take(value, null, false);
    }

    public JsonObject error(Throwable error) {
        return error(error, 0);
    }

    private Object take(Object value, String name, boolean isWidthKnown, int depth) {
        room--;
        if (value == null || value instanceof Boolean || value instanceof Integer) return value;
        if (value instanceof String) return text((String) value, name);
        if (value instanceof Character) {
            String text = value.toString();
            return Character.isSurrogate((Character) value)
                    ? cut("half a character")
                    : isWidthKnown ? text : Json.of("t", "number", "text", text, "width", "char");
        }
        if (value instanceof Double
                || value instanceof Float
                || value instanceof Long
                || value instanceof Short
                || value instanceof Byte) {
            return number((Number) value, isWidthKnown);
        }
        if (value instanceof Enum) {
            Enum<?> member = (Enum<?>) value;
            return Json.of(
                    "t", "member", "type", Kind.of(member.getDeclaringClass()).name, "names", Json.list(member.name()));
        }
        if (value instanceof byte[]) {
            Object text = text(new String((byte[]) value, ISO_8859_1), name);
            return text instanceof String ? Json.of("t", "bytes", "latin1", text) : text;
        }
        if (value instanceof char[]) return Json.known("chars", text(new String((char[]) value), name));
        if (depth > DEEPEST) return cut("too deep");
        try {
            return object(value, name, depth + 1);
        } catch (RuntimeException | LinkageError error) { // such as a list that another thread changes
            return cut("unreadable");
        }
    }

    private static Object number(Number value, boolean isWidthKnown) {
        String width =
                value instanceof Double ? "" : value.getClass().getSimpleName().toLowerCase(Locale.ROOT);
        String text = value.toString().replace("NaN", "nan").replace("Infinity", "inf");
        boolean isWhole = !(value instanceof Double || value instanceof Float);
        boolean isPlain = isWhole
                ? -LARGEST_EXACT < value.longValue() && value.longValue() < LARGEST_EXACT
                : Double.isFinite(value.doubleValue());
        if (!isPlain || !(isWidthKnown || width.isEmpty())) return Json.of("t", "number", "text", text, "width", width);
        return isWhole ? (Object) value.longValue() : (Object) Double.parseDouble(text);
    }

    private Object text(String value, String name) {
        if (value.length() > LONGEST_TEXT) return cut("a long text");
        if (HALF_A_CHARACTER.matcher(value).find()) return cut("half a character");
        room -= value.length() / CHARACTERS_A_NODE;
        return around.text(value, name);
    }

    private Object object(Object value, String name, int depth) {
        if (value instanceof Throwable) return error((Throwable) value, depth + 2);
        Object known = Spellings.of(value, part -> take(part, name, false, depth));
        if (known != null) return known;
        Kind kind = Kind.of(value.getClass());
        if (kind.origin == Kind.Origin.PROJECT) return instance(value, kind, depth);
        if (value instanceof BaseStream && kind.origin == Kind.Origin.JDK) return Json.cut("a stream");
        if (value.getClass().getName().contains("$HibernateProxy")) return entity(value, depth);
        if (Containers.isOfHibernate(value) && !Containers.isLoaded(value)) {
            JsonObject node = (JsonObject) container(value, Containers.heldBy(value, false), name, depth);
            lazy.add(() -> node.putAll((JsonObject) container(value, Containers.heldBy(value, true), name, depth)));
            return node;
        }
        boolean isContainer = value instanceof Collection || value instanceof Map;
        Object opened = value.getClass().isArray() ? value : isContainer ? Containers.opened(value) : null;
        if (opened != null) return container(value, opened, name, depth);
        String constant = kind.origin == Kind.Origin.JDK ? kind.constant(value) : null;
        if (constant != null) return Json.of("t", "named", "name", constant);
        collaborators.add(FOREIGN.of(value));
        return Json.of("t", "foreign", "id", FOREIGN.of(value), "type", kind.mockable());
    }

    /** What a proxy of Hibernate's stands for. One that was never loaded has only its id. */
    private Object entity(Object proxy, int depth) {
        Object loader = Reflect.get(proxy, "$$_hibernate_interceptor");
        Kind kind = Kind.of(proxy.getClass().getSuperclass());
        if (Reflect.get(loader, "target") != null) return instance(Reflect.get(loader, "target"), kind, depth);
        Object id = Json.list("id", take(Reflect.get(loader, "id"), null, true, depth));
        JsonObject node = Json.of("t", "instance", "id", OWN.of(proxy), "type", kind.name, "fields", Json.list(id));
        around.met(kind);
        lazy.add(() -> {
            if (Reflect.get(loader, "target") != null) {
                node.putAll(instance(Reflect.get(loader, "target"), kind, depth));
            }
        });
        return node;
    }

    private Object container(Object whole, Object value, String name, int depth) {
        boolean isArray = value.getClass().isArray();
        int size = isArray
                ? Array.getLength(value)
                : value instanceof Map ? ((Map<?, ?>) value).size() : ((Collection<?>) value).size();
        if (size > room + DEEPEST) return cut("too big");
        if (!open.add(value)) return cut("it contains itself");
        List<Object> parts = new ArrayList<>();
        if (value instanceof Map) {
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                String own = entry.getKey() instanceof String ? (String) entry.getKey() : name;
                parts.add(
                        Json.list(take(entry.getKey(), null, false, depth), take(entry.getValue(), own, false, depth)));
            }
        } else {
            Object array = isArray ? value : ((Collection<?>) value).toArray();
            boolean isWidthKnown = array.getClass().getComponentType().isPrimitive();
            for (int at = 0; at < Array.getLength(array); at++) {
                parts.add(take(Array.get(array, at), name, isWidthKnown, depth));
            }
        }
        open.remove(value);
        boolean isFrozen = Containers.isFrozen(whole);
        if (isArray) return Json.known("array", Type.getDescriptor(value.getClass()), Json.items("list", parts));
        if (!(value instanceof Map)) {
            return Json.items(
                    value instanceof Set ? (isFrozen ? "frozenset" : "set") : isFrozen ? "tuple" : "list", parts);
        }
        JsonObject table = Json.of("t", "table", "entries", parts);
        return isFrozen ? Json.known("frozen", table) : table;
    }

    private JsonObject instance(Object value, Kind kind, int depth) {
        around.met(kind);
        JsonObject node = Json.of(
                "t", "instance", "id", OWN.of(value), "type", kind.name, "whole_history", around.hasWholeHistory());
        String constant = kind.constant(value);
        if (constant != null) node.put("name", constant);
        if (room < 0 || !open.add(value)) {
            node.put("partial", true);
            return node;
        }
        node.put("fields", fields(value, kind, depth));
        open.remove(value);
        return node;
    }

    private JsonObject error(Throwable error, int depth) {
        Kind kind = Kind.of(error.getClass());
        Object message = take(Reflect.get(error, "detailMessage"), null, false, depth);
        List<Object> fields = kind.isOwn() && depth < DEEPEST ? fields(error, kind, depth) : Json.list();
        return Json.of("t", "error", "type", kind.name, "args", Json.list(message), "fields", fields);
    }

    private List<Object> fields(Object value, Kind kind, int depth) {
        List<Object> fields = new ArrayList<>();
        for (Field field : kind.fields()) {
            boolean isWidthKnown = tellsWidth(Type.getDescriptor(field.getType()));
            fields.add(Json.list(
                    kind.shown(field), take(Reflect.get(value, field), field.getName(), isWidthKnown, depth)));
        }
        return fields;
    }

    private JsonObject cut(String reason) {
        isCut = true;
        return Json.cut(reason);
    }
}
