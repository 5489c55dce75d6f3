package testcarve.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.CoverageBuilder;
import org.jacoco.core.analysis.ILine;
import org.jacoco.core.analysis.ISourceNode;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.data.ExecutionDataStore;
import org.jacoco.core.instr.Instrumenter;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.LdcInsnNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Source;
import testcarve.values.Json;

/**
 * Coverage, by JaCoCo. A context keeps JaCoCo's probes, as only those can be joined into exact figures for the suite.
 * Each is an arc between two numbers that are no lines: one for its class, and one for itself.
 */
public final class Covering {
    private static final int NO_LINE = -1_000_000;
    private static final Map<String, ExecutionData> DATA = new ConcurrentHashMap<>();

    private final Map<String, byte[]> originals = new ConcurrentHashMap<>();
    private final Map<String, String> paths = new ConcurrentHashMap<>();
    private final Map<String, List<Object>> arcs = new HashMap<>();

    public static boolean[] probes(long id, String name, int count) {
        return DATA.computeIfAbsent(name, any -> new ExecutionData(id, name, count))
                .getProbes();
    }

    /** Its input is JSON: the `classes` folders, the `sources`, and the `arcs` of each path. It prints the lines of each. */
    public static void main(String[] args) throws IOException {
        JsonObject request = Json.read(new File(args[0]));
        Source.Index sources = new Source.Index(request.getObject("sources"));
        Map<String, List<Object>> lines = new TreeMap<>();
        for (String folder : Json.<String>each(request, "classes")) {
            try (Stream<Path> all = Files.walk(Paths.get(folder))) {
                for (Path file :
                        all.filter(each -> each.toString().endsWith(".class")).collect(Collectors.toList())) {
                    byte[] bytes = Files.readAllBytes(file);
                    ClassNode node = Code.read(bytes);
                    Source source = sources.of(node);
                    if (source == null || !request.getObject("arcs").containsKey(source.path)) continue;
                    BitSet taken = new BitSet();
                    for (List<Integer> arc : Json.<List<Integer>>each(request.getObject("arcs"), source.path)) {
                        if (arc.get(0) == numberOf(node.name)) taken.set(NO_LINE - arc.get(1));
                    }
                    lines.computeIfAbsent(source.path, any -> new ArrayList<>())
                            .addAll(linesOf(bytes, node.name, taken));
                }
            }
        }
        System.out.write(Json.write(lines).getBytes(UTF_8));
        System.out.flush();
    }

    byte[] instrumented(byte[] bytes, String name, String path) throws IOException {
        originals.put(name, bytes);
        paths.put(name, path);
        return instrument(bytes, name, count -> {});
    }

    /** Writes down what has been run since the last time. */
    void flush(String context, Journal journal) {
        Map<String, List<Object>> byPath = new HashMap<>();
        DATA.forEach((name, data) -> {
            BitSet taken = new BitSet();
            for (int at = 0; at < data.getProbes().length; at++) taken.set(at, data.getProbes()[at]);
            data.reset();
            if (!taken.isEmpty()) {
                byPath.computeIfAbsent(paths.get(name), any -> new ArrayList<>())
                        .addAll(arcs.computeIfAbsent(name + taken, any -> arcsOf(name, taken)));
            }
        });
        if (!byPath.isEmpty()) journal.write("r", "covered", "context", context, "arcs", byPath);
    }

    private List<Object> arcsOf(String name, BitSet taken) {
        List<Object> found = new ArrayList<>();
        taken.stream().forEach(probe -> found.add(Json.list(numberOf(name), NO_LINE - probe)));
        for (int[] line : linesOf(originals.get(name), name, taken)) {
            if (line[1] > 0) found.add(Json.list(-1, line[0]));
            for (int branch = 1; branch <= line[2]; branch++) found.add(Json.list(line[0], -branch));
        }
        return found;
    }

    /** Each is a number, its covered instructions, and its covered and its missed branches. */
    private static List<int[]> linesOf(byte[] bytes, String name, BitSet taken) {
        CoverageBuilder builder = new CoverageBuilder();
        ExecutionDataStore store = new ExecutionDataStore();
        try {
            instrument(bytes, name, data -> {
                taken.stream()
                        .filter(probe -> probe < data.getProbes().length)
                        .forEach(probe -> data.getProbes()[probe] = true);
                store.put(data);
            });
            new Analyzer(store, builder).analyzeClass(bytes, name);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        List<int[]> lines = new ArrayList<>();
        for (ISourceNode node : builder.getClasses()) {
            for (int number = Math.max(node.getFirstLine(), 1); number <= node.getLastLine(); number++) {
                ILine line = node.getLine(number);
                if (line.getInstructionCounter().getTotalCount() == 0) continue;
                lines.add(new int[] {
                    number,
                    line.getInstructionCounter().getCoveredCount(),
                    line.getBranchCounter().getCoveredCount(),
                    line.getBranchCounter().getMissedCount()
                });
            }
        }
        return lines;
    }

    /** `hears` gets blank data of the class's size. */
    private static byte[] instrument(byte[] bytes, String name, Consumer<ExecutionData> hears) throws IOException {
        return new Instrumenter((id, className, count, method) -> {
                    hears.accept(new ExecutionData(id, className, count));
                    Code.of(
                                    new LdcInsnNode(id),
                                    new LdcInsnNode(className),
                                    Code.number(count),
                                    Code.call(Covering.class, "probes"))
                            .accept(method);
                    return 4;
                })
                .instrument(bytes, name);
    }

    private static int numberOf(String className) {
        return NO_LINE - Math.floorMod(className.hashCode(), 1_000_000_000);
    }
}
