package testcarve.recorder;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import testcarve.secrets.Redactor;
import testcarve.values.Json;

/** The files of one process in a recording. Each line is written at once, so a killed program keeps what it had. */
public final class Trace {
    private final File file;
    private final File counts;
    private final Redactor redactor;
    private final long mostBytes;
    private OutputStream stream;
    private long bytes;
    private JsonObject savedCounts;

    Trace(File folder, Redactor redactor, long mostBytes) throws IOException {
        String name = pid() + "-" + String.format("%06x", System.nanoTime() & 0xffffff);
        file = new File(folder, name + ".jsonl");
        counts = new File(folder, name + ".counts.jsonl");
        this.redactor = redactor;
        this.mostBytes = mostBytes;
        stream = create(file);
    }

    public static String pid() {
        try {
            Class<?> handle = Class.forName("java.lang.ProcessHandle");
            return handle.getMethod("pid")
                    .invoke(handle.getMethod("current").invoke(null))
                    .toString();
        } catch (ReflectiveOperationException java8) {
            return ManagementFactory.getRuntimeMXBean().getName().replaceAll("@.*", "");
        }
    }

    public static void noteFailure(File folder, String text) {
        try (OutputStream failures = new FileOutputStream(new File(folder, "failures.txt"), true)) {
            failures.write((text + "\n").getBytes(UTF_8));
        } catch (IOException unwritable) {
            return; // the program must not notice
        }
    }

    synchronized void write(JsonObject record) {
        if (stream == null) return;
        byte[] line = (Json.write(scrubbed(record)) + "\n").getBytes(UTF_8);
        try {
            stream.write(line);
            bytes += line.length;
        } catch (IOException error) {
            close();
            noteFailure(file.getParentFile(), "the trace could not be written to its end: " + error.getMessage());
        }
    }

    void notice(String text) {
        write(Json.of("r", "notice", "text", text));
    }

    boolean isFull() {
        return bytes > mostBytes;
    }

    /** Also takes a secret that has only now become known out of the earlier lines. */
    synchronized void save(JsonObject latestCounts) throws IOException {
        if (stream == null) return;
        if (!latestCounts.equals(savedCounts)) replace(counts, Json.write(latestCounts) + "\n");
        savedCounts = latestCounts;
        if (!redactor.takeNews()) return;
        String before = new String(Files.readAllBytes(file.toPath()), UTF_8);
        StringBuilder after = new StringBuilder();
        for (String line : before.split("\n")) {
            after.append(redactor.scrub(line).equals(line) ? line : Json.write(scrubbed(Json.parse(line))))
                    .append('\n');
        }
        if (before.contentEquals(after)) return;
        stream.close();
        replace(file, after.toString());
        stream = new FileOutputStream(file, true);
    }

    synchronized void close() {
        try (OutputStream closing = stream) {
            stream = null;
            if (closing != null) closing.flush();
        } catch (IOException error) {
            noteFailure(file.getParentFile(), "the trace could not be closed: " + error.getMessage());
        }
    }

    /** Only values are scrubbed: a password may be spelt like one of the project's names. */
    private JsonObject scrubbed(JsonObject record) {
        for (String key : new String[] {
            "receiver", "receiver_after", "args", "args_after", "result", "raised", "effects", "argv", "label"
        }) {
            if (record.containsKey(key) && scrub(record, key) && record.get("r").equals("call")) {
                record.put("redacted", true);
            }
        }
        return record;
    }

    @SuppressWarnings("unchecked")
    private boolean scrub(Object holder, Object key) {
        Object value = holder instanceof Map ? ((Map<?, ?>) holder).get(key) : ((List<?>) holder).get((Integer) key);
        boolean hasStandIn = false;
        if (value instanceof String) {
            String clean = redactor.scrub((String) value);
            if (holder instanceof Map) {
                ((Map<Object, Object>) holder).put(key, clean);
            } else {
                ((List<Object>) holder).set((Integer) key, clean);
            }
            return redactor.holdsStandIn(clean);
        } else if (value instanceof Map) {
            for (String name :
                    new String[] {"args", "named", "fields", "items", "entries", "latin1", "answer", "raised", "target"
                    }) {
                if (((Map<?, ?>) value).containsKey(name)) hasStandIn |= scrub(value, name);
            }
        } else if (value instanceof List) {
            for (int at = 0; at < ((List<?>) value).size(); at++) hasStandIn |= scrub(value, at);
        }
        return hasStandIn;
    }

    private static OutputStream create(File target) throws IOException {
        OutputStream created = new FileOutputStream(target);
        if (target.setReadable(false, false)) target.setReadable(true, true);
        return created;
    }

    private static void replace(File target, String text) throws IOException {
        File draft = new File(target.getPath() + ".new");
        try (OutputStream out = create(draft)) {
            out.write(text.getBytes(UTF_8));
        }
        Files.move(draft.toPath(), target.toPath(), StandardCopyOption.ATOMIC_MOVE);
    }
}
