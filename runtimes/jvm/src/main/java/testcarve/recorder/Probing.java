package testcarve.recorder;

import static org.objectweb.asm.Opcodes.ACC_ENUM;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.ATHROW;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.GOTO;
import static org.objectweb.asm.Opcodes.H_INVOKEINTERFACE;
import static org.objectweb.asm.Opcodes.H_INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.ICONST_0;
import static org.objectweb.asm.Opcodes.ICONST_1;
import static org.objectweb.asm.Opcodes.IFEQ;
import static org.objectweb.asm.Opcodes.IFNULL;
import static org.objectweb.asm.Opcodes.ILOAD;
import static org.objectweb.asm.Opcodes.INVOKEINTERFACE;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.ISTORE;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;

import java.util.Arrays;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.VarInsnNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Fork;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Symbol;

/** Puts the recorder's probes into one method. It adds no member and no frame, and moves no line. */
final class Probing {
    /** A generated method matters only where it makes an object or changes one. */
    private static final Pattern ONLY_LOOKS =
            Pattern.compile("(?!build|toBuilder)\\w+\\(\\)[^V].*|(equals|canEqual|valueOf)\\(.*");

    private final Plan plan;
    private final Symbol symbol;
    private final Watched function;
    private final MethodNode method;
    private final InsnList code;
    private final Type[] parameters;
    private final int frame;
    private int free;
    private int[] arguments;

    Probing(Plan plan, Symbol symbol, Watched function) {
        this.plan = plan;
        this.symbol = symbol;
        this.function = function;
        method = symbol.method;
        code = method.instructions;
        parameters = Type.getArgumentTypes(method.desc);
        frame = method.maxLocals;
        free = frame + 1;
    }

    /** A test of `main` would stand in for the tests of all that it calls. */
    static boolean isWorthIt(Plan plan, Symbol symbol) {
        String own = symbol.method.name + symbol.method.desc;
        if (plan.symbols.stream()
                .anyMatch(each -> isMain(each) && each.function.equals(symbol.function) && !each.function.isEmpty())) {
            return false;
        }
        boolean makes = symbol.isStatic() && symbol.method.desc.contains("()L") && !Code.is(plan.node.access, ACC_ENUM);
        return symbol.form != Symbol.Form.DEFAULTS
                && (symbol.form != Symbol.Form.GENERATED
                        || (!symbol.isPrivate
                                && (makes || !ONLY_LOOKS.matcher(own).matches())));
    }

    /** A call of a collaborator that leaves arguments out is made here. */
    void watchLastCall() {
        AbstractInsnNode last = code.getLast();
        while (last != null
                && !(last instanceof MethodInsnNode && method.name.equals(((MethodInsnNode) last).name + "$default"))) {
            last = last.getPrevious();
        }
        if (last != null) watch((MethodInsnNode) last);
    }

    static void noteDefaults(Symbol defaults, Watched function) {
        Type[] types = Type.getArgumentTypes(defaults.method.desc);
        int mask = Code.slots(types, defaults.isStatic() ? 0 : 1)[types.length - 2];
        if (function.parameters.size() > Integer.SIZE) return;
        defaults.method.instructions.insert(Code.of(
                Code.number(function.number), new VarInsnNode(ILOAD, mask), Code.call(Probe.class, "defaults")));
    }

    static void noteResumption(MethodNode invokeSuspend, Watched any) {
        invokeSuspend.instructions.insert(Code.of(
                new VarInsnNode(ALOAD, 0),
                new VarInsnNode(ALOAD, 1),
                Code.number(any.number),
                Code.call(Probe.class, "resumed")));
    }

    void run() {
        AbstractInsnNode[] original = code.toArray();
        AbstractInsnNode delegation = symbol.isConstructor() ? Code.delegation(method) : null;
        InsnList start = Code.of(ACONST_NULL, new VarInsnNode(ASTORE, frame), keepArguments(original));
        function.session.focus.probe(plan.source, method, function.number);
        for (Fork fork : symbol.forks) {
            fork.probe(
                    code,
                    branch -> Code.of(
                            new VarInsnNode(ALOAD, frame),
                            Code.number(function.firstBranch + branch),
                            Code.call(Probe.class, "branch")));
        }
        for (AbstractInsnNode node : symbol.form == Symbol.Form.WRITTEN || symbol.form == Symbol.Form.PART
                ? original
                : new AbstractInsnNode[0]) {
            if (node instanceof MethodInsnNode && node != delegation) {
                watch((MethodInsnNode) node);
            } else if (node instanceof InvokeDynamicInsnNode) {
                watch((InvokeDynamicInsnNode) node);
            }
        }
        if (symbol.form == Symbol.Form.PART) {
            start.add(Code.of(Code.number(function.number), Code.call(Probe.class, "count")));
        } else {
            enclose(original, delegation, start);
        }
        code.insert(start);
    }

    private static boolean isMain(Symbol symbol) {
        return (symbol.method.name + symbol.method.desc).matches("main\\((\\[Ljava/lang/String;)?\\)V");
    }

    /** A late call needs its arguments at its end, so those that the code assigns to are copied. */
    private InsnList keepArguments(AbstractInsnNode[] original) {
        InsnList copying = Code.of();
        arguments = Code.slots(parameters, symbol.isStatic() ? 0 : 1);
        for (int at = 0; at < parameters.length; at++) {
            int slot = arguments[at];
            Predicate<AbstractInsnNode> assigns = node -> node instanceof IincInsnNode
                    ? ((IincInsnNode) node).var == slot
                    : node instanceof VarInsnNode && node.getOpcode() >= ISTORE && ((VarInsnNode) node).var == slot;
            if (Arrays.stream(original).noneMatch(assigns)) continue;
            copying.add(Code.of(
                    new VarInsnNode(parameters[at].getOpcode(ILOAD), slot),
                    new VarInsnNode(parameters[at].getOpcode(ISTORE), free)));
            arguments[at] = free;
            free += parameters[at].getSize();
        }
        return copying;
    }

    private void enclose(AbstractInsnNode[] original, AbstractInsnNode delegation, InsnList start) {
        LabelNode begun = new LabelNode();
        LabelNode end = new LabelNode();
        start.add(
                Code.of(Code.number(function.number), Code.call(Probe.class, "wants"), new JumpInsnNode(IFEQ, begun)));
        start.add(Code.of(
                given(delegation == null), Code.call(Probe.class, "enter"), new VarInsnNode(ASTORE, frame), begun));
        for (AbstractInsnNode node : original) {
            if (Code.isReturn(node)) {
                code.insertBefore(node, ending(Code.boxedCopy(Type.getReturnType(method.desc)), "returned", true));
            }
        }
        code.add(end);
        if (delegation == null) {
            handle(begun, end, true);
            return;
        }
        LabelNode before = new LabelNode();
        LabelNode after = new LabelNode();
        code.insertBefore(
                delegation,
                Code.of(before, new VarInsnNode(ALOAD, frame), ICONST_1, Code.call(Probe.class, "delegating")));
        code.insert(
                delegation,
                Code.of(new VarInsnNode(ALOAD, frame), ICONST_0, Code.call(Probe.class, "delegating"), after));
        handle(begun, before, false);
        handle(after, end, true);
    }

    private void handle(LabelNode from, LabelNode to, boolean isMade) {
        LabelNode handler = new LabelNode();
        code.add(Code.of(handler, ending(Code.of(DUP), "threw", isMade), ATHROW));
        method.tryCatchBlocks.add(new TryCatchBlockNode(from, to, handler, null));
    }

    private InsnList ending(InsnList outcome, String probe, boolean isMade) {
        LabelNode onward = new LabelNode();
        return Code.of(
                new VarInsnNode(ALOAD, frame),
                Code.call(Probe.class, "isDue"),
                new JumpInsnNode(IFEQ, onward),
                outcome,
                new VarInsnNode(ALOAD, frame),
                given(isMade),
                Code.call(Probe.class, probe),
                onward);
    }

    private InsnList given(boolean isMade) {
        Object receiver = isMade && !symbol.isStatic() ? new VarInsnNode(ALOAD, 0) : (Object) ACONST_NULL;
        return Code.of(Code.number(function.number), receiver, Code.array(parameters, arguments));
    }

    /** The receiver stays on the stack, so that the JVM's message about a null one is the same. */
    private void watch(MethodInsnNode call) {
        boolean isOnObject = call.getOpcode() == INVOKEVIRTUAL || call.getOpcode() == INVOKEINTERFACE;
        Site.Reach reach = Site.reachOf(
                isOnObject,
                call.owner,
                call.name,
                call.desc,
                symbol.form == Symbol.Form.DEFAULTS ? "" : plan.node.name);
        if (reach == null) return;
        Type answer = Type.getReturnType(call.desc);
        int next = Code.beside(call, true).getOpcode();
        int site = Probe.register(new Site(
                function,
                reach,
                call.owner,
                call.name,
                call.desc,
                answer.getSize() == 0 || next == POP || next == POP2));
        Type[] types = Type.getArgumentTypes(call.desc);
        int[] slots = Code.slots(types, free + 1);
        LabelNode ready = new LabelNode();
        LabelNode from = new LabelNode();
        InsnList before = Code.of();
        for (int at = types.length - 1; at >= 0; at--) {
            before.add(new VarInsnNode(types[at].getOpcode(ISTORE), slots[at]));
        }
        before.add(Code.of(
                isOnObject ? DUP : ACONST_NULL,
                Code.number(site),
                Code.call(Probe.class, "asking"),
                DUP,
                new VarInsnNode(ASTORE, free),
                new JumpInsnNode(IFNULL, ready)));
        before.add(Code.of(
                new VarInsnNode(ALOAD, free), Code.array(types, slots), Code.call(Probe.class, "asked"), ready));
        for (int at = 0; at < types.length; at++) before.add(new VarInsnNode(types[at].getOpcode(ILOAD), slots[at]));
        code.insertBefore(call, Code.of(before, from));
        LabelNode to = new LabelNode();
        LabelNode handler = new LabelNode();
        LabelNode onward = new LabelNode();
        code.insert(
                call,
                Code.of(
                        to,
                        new VarInsnNode(ALOAD, free),
                        new JumpInsnNode(IFNULL, onward),
                        Code.boxedCopy(answer),
                        new VarInsnNode(ALOAD, free),
                        Code.call(Probe.class, "answered"),
                        new JumpInsnNode(GOTO, onward),
                        handler,
                        DUP,
                        new VarInsnNode(ALOAD, free),
                        Code.call(Probe.class, "refused"),
                        ATHROW,
                        onward));
        method.tryCatchBlocks.add(0, new TryCatchBlockNode(from, to, handler, null));
    }

    /** Such as `repository::save`. */
    private void watch(InvokeDynamicInsnNode making) {
        if (!making.bsm.getName().equals("metafactory") || Type.getArgumentCount(making.desc) != 1) return;
        Handle target = (Handle) making.bsmArgs[1];
        boolean isOnObject = target.getTag() == H_INVOKEVIRTUAL || target.getTag() == H_INVOKEINTERFACE;
        if (!isOnObject
                || Site.reachOf(true, target.getOwner(), target.getName(), target.getDesc(), plan.node.name)
                        != Site.Reach.OBJECT) {
            return;
        }
        boolean isCommand =
                Type.getReturnType(((Type) making.bsmArgs[0]).getDescriptor()).getSize() == 0;
        int site = Probe.register(new Site(
                function, Site.Reach.OBJECT, target.getOwner(), target.getName(), target.getDesc(), isCommand));
        code.insertBefore(making, Code.of(DUP));
        code.insert(
                making,
                Code.of(
                        Code.number(site),
                        Code.call(Probe.class, "bound"),
                        Code.unbox(Type.getReturnType(making.desc))));
    }
}
