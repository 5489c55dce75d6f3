package testcarve.worker;

import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Fork;
import testcarve.bytecode.Pins;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Symbol;

/** Notes the branches and lines that a test reaches, and stops a loop that does not end. */
public final class Meter {
    static final long MOST_TURNS = 2_000_000_000L;

    private static final Pattern CHANCE = Pattern.compile(
            "java/lang/(Strict)?Math\\.random.*|java/\\w+/\\w*Random\\.<init>\\(\\)V|.*/(ThreadLocal|Secure)Random\\..*"
                    + "|kotlin/random/Random\\$Default\\..*|java/util/Collections\\.shuffle.*|kotlin/.*Kt\\.(shuffled?|random\\w*)\\(.*");
    private static final Map<String, Integer> NUMBERS = new HashMap<>();
    private static final List<String> SPOTS = new ArrayList<>();
    private static final Map<String, Supplier<Object>> PINNED = new ConcurrentHashMap<>();
    private static boolean[] hits = new boolean[1024];
    private static long calls;
    private static boolean hasDrawn;
    private static long turns;

    private Meter() {}

    public static void hit(int spot) {
        hits[spot] = true;
        if (--turns < 0) throw new Error("it does not end");
    }

    public static void enter(int spot) {
        calls++;
        hit(spot);
    }

    /** The answer of a static method that a test may have set. */
    public static Object pinned(Object real, String method) {
        return PINNED.containsKey(method) ? PINNED.get(method).get() : real;
    }

    public static void draw() {
        hasDrawn = true;
    }

    /** Whether the project's code has used a source of chance that has no seed. */
    static boolean hasDrawn() {
        return hasDrawn;
    }

    private static boolean isByChance(AbstractInsnNode node) {
        MethodInsnNode call = node instanceof MethodInsnNode ? (MethodInsnNode) node : null;
        return call != null
                && CHANCE.matcher(call.owner + "." + call.name + call.desc).matches();
    }

    static void pin(String method, Supplier<Object> answer) {
        PINNED.put(method, answer);
    }

    static String lineSpot(Symbol symbol, int line) {
        return symbol.id + "@L" + line;
    }

    static void probe(Plan plan) {
        for (Symbol symbol : plan.symbols) {
            InsnList code = symbol.method.instructions;
            boolean isWritten = symbol.form == Symbol.Form.WRITTEN || symbol.form == Symbol.Form.PART;
            for (AbstractInsnNode node : code.toArray()) {
                int line = node instanceof LineNumberNode ? ((LineNumberNode) node).line : 0;
                if (isWritten && line > 0 && line <= plan.source.lines()) {
                    code.insert(node, probe(lineSpot(symbol, line), "hit"));
                }
                if (node.getOpcode() == GETSTATIC
                        && ((FieldInsnNode) node).name.equals("out")
                        && ((FieldInsnNode) node).owner.equals("java/lang/System")) {
                    code.insert(node, Code.call(Console.class, "out"));
                }
                if (isByChance(node)) code.insertBefore(node, Code.call(Meter.class, "draw"));
                MethodInsnNode call = node.getOpcode() == INVOKESTATIC ? (MethodInsnNode) node : null;
                if (call != null && Pins.isPinned(call.owner, call.name, call.desc)) {
                    code.insert(
                            node,
                            Code.of(
                                    new LdcInsnNode(call.owner + "." + call.name),
                                    Code.call(Meter.class, "pinned"),
                                    Code.unbox(Type.getReturnType(call.desc))));
                }
            }
            for (Fork fork : symbol.forks) fork.probe(code, branch -> probe(symbol.id + "@" + branch, "hit"));
            if (isWritten || symbol.form == Symbol.Form.GENERATED) code.insert(probe(symbol.id + "@0", "enter"));
        }
    }

    static void reset(long mostTurns) {
        take();
        PINNED.clear();
        calls = 0;
        hasDrawn = false;
        turns = mostTurns;
    }

    static boolean isSpent() {
        return turns < 0;
    }

    static long calls() {
        return calls;
    }

    /** Those reached since it was last asked. */
    static synchronized List<String> take() {
        List<String> reached = new ArrayList<>();
        for (int spot = 0; spot < SPOTS.size(); spot++) {
            if (hits[spot]) reached.add(SPOTS.get(spot));
        }
        Arrays.fill(hits, false);
        return reached;
    }

    private static synchronized InsnList probe(String spot, String method) {
        if (NUMBERS.putIfAbsent(spot, SPOTS.size()) == null) SPOTS.add(spot);
        if (SPOTS.size() > hits.length) hits = Arrays.copyOf(hits, 2 * hits.length);
        return Code.of(Code.number(NUMBERS.get(spot)), Code.call(Meter.class, method));
    }
}
