package testcarve.worker;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import testcarve.values.Json;

/** Runs the statements of a test, which therefore needs no compiler until it has been chosen. */
final class Interpreter {
    final Set<Integer> failedChecks = new TreeSet<>();
    private final Evaluator evaluator;
    private final Observer observer;

    /** With an `observer`, the call under test may end in any way. */
    Interpreter(Project.Loader loader, Observer observer) {
        evaluator = new Evaluator(loader);
        this.observer = observer;
    }

    void run(JsonObject program) throws Throwable {
        StandIn.isMuted = false;
        StandIn.isStrict = observer != null;
        try {
            for (JsonObject statement : Json.<JsonObject>each(program, "statements")) {
                if (statement.containsKey("number")) {
                    check(statement);
                } else {
                    execute(statement);
                }
            }
        } finally {
            if (evaluator.folder != null) {
                try (Stream<Path> all = Files.walk(evaluator.folder)) {
                    all.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
                }
            }
        }
    }

    private void execute(JsonObject statement) throws Throwable {
        JsonObject value = statement.getObject("value");
        switch (statement.getString("k")) {
            case "stub":
                JsonObject call = statement.getObject("call");
                StandIn.Answer answer = answer(Json.each(statement, "answers"));
                if (call.get("target") != null) {
                    StandIn.of(evaluator.value(call.getObject("target"))).stub(question(call), answer);
                } else {
                    Meter.pin(call.getString("owner") + "." + call.getString("name"), () -> pinned(answer));
                }
                break;
            case "assign":
                JsonObject field = statement.getObject("field");
                evaluator.field(field).set(evaluator.value(field.getObject("target")), evaluator.value(value));
                break;
            case "act":
                act(statement);
                break;
            default:
                evaluator.variables.put(statement.getString("name"), evaluator.value(value));
        }
    }

    /** Also an earlier call that has to throw. */
    private void act(JsonObject act) throws Throwable {
        Observer watching = act.getBoolean("is_last") ? observer : null;
        Object outcome;
        Throwable error = null;
        if (watching != null) watching.before(evaluator);
        Console.reset();
        try {
            outcome = evaluator.value(act.getObject("value"));
        } catch (Evaluator.Unfit | LinkageError | VirtualMachineError unfit) {
            if (!(unfit instanceof StackOverflowError) || watching == null) throw unfit;
            outcome = error = unfit;
        } catch (Throwable thrown) {
            outcome = error = thrown;
        }
        String raises = act.getString("raises", "");
        evaluator.variables.put(act.getString("name", ""), outcome);
        evaluator.variables.put(act.getString("prints", ""), Console.printed());
        if (watching != null) {
            watching.after(evaluator, error == null ? outcome : null, error);
        } else if (error != null && (raises.isEmpty() || !evaluator.type(raises).isInstance(error))) {
            throw error;
        } else if (error == null && !raises.isEmpty()) {
            throw new AssertionError("it does not throw");
        }
    }

    /** A failed check is noted and the next is tried, so that each gets the credit for the faults that it catches. */
    private void check(JsonObject check) {
        try {
            if (check.getString("k").equals("verify") ? verify(check) : holds(check)) return;
        } catch (Throwable error) {
            if (Meter.isSpent()) throw new Error(error);
        }
        failedChecks.add(check.getInt("number"));
    }

    private boolean holds(JsonObject check) throws Throwable {
        Object actual = evaluator.value(check.getObject("actual"));
        Object expected = evaluator.value(check.getObject("expected"));
        switch (check.getString("how")) {
            case "equals":
                return Objects.deepEquals(expected, actual);
            case "same":
                return expected == actual;
            case "matches":
                return ((String) actual).matches((String) expected);
            case "instance":
                return ((Class<?>) expected).isInstance(actual);
            case "present":
                return actual != null;
            default:
                return false;
        }
    }

    private boolean verify(JsonObject check) throws Throwable {
        List<StandIn.Question> asked = new ArrayList<>(StandIn.of(evaluator.value(check.getObject("mock"))).questions);
        JsonObject call = check.getObject("call");
        StandIn.Question wanted = call == null ? null : question(call);
        asked.removeIf(each -> wanted != null && !wanted.fits(each));
        List<JsonObject> args = call == null || asked.isEmpty() ? Collections.emptyList() : Json.each(call, "args");
        for (int at = 0; at < args.size(); at++) {
            evaluator.variables.put(args.get(at).getString("captor", ""), asked.get(0).args[at]);
        }
        return asked.size() == check.getInt("times");
    }

    private StandIn.Question question(JsonObject call) throws Throwable {
        return new StandIn.Question(
                call.getString("name"), call.getString("descriptor"), evaluator.values(call, "args"));
    }

    /** One after the other, and then the last for ever. */
    private StandIn.Answer answer(List<JsonObject> answers) throws Throwable {
        List<Object> values = new ArrayList<>();
        for (JsonObject each : answers) {
            values.add(each.containsKey("argument") ? null : evaluator.value(each.getObject("value")));
        }
        AtomicInteger given = new AtomicInteger();
        return args -> {
            int at = Math.min(given.getAndIncrement(), answers.size() - 1);
            JsonObject answer = answers.get(at);
            if (answer.getBoolean("throws")) throw (Throwable) values.get(at);
            if (!answer.containsKey("argument")) return values.get(at);
            Object argument = args[answer.getInt("argument")];
            evaluator.variables.put(answer.getObject("value").getString("name"), argument);
            for (JsonObject change : Json.<JsonObject>each(answer, "changes")) execute(change);
            return argument;
        };
    }

    private static Object pinned(StandIn.Answer answer) {
        try {
            return answer.to(null);
        } catch (Throwable error) {
            throw new Evaluator.Unfit(error);
        }
    }
}
