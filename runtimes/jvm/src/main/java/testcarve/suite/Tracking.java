package testcarve.suite;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.Collections;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.jar.JarFile;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.ClassNode;
import testcarve.bytecode.Hooks;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Source;
import testcarve.values.Json;

/** The agent in a JVM of a run of the suite. */
public final class Tracking implements ClassFileTransformer {
    private static final String LAUNCHER = "org/junit/platform/launcher/core/LauncherFactory";
    private static final ThreadLocal<Boolean> IS_BUSY = ThreadLocal.withInitial(() -> false);
    private static Suite suite;

    private final JsonObject settings;
    private final Instrumentation instrumentation;
    private final Source.Index sources;
    private final Journal journal;
    private final Trails trails = new Trails();
    private final Covering covering = new Covering();
    private volatile boolean hasPlatform;
    private volatile boolean hasTests;
    private BiConsumer<Object, Object[]> vintage;

    private Tracking(JsonObject settings, Instrumentation instrumentation) {
        this.settings = settings;
        this.instrumentation = instrumentation;
        sources = new Source.Index(settings.getObject("sources"));
        journal = new Journal(new File(settings.getString("folder")));
    }

    public static void install(JsonObject settings, Instrumentation instrumentation) {
        Tracking tracking = new Tracking(settings, instrumentation);
        Trails trails = tracking.trails;
        suite = new Suite(settings, tracking.journal, trails, tracking.covering);
        instrumentation.addTransformer(tracking, true);
        Runtime.getRuntime().addShutdownHook(new Thread(suite::finish, "testcarve-exit"));
        new Hooks()
                .on(
                        tracking::runnerStarts,
                        "org/junit/runners/ParentRunner.run(",
                        "org/junit/internal/runners/JUnit38ClassRunner.run(")
                .on(
                        (owner, args) -> trails.use("context:" + Trails.SPRING, false),
                        "org/springframework/test/context/support/DefaultTestContext.getApplicationContext(")
                .on(
                        (owner, args) -> trails.rearm(),
                        "org/springframework/test/context/cache/DefaultCacheAwareContextLoaderDelegate.loadContextInternal(")
                .on(tracking.using(args -> "variable:" + args[0]), "java/lang/System.getenv(Ljava")
                .on(tracking.using(args -> started((String[]) args[0])), "java/lang/ProcessImpl.start(")
                .on(
                        tracking.using(args -> tracking.node("file", args[0])),
                        "java/io/FileInputStream.<init>(Ljava/io/File;",
                        "java/io/RandomAccessFile.<init>(Ljava/io/File;",
                        "java/nio/file/Files.newByteChannel(",
                        "java/nio/file/Files.newInputStream(",
                        "java/nio/channels/FileChannel.open(")
                .on(
                        tracking.using(args -> tracking.node("exists", args[0])),
                        "java/nio/file/Files.exists(",
                        "java/nio/file/Files.notExists(",
                        "java/nio/file/Files.isRegularFile(")
                .on(tracking.using(args -> tracking.node("folder", args[0])), "java/nio/file/Files.newDirectoryStream(")
                .on(
                        (file, args) -> tracking.using(any -> tracking.node("exists", file))
                                .accept(file, args),
                        "java/io/File.exists(",
                        "java/io/File.isFile(")
                .on(
                        (file, args) -> tracking.using(any -> tracking.node("folder", file))
                                .accept(file, args),
                        "java/io/File.list")
                .install(instrumentation);
    }

    /** Null outside a run of the suite. */
    public static Suite suite() {
        return suite;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (LAUNCHER.equals(name) && loader == ClassLoader.getSystemClassLoader()) {
            hasPlatform = true;
            addAdapters();
        }
        if (loader == null || !sources.mayHold(name)) return null;
        try {
            ClassNode node = new ClassNode();
            new ClassReader(bytes).accept(node, 0);
            Source source = sources.of(node);
            if (source == null) return null;
            hasTests = true;
            boolean isCovered = settings.getBoolean("coverage") && !source.outline.getBoolean("is_test");
            if (isCovered) {
                new ClassReader(covering.instrumented(bytes, name, source.path)).accept(node = new ClassNode(), 0);
            }
            trails.probe(new Plan(node, source));
            ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
            node.accept(writer);
            return writer.toByteArray();
        } catch (IOException | RuntimeException error) {
            String text = name.replace('/', '.') + " could not be followed (" + error.getMessage() + ")";
            journal.write(
                    "r", "facts", "kind", "notice", "values", Json.list(text + ", so any change runs every test"));
            journal.trail("suite", Collections.singleton(Arrays.asList("anything:" + text, "")));
            return null;
        }
    }

    /** Null for the JVM through which a mock library loads its own agent. */
    private static String started(String[] command) {
        if (Arrays.asList(command).contains("net.bytebuddy.agent.Attacher")) return null;
        return "anything:it starts " + new File(command[0]).getName() + ", which is not followed";
    }

    private void addAdapters() {
        try {
            instrumentation.appendToSystemClassLoaderSearch(new JarFile(settings.getString("adapters")));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** The Platform's own engine for JUnit 4 uses these runners too. */
    @SuppressWarnings("unchecked")
    private synchronized void runnerStarts(Object runner, Object[] args) {
        if (hasPlatform || args[0].getClass().getClassLoader() == null) return;
        try {
            if (vintage == null) {
                URL[] adapters = {
                    new File(settings.getString("adapters")).toURI().toURL()
                };
                Class<?> adapter = new URLClassLoader(
                                adapters, args[0].getClass().getClassLoader())
                        .loadClass("testcarve.adapters.VintageTracking");
                vintage =
                        (BiConsumer<Object, Object[]>) adapter.getConstructor().newInstance();
            }
        } catch (IOException | ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        vintage.accept(runner, args);
    }

    private BiConsumer<Object, Object[]> using(Function<Object[], String> nodeOf) {
        return (owner, args) -> {
            if (!hasTests || IS_BUSY.get()) return;
            IS_BUSY.set(true);
            try {
                String node = nodeOf.apply(args);
                if (node != null) trails.use(node, true);
            } finally {
                IS_BUSY.set(false);
            }
        };
    }

    /** Null for a file outside the project, or one that its build makes. */
    private String node(String kind, Object file) {
        String whole = file == null
                ? ""
                : new File(file.toString())
                        .getAbsoluteFile()
                        .toURI()
                        .normalize()
                        .getPath()
                        .replaceAll("/$", "");
        String root = new File(settings.getString("root")).toURI().getPath();
        if (!whole.startsWith(root)
                || whole.substring(root.length()).matches("(.*/)?(target|build|\\.gradle|\\.testcarve)(/.*)?")) {
            return null;
        }
        return kind + ":" + whole.substring(root.length());
    }
}
