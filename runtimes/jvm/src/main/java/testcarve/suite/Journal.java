package testcarve.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import testcarve.recorder.Trace;
import testcarve.values.Json;

/** What one JVM of a run writes down. The core's `languages/journals.py` reads it while it grows. */
final class Journal {
    private final File folder;
    private final Map<List<String>, Integer> numbers = new HashMap<>();
    private OutputStream stream;

    Journal(File folder) {
        this.folder = folder;
    }

    boolean isOpen() {
        return stream != null;
    }

    synchronized void write(Object... fields) {
        try {
            if (stream == null) {
                stream = new FileOutputStream(new File(folder, Trace.pid() + "-" + System.nanoTime() + ".jsonl"));
            }
            stream.write((Json.write(Json.of(fields)) + "\n").getBytes(UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** A link is written out once, and known by its number from then on. */
    synchronized void trail(String context, Set<List<String>> links) {
        List<Object> fresh = new ArrayList<>();
        for (List<String> link : links) {
            if (numbers.putIfAbsent(link, numbers.size()) == null) fresh.add(link);
        }
        write(
                "r",
                "trail",
                "context",
                context,
                "new",
                fresh,
                "links",
                links.stream().map(numbers::get).collect(Collectors.toList()));
    }
}
