package testcarve.joining;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.LongValue;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.Value;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import testcarve.Agent;
import testcarve.values.Json;

/**
 * Records a JVM over JDWP. It sends the agent there, copies the trace back as it grows, and leaves when its own input
 * closes. Its arguments are the host, the port, the jar, and the settings in the recording's folder. The first line of
 * its input is the condition of `--when`.
 */
public final class Visiting {
    private static final long PAUSE_MILLISECONDS = 1000;
    private static final int LOOKS_TO_LEAVE = 15;
    private static final Pattern FETCHED = Pattern.compile("\\d{1,10}-[0-9a-f]{6}(\\.counts)?\\.jsonl|failures\\.txt");
    private static final String FILE = "java.io.File";

    private final Debuggee debuggee;
    private final Path settings;
    private final long mostBytes;
    private String folder;

    private Visiting(Debuggee debuggee, Path settings) throws IOException {
        this.debuggee = debuggee;
        this.settings = settings;
        mostBytes = 2 * Json.read(settings.toFile()).getLong("max_bytes") + (1 << 20);
    }

    public static void main(String[] args) {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (Debuggee debuggee = new Debuggee(args[0], args[1])) {
            Visiting visit = new Visiting(debuggee, Path.of(args[3]));
            visit.begin(Path.of(args[2]), input.readLine());
            System.out.println("joined");
            CompletableFuture<Long> closed =
                    CompletableFuture.supplyAsync(() -> input.lines().count());
            while (closed.copy()
                            .completeOnTimeout(-1L, PAUSE_MILLISECONDS, TimeUnit.MILLISECONDS)
                            .get()
                    < 0) {
                visit.look();
            }
            visit.end();
        } catch (VMDisconnectedException gone) {
            System.err.println("the JVM has closed the connection");
            System.exit(1);
        } catch (Exception error) {
            System.err.println(error.getMessage() == null ? error : error.getMessage());
            System.exit(1);
        }
    }

    private void begin(Path jar, String when) throws Exception {
        debuggee.hold();
        Value made = debuggee.call(
                "java.nio.file.Files",
                "createTempDirectory(Ljava/lang/String;",
                "testcarve-",
                debuggee.array("java.nio.file.attribute.FileAttribute"));
        folder = Debuggee.text(debuggee.call(made, "toString("));
        String agent = send(jar);
        String option = "join:" + send(settings) + "\n" + when;
        if (debuggee.hasModules()) {
            debuggee.call("java.lang.System", "setProperty(", Agent.OPTION, option);
            debuggee.call("sun.instrument.InstrumentationImpl", "loadAgent(", agent);
        } else {
            Value url = debuggee.call(debuggee.call(file(jar.getFileName().toString()), "toURI("), "toURL(");
            Value loader = debuggee.call(
                    "java.net.URLClassLoader", "<init>([Ljava/net/URL;)", debuggee.array("java.net.URL", url));
            // The debugger checks each argument against the classes that this loader has been asked for.
            debuggee.call("java.lang.Class", "forName(Ljava/lang/String;Z", "java.lang.String", true, loader);
            Value type = debuggee.call(
                    "java.lang.Class", "forName(Ljava/lang/String;Z", Agent.class.getName(), true, loader);
            debuggee.call(((ClassObjectReference) type).reflectedType(), "attachToSelf(", agent, option);
        }
        debuggee.release();
    }

    private void look() throws Exception {
        debuggee.hold();
        debuggee.call(file(settings.getFileName().toString()), "setLastModified(", System.currentTimeMillis());
        for (String name : names()) fetch(name, !name.matches(".*[0-9a-f]\\.jsonl"));
        debuggee.release();
    }

    /** The agent may have rewritten earlier lines, so everything is fetched anew. */
    private void end() throws Exception {
        debuggee.hold();
        debuggee.call(file(settings.getFileName().toString()), "delete(");
        for (int look = 0;
                look < LOOKS_TO_LEAVE && names().stream().noneMatch(name -> name.endsWith(".left"));
                look++) {
            Thread.sleep(PAUSE_MILLISECONDS / 3);
        }
        for (String name : names()) {
            fetch(name, true);
            if (!name.endsWith(".jar")) debuggee.call(file(name), "delete(");
        }
        // The JVM goes on reading classes from the jar.
        for (String name : List.of("", "testcarve-agent.jar")) debuggee.call(file(name), "deleteOnExit(");
        debuggee.release();
    }

    private String send(Path local) throws Exception {
        Value file = file(local.getFileName().toString());
        Value bytes = debuggee.call(
                debuggee.call("java.util.Base64", "getDecoder("),
                "decode(Ljava/lang/String;)",
                Base64.getEncoder().encodeToString(Files.readAllBytes(local)));
        Value stream = debuggee.call("java.io.FileOutputStream", "<init>(Ljava/io/File;)", file);
        debuggee.call(stream, "write([B)", bytes);
        debuggee.call(stream, "close(");
        return Debuggee.text(debuggee.call(file, "getPath("));
    }

    /** A name from there becomes one here only if it has the recorder's form. */
    private void fetch(String name, boolean isWhole) throws Exception {
        if (!FETCHED.matcher(name).matches()) return;
        Path local = settings.resolveSibling(name);
        long had = isWhole || !Files.exists(local) ? 0 : Files.size(local);
        Value remote =
                debuggee.call("java.io.RandomAccessFile", "<init>(Ljava/io/File;Ljava/lang/String;)", file(name), "r");
        int length = (int) (Math.min(((LongValue) debuggee.call(remote, "length(")).value(), mostBytes) - had);
        if (length > 0) {
            Value bytes = debuggee.call(debuggee.call("java.nio.ByteBuffer", "allocate(", length), "array()[B");
            debuggee.call(remote, "seek(", had);
            debuggee.call(remote, "readFully([B)", bytes);
            byte[] part = Base64.getDecoder()
                    .decode(Debuggee.text(
                            debuggee.call(debuggee.call("java.util.Base64", "getEncoder("), "encodeToString(", bytes)));
            Path target = had > 0 ? local : Files.createTempFile(local.getParent(), "", ".part");
            Files.write(target, part, StandardOpenOption.APPEND);
            if (had == 0) Files.move(target, local, StandardCopyOption.ATOMIC_MOVE);
        }
        debuggee.call(remote, "close(");
    }

    private List<String> names() throws Exception {
        return ((ArrayReference) debuggee.call(file(""), "list()"))
                .getValues().stream().map(Debuggee::text).collect(Collectors.toList());
    }

    private Value file(String name) throws Exception {
        return debuggee.call(FILE, "<init>(Ljava/lang/String;Ljava/lang/String;)", folder, name);
    }
}
