package testcarve;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.jar.JarFile;
import testcarve.confine.Confinement;
import testcarve.recorder.Stay;
import testcarve.recorder.Trace;
import testcarve.suite.Tracking;
import testcarve.values.Json;
import testcarve.values.Reflect;

/** The way into a JVM. Its option is a mode, a colon, and the path of that mode's settings. For `join`, a second line may hold a condition. */
public final class Agent {
    /** Holds the option where the way in can pass none. */
    public static final String OPTION = "testcarve.agent";

    private static Instrumentation known;

    private Agent() {}

    public static void premain(String option, Instrumentation instrumentation) {
        String mode = option.substring(0, option.indexOf(':'));
        String[] lines = (option.substring(mode.length() + 1) + "\n").split("\n", -1);
        File settings = new File(lines[0]);
        try {
            known = instrumentation;
            Reflect.use(instrumentation);
            if (!settings.isFile()) return; // a daemon has outlived the command, and passed its variables on
            if (mode.equals("confine")) {
                Confinement.install(Json.read(settings), instrumentation);
            } else if (mode.equals("track")) {
                Tracking.install(Json.read(settings), instrumentation);
            } else if (mode.equals("join")) {
                Stay.begin(settings, instrumentation, true, lines[1]);
            } else {
                Stay.begin(settings, instrumentation, false, System.getenv("TESTCARVE_JVM_WHEN"));
            }
        } catch (Exception | LinkageError error) {
            if (mode.equals("confine")) throw new IllegalStateException(error);
            Trace.noteFailure(settings.getParentFile(), "the JVM's agent did not start: " + error);
        }
    }

    /** A debugger's way in leaves the jar off the class path, where its resources are looked for. It lies beside the settings. */
    public static void agentmain(String option, Instrumentation instrumentation) throws IOException {
        boolean isByDebugger = option == null || option.isEmpty();
        String given = isByDebugger ? System.clearProperty(OPTION) : option;
        if (isByDebugger) {
            File folder = new File(given.substring(given.indexOf(':') + 1, given.indexOf('\n'))).getParentFile();
            instrumentation.appendToSystemClassLoaderSearch(new JarFile(new File(folder, "testcarve-agent.jar")));
        }
        premain(given, instrumentation);
    }

    /** A debugger calls this in a JVM 8, which has no other way to load an agent into itself. */
    public static void attachToSelf(String jar, String option) throws ReflectiveOperationException, IOException {
        if (known != null) { // only one class loader can ever have the native library that attaches
            premain(option, known);
            return;
        }
        File tools = new File(System.getProperty("java.home"), "../lib/tools.jar");
        if (!tools.isFile()) throw new IOException("it runs on a JRE 8, and only a JDK 8 can load an agent; use one");
        try (URLClassLoader loader = new URLClassLoader(new URL[] {tools.toURI().toURL()})) {
            Class<?> type = loader.loadClass("com.sun.tools.attach.VirtualMachine");
            Object machine = type.getMethod("attach", String.class).invoke(null, Trace.pid());
            try {
                type.getMethod("loadAgent", String.class, String.class).invoke(machine, jar, option);
            } finally {
                type.getMethod("detach").invoke(machine);
            }
        } catch (InvocationTargetException thrown) {
            throw new IOException(thrown.getCause());
        }
    }
}
