package testcarve.recorder;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import testcarve.values.Json;
import testcarve.values.Kind;

/** Notes how files stood before a call used them. */
final class FileStates {
    private static final Pattern WRITES =
            Pattern.compile("(?i).*(writ|output|append|delete|move|copy|create|mkdir|rename|RandomAccess).*");
    private static final int LARGEST = 20_000;
    private static final int MOST_IN_A_FOLDER = 30;

    private FileStates() {}

    static void note(Site site, Object receiver, Object[] args, Frame frame) {
        boolean isNamedByText = site.name.equals("<init>")
                && !site.owner.endsWith("Scanner")
                && args.length > 0
                && args[0] instanceof String;
        List<Object> places = Json.list(args);
        places.add(isNamedByText ? new File((String) args[0]) : receiver);
        for (Object place : places) {
            boolean isOnDisk = place instanceof Path
                    && Kind.isOfTheJdk(place.getClass())
                    && ((Path) place).getFileSystem() == FileSystems.getDefault();
            if (!isOnDisk && (place == null || place.getClass() != File.class)) continue;
            File file = new File(place.toString()).getAbsoluteFile();
            note(file, WRITES.matcher(site.owner + site.name).matches(), frame);
            if (file.getParentFile() != null && !file.exists()) note(file.getParentFile(), false, frame);
            File[] inside = site.name.matches("list.*|walk.*|find|newDirectoryStream") ? file.listFiles() : null;
            for (int at = 0; inside != null && at < Math.min(inside.length, MOST_IN_A_FOLDER); at++) {
                note(inside[at], false, frame);
            }
        }
    }

    private static void note(File file, boolean writes, Frame frame) {
        Object content = file.isDirectory() ? Json.known("folder") : !file.exists() ? null : content(file, frame);
        frame.addEffect(Json.of(
                "at",
                frame.function.session.tick(),
                "kind",
                "file",
                "target",
                file.getPath(),
                "answer",
                content,
                "writes",
                writes));
    }

    /** A pipe or a device must not be read. */
    private static Object content(File file, Frame frame) {
        if (!file.isFile() || file.length() > LARGEST) return Json.cut(file.isFile() ? "too big" : "no plain file");
        try {
            byte[] bytes = Files.readAllBytes(file.toPath());
            String text = new String(bytes, UTF_8);
            return frame.take(snapshot ->
                    snapshot.take(Arrays.equals(text.getBytes(UTF_8), bytes) ? text : bytes, file.getName(), false));
        } catch (IOException error) {
            return Json.cut("unreadable");
        }
    }
}
