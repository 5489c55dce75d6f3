package testcarve.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.zip.CRC32;
import testcarve.secrets.Redactor;
import testcarve.values.Allocation;
import testcarve.values.Json;
import testcarve.values.Kind;

/** The tests of one JVM, as its adapter tells of them: which are to run, and how each ends. */
public final class Suite {
    private static final int LONGEST_DETAIL = 8000;

    private final Journal journal;
    private final Trails trails;
    private final Covering covering;
    private final JsonObject settings;
    private final JsonObject plan;
    private final Redactor redactor;
    private final Map<String, Boolean> collected = new HashMap<>();
    private final Map<String, JsonObject> running = new HashMap<>();

    Suite(JsonObject settings, Journal journal, Trails trails, Covering covering) {
        this.settings = settings;
        this.journal = journal;
        this.trails = trails;
        this.covering = covering;
        plan = settings.getObject("plan");
        redactor = new Redactor(UUID.randomUUID().toString(), Json.each(settings, "secret_names"));
    }

    public synchronized boolean wants(String className, String method) {
        return collect(className, method, false);
    }

    /** What runs from now on, outside a test, is for the tests of this class. */
    public void enter(String className) {
        trails.enterClass(trails.pathOf(className));
    }

    public synchronized void began(String className, String method) {
        String id = idOf(className, method);
        collect(className, method, true);
        covering.flush("collect:" + trails.pathOf(className), journal);
        journal.write("r", "began", "id", id);
        running.put(
                id,
                Json.of(
                        "id",
                        id,
                        "status",
                        "passed",
                        "seconds",
                        System.nanoTime(),
                        "peak_bytes",
                        settings.getBoolean("memory") ? Allocation.ofThisThread() : null));
        trails.begin("test:" + id, trails.pathOf(className));
    }

    public synchronized void note(String className, String method, String status, Throwable error) {
        JsonObject result = running.get(idOf(className, method));
        if (result == null || result.get("status").equals("failed")) return;
        result.put("status", status);
        if (error == null) return;
        redactor.learnFrom(System.getenv());
        redactor.learnFrom(new HashMap<>(System.getProperties()));
        StringWriter detail = new StringWriter();
        error.printStackTrace(new PrintWriter(detail));
        String message = (status.equals("failed")
                        ? error.toString().replaceFirst("^[\\w.]+\\.", "")
                        : Objects.toString(error.getMessage(), ""))
                .trim();
        result.put(
                "error",
                redactor.text(message, null).replaceAll("\\s*\\R\\s*", " ").replaceAll("(?<=^.{300}).*", ""));
        if (status.equals("failed")) {
            result.put(
                    "detail",
                    redactor.text(detail.toString(), null)
                            .replaceAll(
                                    "(?m)^\\s+at (org\\.junit|org\\.apache\\.maven|org\\.gradle|java\\.base/jdk\\.internal).*\\R",
                                    "")
                            .replaceAll("(?s)(?<=^.{" + LONGEST_DETAIL + "}).*", ""));
        }
    }

    public synchronized void ended(String className, String method) {
        String id = idOf(className, method);
        JsonObject result = running.remove(id);
        if (result == null) return;
        result.put("seconds", (System.nanoTime() - result.getLong("seconds")) / 1e9);
        if (result.get("peak_bytes") != null) {
            result.put("peak_bytes", Allocation.ofThisThread() - result.getLong("peak_bytes"));
        }
        trails.end("test:" + id, journal);
        covering.flush("test:" + id, journal);
        journal.write("r", "ended", "result", result);
    }

    /** For a test that did not get to run by itself. */
    public void settle(String className, String method, String status, Throwable error) {
        began(className, method);
        note(className, method, status, error);
        ended(className, method);
    }

    void finish() {
        if (!journal.isOpen()) return;
        trails.end("", journal);
        journal.write("r", "finished");
    }

    private boolean collect(String className, String method, boolean runs) {
        String id = idOf(className, method);
        if (collected.containsKey(id) && (collected.get(id) || !runs)) return collected.get(id);
        collected.put(id, runs || isChosen(id));
        Object test = Json.list(id, trails.lineOf(className, method), className, method);
        journal.write(
                "r",
                "collected",
                "tests",
                Json.list(test),
                "chosen",
                collected.get(id) ? Json.list(0) : Json.list(),
                "whole_files",
                settings.getBoolean("whole_files"));
        return collected.get(id);
    }

    /** The core's `impact/sharding.py` decides the same. */
    private boolean isChosen(String id) {
        CRC32 sum = new CRC32();
        sum.update(id.getBytes(UTF_8));
        JsonObject ranks = plan.getObject("ranks");
        boolean isDue = ranks.containsKey(id)
                ? ranks.get(id) != null
                : plan.get("new_in") == null || Json.each(plan, "new_in").contains(id.split("::")[0]);
        int byName = (int) (sum.getValue() % plan.getArray("shard").getInt(1)) + 1;
        int place = plan.getObject("places").getInt(id, byName);
        return isDue && place == plan.getArray("shard").getInt(0);
    }

    private String idOf(String className, String method) {
        return trails.pathOf(className) + "::" + Kind.nameOf(className).replaceAll(".*:", "") + "." + method;
    }
}
