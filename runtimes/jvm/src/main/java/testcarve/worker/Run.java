package testcarve.worker;

import java.util.Properties;
import testcarve.confine.Guard;

/** One test in a thread of its own, under the guard, with limits on its time and its loops. */
final class Run {
    private static final long STACK_BYTES = 2 << 20;

    Throwable error;
    String refusal;
    boolean hangs;
    double seconds;

    interface Work {
        void run() throws Throwable;
    }

    private Run() {}

    static Run of(Work work, ClassLoader loader, double patience, long turns, boolean isGenerated) {
        Run run = new Run();
        Properties properties = (Properties) System.getProperties().clone();
        Thread thread = new Thread(null, () -> run.attempt(work), "main", STACK_BYTES);
        thread.setDaemon(true);
        thread.setContextClassLoader(loader);
        Meter.reset(turns);
        Console.reset();
        Guard.begin(isGenerated);
        long started = System.nanoTime();
        thread.start();
        try {
            thread.join((long) Math.ceil(patience * 1000));
            run.hangs = thread.isAlive() || Meter.isSpent();
            if (thread.isAlive()) {
                Meter.reset(0);
                thread.interrupt();
                thread.join(500);
            }
        } catch (InterruptedException interrupted) {
            run.hangs = true;
        }
        run.seconds = (System.nanoTime() - started) / 1e9;
        run.refusal = Guard.end();
        System.setProperties(properties);
        return run;
    }

    static String summary(Throwable error) {
        Throwable cause =
                error instanceof ExceptionInInitializerError && error.getCause() != null ? error.getCause() : error;
        String message = cause.getMessage() == null
                ? ""
                : ": " + cause.getMessage().trim().split("\\R", 2)[0];
        return cause.getClass().getSimpleName() + message;
    }

    /** Null if it ran to its end. */
    String failure() {
        return refusal != null ? refusal : hangs ? "it does not end in time" : error == null ? null : summary(error);
    }

    private void attempt(Work work) {
        try {
            work.run();
        } catch (Throwable thrown) {
            error = thrown;
        }
    }
}
