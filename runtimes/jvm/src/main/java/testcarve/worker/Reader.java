package testcarve.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.objectweb.asm.Type;
import testcarve.values.Json;
import testcarve.values.Kind;
import testcarve.values.Reflect;
import testcarve.values.Snapshot;

/** Reads what a test could assert about its objects, through what they offer to it. A step of `type` in a path names the class that has the next. */
final class Reader {
    private static final int DEEPEST = 3;
    private static final int MOST_READINGS = 50;
    private static final int FEW = 3;
    private static final int MOST_ITEMS = 100;
    private static final int LITERAL_ROOM = 150;
    private static final int LARGEST_FILE = 20_000;
    /** What no test can write, or what has no `equals` that it could trust. */
    private static final Pattern UNSPELT = Pattern.compile(
            "\"t\":\"(foreign|cut|error)\"|\"partial\":true|\"kind\":\"(java\\.(io\\.(?!File\")|lang\\.StringBu|time\\.Clock|util\\.(concurrent|regex))|kotlin\\.text)");

    private static final Pattern ARRAY = Pattern.compile("\"t\":\"bytes\"|\"kind\":\"(array|chars)\"");
    private static final Object NONE = new Object();

    /** By their subjects. */
    final Map<String, JsonObject> readings = new LinkedHashMap<>();

    private final Map<String, Object> variables;
    private final BiPredicate<String, String> isWithheld;
    private String name;
    private int room;

    Reader(Map<String, Object> variables, BiPredicate<String, String> isWithheld) {
        this.variables = variables;
        this.isWithheld = isWithheld;
    }

    void readVariables(Function<String, List<String>> accessors) {
        variables.forEach((variable, value) -> {
            start(variable);
            if (value != null && StandIn.of(value) == null) {
                value(value, false, Json.list(), 0, accessors.apply(variable));
            }
        });
    }

    /** What a constructor `makes` cannot be checked by calling it again. */
    void readResult(Object result, boolean isWidthKnown, boolean makes, List<String> accessors) {
        start("@result");
        boolean isSorted = result instanceof SortedMap || result instanceof SortedSet;
        if (holder(result) != null) {
            add(Json.list(), Json.of("t", "var", "name", holder(result)));
        } else if (makes) {
            parts(result, Json.list(), 0, accessors);
        } else if (isSorted && spelt(result, null, false, isWithheld) != NONE) {
            literal(result.toString(), false, then(Json.list(), "text", null)); // its `equals` ignores the order
        } else {
            value(result, isWidthKnown, Json.list(), 0, accessors);
        }
    }

    void readError(Throwable error) {
        start("@error");
        if (error.getMessage() != null) literal(error.getMessage(), false, then(Json.list(), "text", null));
        if (Kind.of(error.getClass()).isOwn()) properties(error, Json.list(), DEEPEST, Collections.emptyList());
    }

    void readText(String variable, String text) {
        start(variable);
        literal(text, false, Json.list());
    }

    /** An argument that no test can spell is looked into, if its method was called only once. */
    void readQuestions() {
        variables.forEach((variable, value) -> {
            StandIn standIn = StandIn.of(value);
            if (standIn == null || standIn.questions.size() > MOST_ITEMS) return;
            start(variable);
            if (standIn.questions.isEmpty()) add(then(Json.list(), "calls", null), Json.items("list", Json.list()));
            standIn.questions.stream()
                    .collect(Collectors.groupingBy(each -> each.name, LinkedHashMap::new, Collectors.toList()))
                    .forEach(this::questions);
        });
    }

    void readFiles(Path folder) {
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path file : all.skip(1).sorted().limit(MOST_ITEMS).collect(Collectors.toList())) {
                start("@files");
                List<Object> path = then(
                        Json.list(), "index", folder.relativize(file).toString().replace(File.separatorChar, '/'));
                byte[] bytes =
                        Files.isRegularFile(file) && Files.size(file) <= LARGEST_FILE ? Files.readAllBytes(file) : null;
                String text = bytes == null ? null : new String(bytes, UTF_8);
                if (text == null || !Arrays.equals(text.getBytes(UTF_8), bytes) || !literal(text, false, path)) {
                    add(path, Json.known(Files.isDirectory(file) ? "folder" : "file"));
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** `NONE` if no test can hold it. */
    static Object spelt(Object value, String key, boolean isWidthKnown, BiPredicate<String, String> isWithheld) {
        AtomicBoolean isUnfit = new AtomicBoolean();
        Snapshot.Surroundings surroundings = new Snapshot.Surroundings() {
            @Override
            public String text(String text, String own) {
                if (isWithheld.test(text, own) || text.contains("$$StandIn")) isUnfit.set(true);
                return text;
            }

            @Override
            public void met(Kind kind) {
                if (!kind.isRecord() || Modifier.isPrivate(kind.type.getModifiers())) isUnfit.set(true);
            }
        };
        Object taken = new Snapshot(surroundings, LITERAL_ROOM).take(value, key, isWidthKnown);
        String text = Json.write(taken);
        boolean hasArrayInside = ARRAY.split(text, -1).length - 1
                > (value != null && value.getClass().isArray() ? 1 : 0);
        boolean isQueue = value instanceof Collection && !(value instanceof List || value instanceof Set);
        boolean isConstant = Json.tag(taken).equals("instance") && ((JsonObject) taken).containsKey("name");
        return !isConstant
                        && (isUnfit.get()
                                || hasArrayInside
                                || isQueue
                                || UNSPELT.matcher(text).find())
                ? NONE
                : taken;
    }

    static boolean isSpelt(Object taken) {
        return taken != NONE;
    }

    private void questions(String member, List<StandIn.Question> questions) {
        List<Object> path = then(then(Json.list(), "field", member), "calls", null);
        List<Object> calls = new ArrayList<>();
        add(path, Json.items("list", calls));
        for (StandIn.Question question : questions) {
            List<Object> args = new ArrayList<>();
            for (Object arg : question.args) {
                Object taken = holder(arg) != null
                        ? Json.of("t", "var", "name", holder(arg))
                        : spelt(arg, null, false, isWithheld);
                if (taken == NONE && questions.size() == 1) {
                    parts(arg, then(path, "index", args.size()), 1, Collections.emptyList());
                }
                args.add(taken == NONE ? Json.of("t", "varying") : taken);
            }
            JsonObject call = Json.known("call", args.toArray());
            if (!args.isEmpty()) call.put("named", Json.list((Object) Json.list("descriptor", question.descriptor)));
            calls.add(call);
        }
    }

    private void value(Object value, boolean isWidthKnown, List<Object> path, int depth, List<String> accessors) {
        if (!literal(value, isWidthKnown, path) && depth <= DEEPEST && room > 0) parts(value, path, depth, accessors);
    }

    private void parts(Object value, List<Object> path, int depth, List<String> accessors) {
        if (value == null || StandIn.of(value) != null) return;
        Kind kind = Kind.of(value.getClass());
        if (kind.isOwn()) {
            add(then(path, "type", null), Json.of("t", "named", "name", kind.name));
            boolean hasText = !kind.isRecord()
                    && Arrays.stream(kind.type.getMethods())
                            .anyMatch(each -> each.getName().equals("toString")
                                    && Kind.of(each.getDeclaringClass()).isOwn());
            if (hasText) accessor(value, then(path, "text", null), value::toString, false, DEEPEST + 1);
            properties(value, path, depth, accessors);
        } else if (value instanceof List || value instanceof Object[]) {
            List<?> items = value instanceof List ? (List<?>) value : Arrays.asList((Object[]) value);
            List<Object> typed = value instanceof List ? then(path, "type", "java.util:List") : path;
            add(then(typed, "length", null), items.size());
            for (int at = 0; at < Math.min(items.size(), FEW); at++) {
                value(items.get(at), false, then(typed, "index", at), depth + 1, accessors.subList(0, 0));
            }
        } else if (value instanceof Map) {
            List<Object> typed = then(path, "type", "java.util:Map");
            add(then(typed, "length", null), ((Map<?, ?>) value).size());
            ((Map<?, ?>) value)
                    .entrySet().stream()
                            .filter(entry -> entry.getKey() instanceof String || entry.getKey() instanceof Integer)
                            .limit(2 * FEW)
                            .forEach(entry -> value(
                                    entry.getValue(),
                                    false,
                                    then(typed, "index", entry.getKey()),
                                    depth + 1,
                                    accessors.subList(0, 0)));
        } else if (value instanceof Collection) {
            add(then(then(path, "type", "java.util:Collection"), "length", null), ((Collection<?>) value).size());
        } else if (value instanceof Map.Entry) {
            List<Object> typed = then(path, "type", "java.util:Map.Entry");
            accessor(null, then(typed, "field", "key"), ((Map.Entry<?, ?>) value)::getKey, false, depth + 1);
            accessor(null, then(typed, "field", "value"), ((Map.Entry<?, ?>) value)::getValue, false, depth + 1);
        } else if (value instanceof StringBuilder
                || value instanceof StringWriter
                || value instanceof ByteArrayOutputStream) {
            literal(value.toString(), false, then(path, "text", null));
        } else if (value instanceof Optional
                || value instanceof CompletableFuture
                || kind.name.startsWith("java.util.concurrent.atomic:")) {
            String method = value instanceof CompletableFuture ? "join" : "get";
            Callable<Object> get = () -> value instanceof Future
                    ? ((Future<?>) value).get(2, TimeUnit.SECONDS)
                    : Reflect.call(value, method);
            accessor(null, then(then(path, "type", kind.name), "method", method), get, value instanceof Number, depth);
        } else if (kind.origin == Kind.Origin.FOREIGN
                && depth < DEEPEST
                && Modifier.isPublic(kind.type.getModifiers())) {
            Set<String> before = new HashSet<>(readings.keySet());
            properties(value, path, depth + 1, accessors);
            // Most of what a library's object has is blank, and none of the project's doing.
            readings.entrySet()
                    .removeIf(each -> !before.contains(each.getKey())
                            && each.getKey().contains("\"length\"")
                            && each.getValue().get("value").equals(0));
        }
    }

    private void properties(Object value, List<Object> path, int depth, List<String> accessors) {
        Kind kind = Kind.of(value.getClass());
        List<Object> typed = then(path, "type", kind.name);
        Map<String, Method> getters = new LinkedHashMap<>();
        for (Field field : kind.fields()) {
            if (kind.getters().containsKey(field.getName())) {
                getters.put(field.getName(), null);
            } else if (Modifier.isPublic(field.getModifiers())) {
                accessor(
                        null,
                        then(typed, "field", field.getName()),
                        () -> Reflect.get(value, field),
                        Snapshot.tellsWidth(Type.getDescriptor(field.getType())),
                        depth + 1);
            }
        }
        getters.putAll(kind.getters());
        getters.forEach((property, getter) -> invoke(value, then(typed, "field", property), getter, depth));
        for (Method method : kind.type.getMethods()) {
            if (accessors.contains(method.getName())
                    && method.getParameterCount() == 0
                    && !getters.containsValue(method)) {
                invoke(value, then(typed, "method", method.getName()), method, depth);
            }
        }
    }

    private void invoke(Object owner, List<Object> path, Method getter, int depth) {
        accessor(
                owner,
                path,
                () -> Reflect.opened(getter).invoke(owner),
                Snapshot.tellsWidth(Type.getReturnType(getter).getDescriptor()),
                depth + 1);
    }

    /** One that throws, or changes its `owner`, is no way to look at it. */
    private void accessor(Object owner, List<Object> path, Callable<Object> get, boolean isWidthKnown, int depth) {
        Supplier<String> state =
                () -> owner == null ? "" : Json.write(new Snapshot((text, own) -> text, LITERAL_ROOM).receiver(owner));
        StandIn.isMuted = true;
        try {
            String before = state.get();
            Object value = get.call();
            if (state.get().equals(before) && (value != owner || owner == null)) {
                value(value, isWidthKnown, path, depth, Collections.emptyList());
            }
        } catch (Exception | StackOverflowError unreadable) {
            return;
        } finally {
            StandIn.isMuted = false;
        }
    }

    private boolean literal(Object value, boolean isWidthKnown, List<Object> path) {
        Object key = path.isEmpty() ? null : ((JsonObject) path.get(path.size() - 1)).get("key");
        Object taken = spelt(value, key instanceof String ? (String) key : null, isWidthKnown, isWithheld);
        if (taken != NONE) add(path, taken);
        return taken != NONE;
    }

    /** The variable that holds this very object, if it is one that only its identity can tell. */
    private String holder(Object value) {
        boolean isObject = value != null
                && (StandIn.of(value) != null || Kind.of(value.getClass()).isOwn())
                && !(value instanceof Enum);
        return !isObject
                ? null
                : variables.keySet().stream()
                        .filter(each -> variables.get(each) == value)
                        .findFirst()
                        .orElse(null);
    }

    private void start(String variable) {
        name = variable;
        room = MOST_READINGS;
    }

    private void add(List<Object> path, Object value) {
        JsonObject subject = Json.of("t", "var", "name", name, "path", path);
        if (room-- > 0) readings.put(Json.write(subject), Json.of("subject", subject, "value", value));
    }

    private static List<Object> then(List<Object> path, String how, Object key) {
        List<Object> longer = new ArrayList<>(path);
        longer.add(Json.of("how", how, "key", key));
        return longer;
    }
}
