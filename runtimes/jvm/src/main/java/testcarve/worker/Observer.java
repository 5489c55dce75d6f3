package testcarve.worker;

import com.grack.nanojson.JsonObject;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import testcarve.bytecode.Source;
import testcarve.values.Json;
import testcarve.values.Kind;
import testcarve.values.Snapshot;

/** Watches the call under test, and reports it with the fields of the core's `Replay`. */
final class Observer {
    private static final int ROOM = 3000;
    private static final Pattern BY_THE_JVM = Pattern.compile(
            "java\\.lang\\.(NullPointer|(Array|String)IndexOutOfBounds|ClassCast|Arithmetic|ArrayStore|NegativeArraySize)Exception|.*StackOverflowError");
    /** They throw for their caller. */
    private static final Pattern CHECKERS =
            Pattern.compile("java\\.util\\.Objects|.*\\.(Preconditions|Validate|Assert)");

    final JsonObject report = Json.of();
    private final Project project;
    private final JsonObject request;
    private final BiPredicate<String, String> isWithheld;
    private List<String> reached;
    private Map<String, JsonObject> earlier;
    private String state;

    Observer(Project project, JsonObject request, BiPredicate<String, String> isWithheld) {
        this.project = project;
        this.request = request;
        this.isWithheld = isWithheld;
    }

    void before(Evaluator evaluator) {
        reached = Meter.take();
        earlier = read(evaluator).readings;
        state = summary(evaluator);
        Meter.take();
    }

    void after(Evaluator evaluator, Object result, Throwable error) {
        List<String> byAct = Meter.take();
        String printed = Console.printed();
        Object outcome = result != null && result.getClass().getName().equals("kotlin.Unit") ? null : result;
        JsonObject program = request.getObject("program");
        reached.addAll(byAct);
        report.putAll(Json.of(
                "reached",
                reached,
                "reached_by_act",
                byAct,
                "calls",
                Meter.calls(),
                "changes",
                !state.equals(summary(evaluator))));
        report.put("temp", evaluator.folder == null ? "" : evaluator.folder.toString());
        if (error != null) {
            report.putAll(Json.of(
                    "raised",
                    Kind.of(error.getClass()).name,
                    "raised_on_purpose",
                    isOnPurpose(error),
                    "crash",
                    crash(error)));
        } else {
            Snapshot snapshot = new Snapshot((text, name) -> text, ROOM);
            report.put(
                    "result",
                    program.getBoolean("makes")
                            ? snapshot.receiver(outcome)
                            : snapshot.take(outcome, null, program.getBoolean("tells_width")));
            report.put(
                    "returned_iterator",
                    outcome instanceof Stream
                            || (outcome != null
                                    && Kind.of(outcome.getClass()).name.startsWith("kotlin.sequences:")));
        }
        if (!request.getBoolean("reads")) return;
        Reader reader = read(evaluator);
        if (error != null) {
            reader.readError(error);
        } else if (!program.getBoolean("is_void")) {
            reader.readResult(
                    outcome, program.getBoolean("tells_width"), program.getBoolean("makes"), accessors("@result"));
        } else if (printed != null && !printed.isEmpty()) {
            reader.readText("@stdout", printed);
        }
        reader.readQuestions();
        List<Object> readings = new ArrayList<>(reader.readings.values());
        earlier.forEach((subject, before) -> {
            if (reader.readings.containsKey(subject)) {
                reader.readings.get(subject).put("before", before.get("value"));
            } else if (subject.contains("\"@files\"")) {
                readings.add(Json.of("subject", before.get("subject"), "value", null));
            }
        });
        report.put("readings", readings);
        StandIn.isMuted = false;
    }

    private Reader read(Evaluator evaluator) {
        Reader reader = new Reader(variables(evaluator), isWithheld);
        if (!request.getBoolean("reads")) return reader;
        reader.readVariables(this::accessors);
        if (evaluator.folder != null) reader.readFiles(evaluator.folder);
        return reader;
    }

    private List<String> accessors(String variable) {
        return Json.each(request.getObject("program").getObject("accessors"), variable);
    }

    /** By their names in the scenario. */
    private Map<String, Object> variables(Evaluator evaluator) {
        Map<String, Object> variables = new LinkedHashMap<>();
        request.getObject("program")
                .getObject("variables")
                .forEach((name, local) -> variables.put(name, evaluator.variables.get(local)));
        return variables;
    }

    private String summary(Evaluator evaluator) {
        Snapshot snapshot = new Snapshot((text, name) -> text, ROOM);
        return Json.write(variables(evaluator).values().stream()
                .map(each -> each == null ? null : snapshot.receiver(each))
                .collect(Collectors.toList()));
    }

    private boolean isOnPurpose(Throwable error) {
        StackTraceElement[] frames = error.getStackTrace();
        int at = 0;
        while (at < frames.length && CHECKERS.matcher(frames[at].getClassName()).matches()) at++;
        boolean isMadeHere = at < frames.length && Kind.isDeclared(frames[at].getClassName());
        return Kind.of(error.getClass()).isOwn()
                || (isMadeHere
                        && (at > 0
                                || !BY_THE_JVM
                                        .matcher(error.getClass().getName())
                                        .matches()));
    }

    private JsonObject crash(Throwable error) {
        List<Object> places = new ArrayList<>();
        for (StackTraceElement frame : error.getStackTrace()) {
            Source source = project.sourceOf(frame.getClassName());
            if (source != null) places.add(0, Json.list(source.path, frame.getLineNumber(), frame.getMethodName()));
        }
        Class<?> named = error.getClass();
        while (!Modifier.isPublic(named.getModifiers())) named = named.getSuperclass();
        return Json.of(
                "name",
                error.getClass().getSimpleName(),
                "message",
                Objects.toString(error.getMessage(), ""),
                "places",
                places,
                "escapes_as",
                Kind.of(named).name,
                "builtin",
                Kind.of(named).name);
    }
}
