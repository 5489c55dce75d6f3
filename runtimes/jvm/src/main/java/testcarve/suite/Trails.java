package testcarve.suite;

import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.PUTSTATIC;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Symbol;
import testcarve.values.Kind;

/**
 * Links each context to what it uses. A probe fires once in a context, and the stack then says who called, and whether
 * the work is kept for later tests: in a class's initializer, a static cache, or a context of Spring's.
 */
public final class Trails {
    static final String SPRING = "fixture:spring";
    private static final int MOST_REARMINGS = 3;
    private static final List<String[]> NODES = new ArrayList<>();
    /** The epoch in which each probe last fired. */
    private static int[] fired = new int[1024];

    private static volatile int epoch = 1;
    private static Trails current;

    private final Map<String, Plan> classes = new ConcurrentHashMap<>();
    /** By `class.method`, the function that it is or is part of, for each of its lines. */
    private final Map<String, TreeMap<Integer, String>> functions = new ConcurrentHashMap<>();

    private final Set<String> keepers = ConcurrentHashMap.newKeySet();
    private final Map<Integer, Integer> rearmings = new HashMap<>();
    private final Map<String, Set<List<String>>> trails = new HashMap<>();
    private final Set<String> tests = new HashSet<>();
    private String between = "suite";

    Trails() {
        current = this;
    }

    public static void hit(int probe) {
        if (fired[probe] != epoch) current.fire(probe);
    }

    /** What runs inside a keeper has to fire again, though it has in this test. */
    public static void keeping(int probe) {
        synchronized (current) {
            if (current.rearmings.merge(probe, 1, Integer::sum) <= MOST_REARMINGS) epoch++;
        }
        hit(probe);
    }

    void probe(Plan plan) {
        String className = plan.node.name.replace('/', '.');
        classes.put(className, plan);
        for (Symbol symbol : plan.symbols) {
            String place = className + "." + symbol.method.name;
            if (keeps(symbol.method)) keepers.add(place);
            for (AbstractInsnNode node : symbol.method.instructions) {
                if (node instanceof LineNumberNode) {
                    functions
                            .computeIfAbsent(place, any -> new TreeMap<>())
                            .put(((LineNumberNode) node).line, symbol.function);
                }
            }
            symbol.method.instructions.insert(Code.of(
                    Code.number(register(plan.source.path, symbol.function)),
                    Code.call(Trails.class, keeps(symbol.method) ? "keeping" : "hit")));
        }
    }

    /** A test in a language that has no outline goes by its class. */
    String pathOf(String className) {
        return classes.containsKey(className) ? classes.get(className).source.path : className;
    }

    int lineOf(String className, String method) {
        String name = Kind.nameOf(className).replaceAll(".*:", "") + "." + method;
        List<JsonObject> all =
                classes.containsKey(className) ? classes.get(className).source.functions() : Collections.emptyList();
        return all.stream()
                .filter(each -> each.get("name").equals(name))
                .mapToInt(each -> each.getInt("first"))
                .findFirst()
                .orElse(0);
    }

    synchronized void enterClass(String path) {
        between = "collect:" + path;
        rearm();
    }

    synchronized void begin(String test, String path) {
        tests.add(test);
        add(test, "context:collect:" + path, "");
        add(test, "module:" + path, "");
        rearm();
    }

    synchronized void end(String test, Journal journal) {
        tests.remove(test);
        trails.forEach(journal::trail);
        trails.clear();
        rearm();
    }

    synchronized void rearm() {
        epoch++;
        rearmings.clear();
    }

    /** For an input. With `onlyByTheProject`, it counts only if the project's code is on the stack. */
    void use(String node, boolean onlyByTheProject) {
        link(null, node, 0, onlyByTheProject);
    }

    private void fire(int probe) {
        String[] nodes;
        synchronized (NODES) {
            fired[probe] = epoch;
            nodes = NODES.get(probe);
        }
        link(nodes[0], nodes[1], 1, false);
    }

    private void link(String module, String node, int skipped, boolean onlyByTheProject) {
        Set<String> contexts = new HashSet<>();
        String user = "";
        int own = 0;
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (frame.getMethodName().equals("loadContextInternal")) contexts.add(SPRING);
            if (!classes.containsKey(frame.getClassName())) continue;
            String place = frame.getClassName() + "." + frame.getMethodName();
            if (keepers.contains(place)) contexts.add("import:" + pathOf(frame.getClassName()));
            Map.Entry<Integer, String> function =
                    functions.containsKey(place) ? functions.get(place).floorEntry(frame.getLineNumber()) : null;
            if (own++ >= skipped
                    && user.isEmpty()
                    && function != null
                    && !("call:" + function.getValue()).equals(node)) {
                user = function.getValue();
            }
        }
        if (onlyByTheProject && own == 0) return;
        synchronized (this) {
            contexts.addAll(tests.isEmpty() ? Collections.singleton(between) : tests);
            for (String context : contexts) {
                if (module != null) add(context, module, "");
                if (node != null) add(context, node, user);
            }
        }
    }

    private void add(String context, String node, String user) {
        trails.computeIfAbsent(context, any -> new HashSet<>()).add(Arrays.asList(node, user));
    }

    /** Whether it stores something in a static field, or in a map that one holds. */
    private static boolean keeps(MethodNode method) {
        boolean hasMap = false;
        for (AbstractInsnNode node : method.instructions) {
            if (node.getOpcode() == PUTSTATIC && !((FieldInsnNode) node).name.startsWith("$")) return true;
            hasMap |= node.getOpcode() == GETSTATIC
                    && ((FieldInsnNode) node).desc.matches(".*(Map|Cache|Lazy|Reference|ThreadLocal);");
            if (hasMap
                    && node instanceof MethodInsnNode
                    && ((MethodInsnNode) node).name.matches("put.*|compute.*|merge|getValue|set|compareAndSet")) {
                return true;
            }
        }
        return method.name.equals("<clinit>");
    }

    private static int register(String path, String function) {
        synchronized (NODES) {
            NODES.add(new String[] {"module:" + path, function.isEmpty() ? null : "call:" + function});
            if (NODES.size() > fired.length) fired = Arrays.copyOf(fired, 2 * fired.length);
            return NODES.size() - 1;
        }
    }
}
