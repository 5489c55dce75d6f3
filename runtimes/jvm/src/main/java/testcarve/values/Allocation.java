package testcarve.values;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;

/** The JVM cannot tell a test's peak of memory, but it can tell what a thread has allocated. */
public final class Allocation {
    private Allocation() {}

    public static long ofThisThread() {
        java.lang.management.ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        try {
            Method bytes =
                    Class.forName("com.sun.management.ThreadMXBean").getMethod("getThreadAllocatedBytes", long.class);
            return (Long) bytes.invoke(threads, Thread.currentThread().getId());
        } catch (ReflectiveOperationException | IllegalArgumentException unknown) {
            return 0;
        }
    }
}
