package testcarve.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UnsupportedEncodingException;

/** The standard streams of the code under test. Output counts only if the project's own code wrote all of it. */
public final class Console {
    private static final int LONGEST = 20_000;
    private static final ByteArrayOutputStream PRINTED = new ByteArrayOutputStream();
    private static PrintStream sink;
    private static PrintStream own;
    private static volatile boolean hasOthers;

    private Console() {}

    static void install() throws UnsupportedEncodingException {
        sink = stream(value -> hasOthers = true);
        own = stream(value -> {
            if (PRINTED.size() < LONGEST) {
                PRINTED.write(value);
            } else {
                hasOthers = true;
            }
        });
        System.setErr(stream(value -> {}));
        System.setIn(new ByteArrayInputStream(new byte[0]));
        reset();
    }

    /** What the project's code gets for `System.out`. */
    public static PrintStream out(PrintStream current) {
        return current == sink ? own : current;
    }

    static void reset() {
        System.setOut(sink);
        PRINTED.reset();
        hasOthers = false;
    }

    /** Null if that is not all that was printed. */
    static String printed() {
        return hasOthers ? null : new String(PRINTED.toByteArray(), UTF_8).replace(System.lineSeparator(), "\n");
    }

    private static PrintStream stream(java.util.function.IntConsumer reader) throws UnsupportedEncodingException {
        OutputStream bytes = new OutputStream() {
            @Override
            public void write(int value) {
                reader.accept(value);
            }
        };
        return new PrintStream(bytes, true, "UTF-8");
    }
}
