package testcarve.bytecode;

import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.GOTO;
import static org.objectweb.asm.Opcodes.IFEQ;
import static org.objectweb.asm.Opcodes.IFNE;
import static org.objectweb.asm.Opcodes.IFNULL;
import static org.objectweb.asm.Opcodes.IF_ACMPEQ;
import static org.objectweb.asm.Opcodes.IF_ACMPNE;
import static org.objectweb.asm.Opcodes.JSR;
import static org.objectweb.asm.Opcodes.TABLESWITCH;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.LookupSwitchInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TableSwitchInsnNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import testcarve.values.Json;

/**
 * A place where a method may go several ways. JaCoCo inverts jumps, so outcomes are told by the relation that holds,
 * and never by whether the jump is taken.
 */
public final class Fork {
    /** In the order of their opcodes. Each even one is the opposite of the next. */
    private static final List<String> RELATIONS = Arrays.asList("==", "!=", "<", ">=", ">", "<=");

    public final AbstractInsnNode node;
    public final int line;
    /** The number of its first outcome among the method's branches. */
    private int first;

    private boolean jumpsIfTrue;

    private Fork(AbstractInsnNode node, int line) {
        this.node = node;
        this.line = line;
    }

    /** Also adds their outcomes to `branches`. */
    static List<Fork> of(MethodNode method, Source source, List<Object> branches) {
        Map<LabelNode, String> handlers = new HashMap<>();
        for (TryCatchBlockNode block : method.tryCatchBlocks) {
            if (block.type != null) handlers.putIfAbsent(block.handler, block.type.replaceAll(".*[/$]", ""));
        }
        List<Fork> forks = new ArrayList<>();
        boolean resumes = false;
        int line = 0;
        for (AbstractInsnNode node : method.instructions) {
            if (node instanceof LineNumberNode) line = ((LineNumberNode) node).line;
            if (node instanceof MethodInsnNode
                    && ((MethodInsnNode) node).name.equals("getCOROUTINE_SUSPENDED")
                    && Code.beside(node, true).getOpcode() == ASTORE) {
                forks.clear(); // what comes before finds the state of a coroutine, and the next switch resumes it
                resumes = true;
            } else if (resumes && node.getOpcode() == TABLESWITCH) {
                resumes = false;
            } else if (line <= source.lines()
                    && (handlers.containsKey(node) || targets(node).size() > 1 || isCondition(node))) {
                forks.add(new Fork(node, line)); // a later line is of an inline function of another file
            }
        }
        Map<Integer, List<Fork>> jumps =
                forks.stream().filter(fork -> isCondition(fork.node)).collect(Collectors.groupingBy(fork -> fork.line));
        for (Fork fork : forks) {
            fork.first = branches.size();
            if (handlers.containsKey(fork.node)) branches.add(Json.list(fork.line, "caught", handlers.get(fork.node)));
            targets(fork.node).forEach(target -> branches.add(Json.list(fork.line, "case", "")));
            if (isCondition(fork.node)) fork.describe(jumps.get(fork.line), source.conditions(fork.line), branches);
        }
        return forks;
    }

    public static boolean isCondition(AbstractInsnNode node) {
        if (!(node instanceof JumpInsnNode) || node.getOpcode() == GOTO || node.getOpcode() == JSR) return false;
        boolean asksIfSuspended = node.getOpcode() >= IF_ACMPEQ
                && node.getOpcode() <= IF_ACMPNE
                && Code.beside(Code.beside(node, false), false).getOpcode() == DUP;
        return !asksIfSuspended;
    }

    /** The opcode of the jump that goes the other way. */
    public static int opposite(int opcode) {
        return opcode >= IFNULL ? opcode ^ 1 : ((opcode - IFEQ) ^ 1) + IFEQ;
    }

    /** Puts in the code that `probe` gives for the number of each outcome. */
    public void probe(InsnList code, IntFunction<InsnList> probe) {
        if (node instanceof LabelNode) {
            code.insert(node, probe.apply(first));
        } else if (node instanceof JumpInsnNode) {
            JumpInsnNode jump = (JumpInsnNode) node;
            LabelNode onward = new LabelNode();
            code.insert(
                    node,
                    Code.of(
                            probe.apply(first + (jumpsIfTrue ? 0 : 1)),
                            new JumpInsnNode(GOTO, jump.label),
                            onward,
                            probe.apply(first + (jumpsIfTrue ? 1 : 0))));
            jump.setOpcode(opposite(jump.getOpcode()));
            jump.label = onward;
        } else {
            Map<LabelNode, LabelNode> detours = new HashMap<>();
            for (LabelNode target : targets(node)) {
                detours.put(target, new LabelNode());
                code.insert(
                        node,
                        Code.of(
                                detours.get(target),
                                probe.apply(first + detours.size() - 1),
                                new JumpInsnNode(GOTO, target)));
            }
            if (node instanceof TableSwitchInsnNode) {
                ((TableSwitchInsnNode) node).labels.replaceAll(detours::get);
                ((TableSwitchInsnNode) node).dflt = detours.get(((TableSwitchInsnNode) node).dflt);
            } else {
                ((LookupSwitchInsnNode) node).labels.replaceAll(detours::get);
                ((LookupSwitchInsnNode) node).dflt = detours.get(((LookupSwitchInsnNode) node).dflt);
            }
        }
    }

    /** It has a text only where its line has as many conditions as jumps. */
    private void describe(List<Fork> onLine, List<List<String>> conditions, List<Object> branches) {
        int opcode = node.getOpcode();
        int relation = opcode >= IFNULL ? opcode - IFNULL : (opcode - IFEQ) % RELATIONS.size();
        List<String> condition =
                onLine.size() == conditions.size() ? conditions.get(onLine.indexOf(this)) : Arrays.asList("", "");
        AbstractInsnNode before = Code.beside(node, false);
        boolean isOfTruth =
                opcode <= IFNE && before instanceof MethodInsnNode && ((MethodInsnNode) before).desc.endsWith(")Z");
        int wanted = RELATIONS.indexOf(condition.get(1));
        if (wanted < 0 || isOfTruth) wanted = wanted == 1 ? 0 : 1;
        boolean fits = wanted / 2 == relation / 2;
        jumpsIfTrue = fits ? wanted == relation : relation % 2 == 0;
        for (String outcome : new String[] {"true", "false"}) {
            branches.add(Json.list(line, outcome, fits ? condition.get(0) : ""));
        }
    }

    private static Set<LabelNode> targets(AbstractInsnNode node) {
        Set<LabelNode> targets = new LinkedHashSet<>();
        if (node instanceof TableSwitchInsnNode) {
            targets.addAll(((TableSwitchInsnNode) node).labels);
            targets.add(((TableSwitchInsnNode) node).dflt);
        } else if (node instanceof LookupSwitchInsnNode) {
            targets.addAll(((LookupSwitchInsnNode) node).labels);
            targets.add(((LookupSwitchInsnNode) node).dflt);
        }
        return targets;
    }
}
