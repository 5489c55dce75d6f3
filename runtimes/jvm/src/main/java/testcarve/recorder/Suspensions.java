package testcarve.recorder;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import testcarve.values.Reflect;

/** Kotlin's calls that wait. A function is entered again to resume it, and a continuation is told the result. */
final class Suspensions {
    private static final int MOST = 1000;

    private final List<Frame> frames = new ArrayList<>();
    private final List<Asking> askings = new ArrayList<>();

    static boolean isSuspended(Object result) {
        return result instanceof Enum && ((Enum<?>) result).name().equals("COROUTINE_SUSPENDED");
    }

    static boolean isResumption(Watched function, Object[] args) {
        Object continuation = last(args);
        Object label = continuation != null && continuation.getClass().getName().startsWith(function.owner + "$")
                ? Reflect.get(continuation, "label")
                : null;
        return label instanceof Integer && (Integer) label < 0;
    }

    synchronized void park(Frame frame) {
        add(frames, frame);
    }

    synchronized void park(Asking asking) {
        add(askings, asking);
    }

    synchronized Frame take(Watched function, Object[] args) {
        Object completion = Reflect.get(last(args), "completion");
        List<Frame> found = remove(frames, frame -> frame.function == function && last(frame.args) == completion);
        return found.isEmpty() ? null : found.get(0);
    }

    /** A function whose last act is to call another is never entered again, and ends here. */
    Void resumed(Object continuation, Object result) {
        boolean hasFailed = result != null && result.getClass().getName().equals("kotlin.Result$Failure");
        Throwable error = hasFailed ? (Throwable) Reflect.get(result, "exception") : null;
        remove(askings, asking -> last(asking.args) == continuation).forEach(asking -> asking.note(result, error));
        remove(frames, frame -> last(frame.args) == continuation).forEach(frame -> frame.end(null, result, error));
        return null;
    }

    private <T> void add(List<T> waiting, T one) {
        waiting.add(one);
        if (waiting.size() > MOST) {
            waiting.remove(0);
        } else {
            Probe.alert(1);
        }
    }

    private synchronized <T> List<T> remove(List<T> waiting, Predicate<T> isDue) {
        List<T> due = waiting.stream().filter(isDue).collect(Collectors.toList());
        waiting.removeAll(due);
        Probe.alert(-due.size());
        return due;
    }

    private static Object last(Object[] args) {
        return args[args.length - 1];
    }
}
