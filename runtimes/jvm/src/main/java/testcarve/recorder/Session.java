package testcarve.recorder;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import testcarve.bytecode.Source;
import testcarve.bytecode.Symbol;
import testcarve.secrets.Redactor;
import testcarve.values.Json;
import testcarve.values.Kind;
import testcarve.values.Reflect;
import testcarve.values.Snapshot;

/** One recording of this JVM. Nothing that goes wrong in it reaches the program. */
final class Session implements Snapshot.Surroundings {
    private static final int MOST_HELD = 2000;

    final Trace trace;
    final Focus focus;
    final Suspensions suspensions = new Suspensions();
    final Set<Frame> open = ConcurrentHashMap.newKeySet();
    final Map<String, Watched> functions = new ConcurrentHashMap<>();
    /** Nanoseconds in snapshots, less what has been allowed for them since. */
    final AtomicLong spent = new AtomicLong();

    volatile boolean hasWholeHistory;
    volatile boolean isOver;
    private final Redactor redactor;
    private final int mostCalls;
    private final AtomicLong ticks = new AtomicLong();
    private final Set<String> announced = ConcurrentHashMap.newKeySet();
    private final Deque<JsonObject> held = new ArrayDeque<>();
    private final String command;
    private volatile int written;
    private Strand firstStrand;
    private boolean hasThreads;

    Session(File folder, JsonObject settings, boolean isJoined, String when) throws IOException {
        String salt = isJoined ? null : System.getenv("TESTCARVE_RECORDING_SALT");
        redactor =
                new Redactor(salt != null ? salt : UUID.randomUUID().toString(), Json.each(settings, "secret_names"));
        redactor.learnFrom(System.getenv());
        redactor.learnFrom(new HashMap<>(System.getProperties()));
        trace = new Trace(folder, redactor, settings.getLong("max_bytes"));
        focus = new Focus(settings, when, trace);
        mostCalls = settings.getInt("max_events");
        hasWholeHistory = !isJoined;
        command = redactor.text(System.getProperty("sun.java.command", "java"), null)
                .replaceAll("^jdk\\.compiler/\\S+ ", "");
        trace.write(Json.of(
                "r",
                "header",
                "format",
                1,
                "language",
                "jvm",
                "runtime",
                System.getProperty("java.version"),
                "root",
                settings.getString("root"),
                "cwd",
                System.getProperty("user.dir"),
                "home",
                System.getProperty("user.home"),
                "argv",
                Json.list((Object[]) command.split(" "))));
        Json.<String>each(settings, "notices").forEach(trace::notice);
    }

    <T> T guarded(Function<Strand, T> work) {
        Strand strand = Strand.current();
        if (isOver || strand.isBusy) return null;
        strand.isBusy = true;
        try {
            return work.apply(strand);
        } catch (StackOverflowError | OutOfMemoryError programsOwn) {
            return null;
        } catch (RuntimeException | LinkageError error) {
            if (announced.add("failure")) {
                trace.notice("the recorder lost a call, and the program went on: " + error + " at "
                        + error.getStackTrace()[0]);
            }
            return null;
        } finally {
            strand.isBusy = false;
        }
    }

    long tick() {
        return ticks.incrementAndGet();
    }

    void meet(Strand strand) {
        if (firstStrand == null) firstStrand = strand;
        hasThreads |= strand != firstStrand;
    }

    boolean isFull() {
        return written >= mostCalls || trace.isFull();
    }

    /** With a focus, the calls that may be history wait for one that is wanted. */
    synchronized void write(JsonObject call) {
        held.add(call);
        if (focus.isSet && call.containsKey("supporting")) {
            if (held.size() > MOST_HELD) held.remove();
            return;
        }
        while (!held.isEmpty() && !trace.isFull()) {
            trace.write(held.remove());
            written++;
        }
        if (!held.isEmpty() && announced.add("full")) {
            trace.notice("the trace reached record.max_megabytes; later calls were only counted");
        }
        held.clear();
    }

    void announce(Source source, String className) {
        if (!announced.add(source.path)) return;
        String module = Kind.nameOf(className).replaceAll(":.*", "");
        trace.write(
                Json.of("r", "source", "path", source.path, "module", module, "digest", source.outline.get("digest")));
    }

    String flowOf(Strand strand) {
        Object request = strand.request == null ? null : strand.request.get();
        strand.request = null;
        if (request != null) {
            strand.flow = "request:" + tick();
            String label = Reflect.call(request, "getMethod") + " " + Reflect.call(request, "getRequestURI");
            trace.write(
                    Json.of("r", "flow", "id", strand.flow, "kind", "request", "label", redactor.text(label, null)));
        } else if (strand.flow == null) {
            String thread = Thread.currentThread().getName();
            String id = thread.equals("main") ? thread : "thread:" + thread;
            if (announced.add(id)) {
                trace.write(Json.of(
                        "r",
                        "flow",
                        "id",
                        id,
                        "kind",
                        id.equals("main") ? "command" : "job",
                        "label",
                        id.equals("main") ? command.replaceAll(" .*", "") : thread));
            }
            return id;
        }
        return strand.flow;
    }

    /** Threads count without a lock, so a busy function's count may then be short. */
    void save(boolean isFinal) throws IOException {
        Map<String, Long> calls = new TreeMap<>();
        List<String> atLeast = new ArrayList<>();
        for (Watched function : functions.values()) {
            if (function.calls <= 0 || (function.form != Symbol.Form.WRITTEN && function.form != Symbol.Form.PART)) {
                continue;
            }
            calls.merge(function.id, function.calls, Long::sum);
            if (hasThreads && function.wasClosed) atLeast.add(function.id);
        }
        trace.save(Json.of("r", "counts", "calls", calls, "final", isFinal, "at_least", atLeast));
    }

    @Override
    public String text(String value, String name) {
        return redactor.text(value, name);
    }

    @Override
    public void met(Kind kind) {
        if (announced.add(kind.name)) {
            trace.write(Json.of(
                    "r", "type", "name", kind.name, "origin", "project", "form", kind.isRecord() ? "record" : "class"));
        }
    }

    @Override
    public boolean hasWholeHistory() {
        return hasWholeHistory;
    }
}
