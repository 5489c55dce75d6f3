package testcarve.worker;

import com.grack.nanojson.JsonObject;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import testcarve.values.Allocation;
import testcarve.values.Json;
import testcarve.values.Kind;

/** Runs one compiled test with the project's JUnit, and reports it with the fields of the core's `Ending`. */
public final class JUnit {
    /** What an adapter gives. */
    public interface Runner {
        /** Adds the errors to `failures`, and gives the number of cases that ran to an end. */
        int run(Class<?> type, Method test, List<Throwable> failures);
    }

    private JUnit() {}

    static JsonObject run(JsonObject test, Project.Loader loader, double seconds, long turns) {
        List<Throwable> failures = new CopyOnWriteArrayList<>();
        AtomicInteger cases = new AtomicInteger(-1);
        AtomicLong allocated = new AtomicLong();
        Run run = Run.of(
                () -> {
                    Class<?> type = Class.forName(test.getString("class"), false, loader);
                    Method method = find(type, test.getString("method"));
                    long before = Allocation.ofThisThread();
                    if (method != null) cases.set(runnerFor(method).run(type, method, failures));
                    allocated.set(Allocation.ofThisThread() - before);
                },
                loader,
                seconds,
                turns,
                test.getBoolean("is_generated"));
        Throwable error = run.error != null ? run.error : failures.isEmpty() ? null : failures.get(0);
        String status = cases.get() < 0 ? "missing" : cases.get() == 0 ? "skipped" : "passed";
        if (error != null) {
            status = run.error != null || error instanceof VerifyError
                    ? "unloaded"
                    : error instanceof AssertionError ? "failed" : "crashed";
        }
        if (run.hangs || run.refusal != null) status = run.hangs ? "hung" : "stopped";
        return Json.of(
                "test",
                test.getString("id"),
                "status",
                status,
                "error",
                run.refusal != null ? run.refusal : error == null ? "" : Run.summary(error),
                "seconds",
                run.seconds,
                "reached",
                Meter.take(),
                "calls",
                Meter.calls(),
                "peak_bytes",
                allocated.get(),
                "detail",
                error == null ? "" : detail(error, loader));
    }

    /** Its message, and the frames of the project. */
    private static String detail(Throwable error, Project.Loader loader) {
        StringBuilder text = new StringBuilder(error.toString());
        for (StackTraceElement frame : error.getStackTrace()) {
            if (loader.findResource(frame.getClassName().replace('.', '/') + ".class") != null) {
                text.append("\n\tat ").append(frame);
            }
        }
        return text.toString();
    }

    private static Method find(Class<?> type, String name) {
        if (type == null) return null;
        return Arrays.stream(type.getDeclaredMethods())
                .filter(each -> each.getName().equals(name) && !each.isSynthetic())
                .max(Comparator.comparing(each -> each.getAnnotations().length))
                .orElseGet(() -> find(type.getSuperclass(), name));
    }

    private static Runner runnerFor(Method test) throws ReflectiveOperationException {
        boolean isVintage = Kind.extend(test.getDeclaringClass(), "junit.framework.TestCase")
                || Arrays.stream(test.getAnnotations())
                        .anyMatch(each -> each.annotationType().getName().equals("org.junit.Test"));
        Class<?> adapter = ClassLoader.getSystemClassLoader()
                .loadClass("testcarve.adapters." + (isVintage ? "VintageRunner" : "PlatformRunner"));
        return (Runner) adapter.getConstructor().newInstance();
    }
}
