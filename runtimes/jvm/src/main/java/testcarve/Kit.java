package testcarve;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import testcarve.values.Json;

/** Records a command where testcarve is not installed. Its settings lie beside the jar. */
public final class Kit {
    private Kit() {}

    public static void main(String[] args) throws IOException, InterruptedException, java.net.URISyntaxException {
        if (args.length < 4 || !args[0].equals("--out") || !args[2].equals("--")) {
            System.err.println(
                    "usage, in the project's folder: java -cp testcarve-agent.jar testcarve.Kit --out RECORDING -- CMD");
            System.exit(2);
        }
        File jar = new File(
                Kit.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        JsonObject settings = Json.read(new File(jar.getParentFile(), "jvm.json"));
        Path file = Files.createDirectories(Paths.get(args[1]).toAbsolutePath()).resolve("jvm.json");
        String when = (String) settings.remove("when");
        settings.put("root", new File("").getAbsolutePath() + File.separator);
        Files.write(file, Json.write(settings).getBytes(UTF_8));
        ProcessBuilder command = new ProcessBuilder(Arrays.copyOfRange(args, 3, args.length)).inheritIO();
        command.environment()
                .merge(
                        "JAVA_TOOL_OPTIONS",
                        "\"-javaagent:" + jar + "=record:" + file + "\"",
                        (theirs, ours) -> ours + " " + theirs);
        command.environment().put("TESTCARVE_JVM_WHEN", when);
        Process process = command.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
        System.exit(process.waitFor());
    }
}
