package testcarve.bytecode;

import com.grack.nanojson.JsonObject;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.tree.ClassNode;
import testcarve.values.Json;

/** A source file, as the core has outlined it. Its fields are described in the core's `jvm/sources.py`. */
public final class Source {
    public final String path;
    public final JsonObject outline;

    private Source(JsonObject outline) {
        this.outline = outline;
        path = outline.getString("path");
    }

    public int lines() {
        return outline.getInt("lines");
    }

    public boolean isKotlin() {
        return path.endsWith(".kt");
    }

    public List<JsonObject> functions() {
        return Json.each(outline, "functions");
    }

    /** The simple conditions that start on a line, each as its text and its operator. */
    List<List<String>> conditions(int line) {
        return Json.each(outline.getObject("conditions"), String.valueOf(line));
    }

    /** All of a project's, by their package's folder and their name. An outline is parsed when it is first needed. */
    public static final class Index {
        private final JsonObject texts;
        private final Set<String> packages = new HashSet<>();
        private final Map<String, Source> parsed = new ConcurrentHashMap<>();

        public Index(JsonObject texts) {
            this.texts = texts;
            for (String key : texts.keySet()) packages.add(folder(key));
        }

        public boolean mayHold(String internalName) {
            return internalName != null && packages.contains(folder(internalName));
        }

        /** Null if it is no class of the project's. */
        public Source of(ClassNode node) {
            String key = folder(node.name) + node.sourceFile;
            if (node.sourceFile == null) key = node.name.replaceAll("\\$.*", "") + ".java";
            if (node.name.contains("$$") || !texts.containsKey(key)) return null;
            return parsed.computeIfAbsent(key, own -> new Source(Json.parse(texts.getString(own))));
        }

        private static String folder(String name) {
            return name.substring(0, name.lastIndexOf('/') + 1);
        }
    }
}
