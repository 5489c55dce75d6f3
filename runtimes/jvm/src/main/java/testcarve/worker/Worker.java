package testcarve.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import testcarve.bytecode.Source;
import testcarve.confine.Guard;
import testcarve.secrets.Redactor;
import testcarve.values.Json;

/** A warm JVM in the sandbox, which answers one JSON request a line. Its argument is the file of its settings. */
public final class Worker {
    private static final double SLOWER = 10;
    private static final double LEAST_SECONDS = 2;
    private static final int MOST_DRAWS = 5000;
    private static final long LEAST_TURNS = 200_000;

    private final Project project;
    private final Redactor redactor;
    private final String sandbox;

    private Worker(JsonObject settings) {
        project = new Project(Json.each(settings, "classes"), new Source.Index(settings.getObject("sources")));
        redactor = new Redactor("", Json.each(settings, "secret_names"));
        sandbox = settings.getString("sandbox");
    }

    public static void main(String[] args) throws IOException {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        PrintStream replies = new PrintStream(new FileOutputStream(FileDescriptor.out), true, "UTF-8");
        Worker worker = new Worker(Json.read(new File(args[0])));
        Console.install();
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            replies.println(Json.write(worker.answer(Json.parse(line), line)));
        }
        Guard.letExit();
        Runtime.getRuntime().halt(0);
    }

    private Object answer(JsonObject request, String text) throws IOException {
        switch (request.getString("do")) {
            case "describe":
                return Describer.describe(project, request.getString("name"));
            case "faults":
                return project.faults(Json.each(request, "paths"));
            case "symbols":
                return project.symbols(Json.each(request, "paths"));
            case "replay":
                return replay(request, text);
            case "trial":
                return trial(request);
            case "tests":
                return tests(request);
            default:
                throw new IllegalArgumentException(request.getString("do"));
        }
    }

    /** A check that holds only the first time depends on static state, which a test cannot reset. */
    private JsonObject replay(JsonObject request, String text) throws IOException {
        try (Project.Loader loader = project.loader(Collections.emptyList(), Collections.emptyMap())) {
            // No test may expect a path of the sandbox, or a secret that it was not given.
            BiPredicate<String, String> isWithheld = (value, name) ->
                    value.replace(System.getProperty("java.io.tmpdir"), "").contains(sandbox)
                            || redactor.secretsIn(value, name).stream().anyMatch(secret -> !text.contains(secret));
            Observer observer = request.getBoolean("observes") ? new Observer(project, request, isWithheld) : null;
            Interpreter first = new Interpreter(loader, observer);
            Run run = Run.of(
                    () -> first.run(request.getObject("program")),
                    loader,
                    request.getDouble("seconds"),
                    Meter.MOST_TURNS,
                    true);
            if (run.failure() != null) return Json.of("failure", run.failure());
            JsonObject report = Json.of(
                    "reached",
                    Meter.take(),
                    "calls",
                    Meter.calls(),
                    "seconds",
                    run.seconds,
                    "failed_checks",
                    first.failedChecks);
            if (observer != null) report.putAll(observer.report);
            if (!request.getBoolean("twice")) return report;
            Interpreter second = new Interpreter(loader, null);
            boolean isByChance = Meter.hasDrawn();
            run = Run.of(
                    () -> repeat(second, request.getObject("program"), isByChance ? MOST_DRAWS : 1),
                    loader,
                    request.getDouble("seconds") + 1,
                    Meter.MOST_TURNS,
                    true);
            if (isByChance && (run.failure() != null || isAllByChance(second, request.getObject("program")))) {
                return Json.of("failure", "its outcome depends on chance; give the code its Random from outside");
            }
            first.failedChecks.addAll(second.failedChecks);
            return run.failure() == null
                    ? report
                    : Json.of("failure", "it changes static state, so that it passes only once");
        }
    }

    /** For about a second at most. */
    private static void repeat(Interpreter interpreter, JsonObject program, int times) throws Throwable {
        long ends = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
        for (int done = 0; done < times && System.nanoTime() < ends; done++) interpreter.run(program);
    }

    private static boolean isAllByChance(Interpreter interpreter, JsonObject program) {
        return !interpreter.failedChecks.isEmpty()
                && interpreter.failedChecks.size()
                        == Json.<JsonObject>each(program, "statements").stream()
                                .map(each -> each.get("number"))
                                .filter(Objects::nonNull)
                                .distinct()
                                .count();
    }

    /** The first test to catch the fault. They share their classes, so one that fails after others is tried again alone. */
    private JsonObject trial(JsonObject request) throws IOException {
        Map<String, byte[]> broken = project.broken(request.getObject("break"));
        List<JsonObject> tests = Json.each(request, "tests");
        if (broken == null || broken.isEmpty()) return null;
        try (Project.Loader shared = project.loader(Collections.emptyList(), broken)) {
            for (int at = 0; at < tests.size(); at++) {
                JsonObject caught = caught(tests.get(at), shared, request);
                if (caught != null && at > 0) {
                    try (Project.Loader fresh = project.loader(Collections.emptyList(), broken)) {
                        caught = caught(tests.get(at), fresh, request);
                    }
                }
                if (caught != null) return Json.of("test", at, "checks", caught.get("checks"));
            }
        }
        return null;
    }

    private JsonObject caught(JsonObject test, Project.Loader loader, JsonObject request) {
        double seconds = Math.min(request.getDouble("seconds"), LEAST_SECONDS + SLOWER * test.getDouble("seconds"));
        long turns = LEAST_TURNS + 1000 * test.getLong("calls");
        if (!test.containsKey("program")) {
            return JUnit.run(test, loader, seconds, 100 * turns)
                            .getString("status")
                            .equals("passed")
                    ? null
                    : Json.of();
        }
        Interpreter interpreter = new Interpreter(loader, null);
        Run run = Run.of(() -> interpreter.run(test.getObject("program")), loader, seconds, 100 * turns, true);
        if (run.error instanceof VerifyError) return null; // the JVM refuses the fault, which proves nothing
        return run.failure() != null
                ? Json.of()
                : interpreter.failedChecks.isEmpty() ? null : Json.of("checks", interpreter.failedChecks);
    }

    /** Compiled tests, under their own framework. With a break, it stops at the first that notices. */
    private JsonObject tests(JsonObject request) throws IOException {
        boolean isBroken = request.get("break") != null;
        Map<String, byte[]> broken = isBroken ? project.broken(request.getObject("break")) : Collections.emptyMap();
        if (broken == null) {
            return Json.of("problem", "it is not in the compiled classes as it is written, as with an inline function");
        }
        if (isBroken && broken.isEmpty()) return Json.of("is_idle", true);
        List<Object> endings = new ArrayList<>();
        try (Project.Loader loader = project.loader(Json.each(request, "overlay"), broken)) {
            loader.sightings = request.getBoolean("sees") ? new Sightings() : null;
            for (JsonObject test : Json.<JsonObject>each(request, "tests")) {
                JsonObject ending = JUnit.run(test, loader, test.getDouble("seconds"), Long.MAX_VALUE);
                endings.add(ending);
                if (isBroken && !ending.getString("status").matches("passed|skipped|missing")) break;
            }
            return Json.of(
                    "endings",
                    endings,
                    "is_fresh",
                    true,
                    "seen",
                    loader.sightings == null ? Json.list() : loader.sightings.seen);
        }
    }
}
