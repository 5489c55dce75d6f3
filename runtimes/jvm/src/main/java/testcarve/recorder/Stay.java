package testcarve.recorder;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.security.ProtectionDomain;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Hooks;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Source;
import testcarve.bytecode.Symbol;
import testcarve.values.Json;

/** Instruments the project's classes for as long as a recording lasts, and puts them back when it ends. */
public final class Stay implements ClassFileTransformer {
    private static final long TICK_MILLISECONDS = 250;
    /** Past their allowances, functions get this share of the time for snapshots. */
    private static final double SHARE = 0.01;
    /** A visitor that has not touched the settings for so long is gone. */
    private static final long LONGEST_SILENCE = 30_000;

    private final File settings;
    private final File switchFile;
    private final Instrumentation instrumentation;
    private final boolean isJoined;
    private final Session session;
    private final Source.Index sources;
    private final Hooks requests = new Hooks();

    private Stay(File settings, JsonObject given, Instrumentation instrumentation, boolean isJoined, String when)
            throws IOException {
        this.settings = settings;
        this.instrumentation = instrumentation;
        this.isJoined = isJoined;
        session = new Session(settings.getParentFile(), given, isJoined, when);
        sources = new Source.Index(given.getObject("sources"));
        switchFile = given.getString("switch", "").isEmpty() ? settings : new File(given.getString("switch"));
    }

    /** It ends when the file of settings goes, or the JVM does. */
    public static void begin(File settings, Instrumentation instrumentation, boolean isJoined, String when)
            throws IOException {
        JsonObject given = Json.read(settings);
        if (!given.getString("switch", "").isEmpty() && !new File(given.getString("switch")).exists()) return;
        Stay stay = new Stay(settings, given, instrumentation, isJoined, when);
        stay.requests
                .on(
                        Stay::serving,
                        "jakarta/servlet/http/HttpServlet.service(Ljakarta/servlet/http/",
                        "javax/servlet/http/HttpServlet.service(Ljavax/servlet/http/",
                        "org/springframework/web/servlet/FrameworkServlet.processRequest(")
                .install(instrumentation);
        instrumentation.addTransformer(
                stay, true); // as it can retransform, it comes after JaCoCo, which must see the class as it is on disk
        if (isJoined) {
            Hooks.retransform(instrumentation, stay.sources::mayHold)
                    .forEach(name -> stay.report(name, "the JVM refused to change it"));
        }
        Thread ticking = new Thread(stay::tick, "testcarve");
        ticking.setDaemon(true);
        ticking.start();
        Runtime.getRuntime().addShutdownHook(new Thread(stay::end, "testcarve-exit"));
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (loader == null || session.isOver || !sources.mayHold(name)) return null;
        try {
            ClassNode node = Code.read(bytes);
            Source source = sources.of(node);
            if (source == null) return null;
            session.announce(source, name);
            probe(new Plan(node, source));
            return Code.write(node, loader);
        } catch (RuntimeException | LinkageError error) {
            report(name.replace('/', '.'), String.valueOf(error.getMessage()));
            return null;
        }
    }

    private static void serving(Object servlet, Object[] args) {
        Strand.current().request = new WeakReference<>(args[0]);
    }

    /** Mockito has a class transformed again, which must not give its functions new numbers. */
    private void probe(Plan plan) {
        Map<Symbol, Watched> watched = new LinkedHashMap<>();
        Function<Symbol, Watched> watch = symbol -> session.functions.computeIfAbsent(
                plan.node.name + "." + symbol.method.name + symbol.method.desc + symbol.branches.size(),
                key -> new Watched(session, plan, symbol));
        plan.symbols.stream()
                .filter(symbol -> Probing.isWorthIt(plan, symbol))
                .forEach(symbol -> watched.put(symbol, watch.apply(symbol)));
        for (Symbol symbol : plan.symbols) {
            if (symbol.form != Symbol.Form.DEFAULTS) continue;
            Watched behind = watched.get(plan.behind(symbol));
            new Probing(plan, symbol, watch.apply(symbol)).watchLastCall();
            if (behind != null) Probing.noteDefaults(symbol, behind);
        }
        watched.forEach((symbol, function) -> new Probing(plan, symbol, function).run());
        for (MethodNode method : plan.node.methods) {
            if (method.name.equals("invokeSuspend") && method.instructions.size() > 0) {
                session.functions.values().stream().findAny().ifPresent(any -> Probing.noteResumption(method, any));
            }
        }
    }

    private void report(String className, String why) {
        session.trace.notice(className + " ran untouched, and was not recorded: " + why);
    }

    private void tick() {
        try {
            long touched = settings.lastModified();
            long heard = System.nanoTime();
            while (touched != 0
                    && switchFile.exists()
                    && !(isJoined && System.nanoTime() - heard > LONGEST_SILENCE * 1e6)) {
                session.save(false);
                Thread.sleep(TICK_MILLISECONDS);
                long earned = (long) (SHARE * TICK_MILLISECONDS * 1e6);
                if (session.spent.updateAndGet(debt -> Math.max(Math.min(debt, 20 * earned) - earned, 0)) == 0) {
                    session.functions.values().forEach(Watched::giveCredit);
                }
                if (touched != settings.lastModified()) heard = System.nanoTime();
                touched = settings.lastModified();
            }
        } catch (IOException | InterruptedException error) {
            Trace.noteFailure(settings.getParentFile(), "the recording ended early: " + error);
        }
        end();
        leave();
    }

    private void end() {
        try {
            session.save(true);
        } catch (IOException error) {
            Trace.noteFailure(settings.getParentFile(), "the counts could not be written: " + error.getMessage());
        }
        session.isOver = true;
        session.trace.close();
    }

    private void leave() {
        instrumentation.removeTransformer(this);
        instrumentation.removeTransformer(requests);
        session.functions.values().forEach(function -> function.isOpen = false);
        Hooks.retransform(instrumentation, name -> sources.mayHold(name) || requests.covers(name));
        try {
            Files.write(new File(settings.getParentFile(), Trace.pid() + ".left").toPath(), new byte[0]);
        } catch (IOException gone) {
            return; // so is whoever would have looked
        }
    }
}
