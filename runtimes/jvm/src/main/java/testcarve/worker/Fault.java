package testcarve.worker;

import static org.objectweb.asm.Opcodes.ACC_ENUM;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ANEWARRAY;
import static org.objectweb.asm.Opcodes.ARETURN;
import static org.objectweb.asm.Opcodes.ATHROW;
import static org.objectweb.asm.Opcodes.DNEG;
import static org.objectweb.asm.Opcodes.DREM;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.IADD;
import static org.objectweb.asm.Opcodes.IAND;
import static org.objectweb.asm.Opcodes.ICONST_1;
import static org.objectweb.asm.Opcodes.IFLT;
import static org.objectweb.asm.Opcodes.IF_ACMPNE;
import static org.objectweb.asm.Opcodes.IF_ICMPLT;
import static org.objectweb.asm.Opcodes.IINC;
import static org.objectweb.asm.Opcodes.INEG;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.IRETURN;
import static org.objectweb.asm.Opcodes.ISHL;
import static org.objectweb.asm.Opcodes.ISTORE;
import static org.objectweb.asm.Opcodes.IXOR;
import static org.objectweb.asm.Opcodes.LXOR;
import static org.objectweb.asm.Opcodes.NOP;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;
import static org.objectweb.asm.Opcodes.PUTFIELD;
import static org.objectweb.asm.Opcodes.PUTSTATIC;
import static org.objectweb.asm.Opcodes.RETURN;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Fork;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Symbol;
import testcarve.values.Json;

/** A small break of one method's bytecode. */
final class Fault {
    private static final Pattern LOGGING = Pattern.compile(".*/(Logger|Log|KLogger)");
    /** What a compiler adds: checks for null, and the state of a coroutine. */
    private static final Pattern MACHINERY = Pattern.compile(
            "kotlin/(jvm/internal/Intrinsics\\.check|ResultKt|coroutines).*|.*\\.(label|[A-Z]\\$\\d+|this\\$\\d|Companion|INSTANCE)");

    private static final String[] OPERATORS = {"+", "-", "*", "/", "%"};
    private static final int[] OTHER_OPERATOR = {1, 0, 3, 2, 2};
    private static final List<String> TWINS = Arrays.asList(
            "add",
            "subtract",
            "plus",
            "minus",
            "min",
            "max",
            "isBefore",
            "isAfter",
            "startsWith",
            "endsWith",
            "toUpperCase",
            "toLowerCase",
            "plusDays",
            "minusDays",
            "anyMatch",
            "allMatch",
            "floor",
            "ceil",
            "indexOf",
            "lastIndexOf",
            "coerceAtLeast",
            "coerceAtMost");

    private final Plan plan;
    private final Symbol symbol;
    private final int line;
    private final String description;
    private final Runnable seeding;
    private final boolean hidesErrors;

    private Fault(Finder finder, String description, Runnable seeding) {
        plan = finder.plan;
        symbol = finder.symbol;
        line = finder.line;
        hidesErrors = finder.node.getOpcode() == ATHROW;
        this.description = description;
        this.seeding = seeding;
    }

    /** Always in the same order. */
    static List<Fault> in(Plan plan) {
        List<Fault> faults = new ArrayList<>();
        for (Symbol symbol : plan.symbols) {
            if (symbol.form != Symbol.Form.GENERATED || symbol.isConstructor()) {
                new Finder(plan, symbol, faults).search();
            }
        }
        return faults;
    }

    void seed() {
        seeding.run();
    }

    JsonObject record(int index) {
        boolean isWritten = symbol.form == Symbol.Form.WRITTEN || symbol.form == Symbol.Form.PART;
        boolean atImport = symbol.form == Symbol.Form.INITIALIZER
                || (symbol.form == Symbol.Form.DEFAULTS && symbol.function.isEmpty());
        String spot = isWritten ? Meter.lineSpot(symbol, line) : atImport ? "" : symbol.id + "@0";
        return Json.of(
                "path",
                plan.source.path,
                "index",
                index,
                "line",
                line,
                "description",
                description,
                "symbol",
                isWritten ? symbol.id : symbol.function,
                "spot",
                spot,
                "at_import",
                atImport,
                "hides_errors",
                hidesErrors);
    }

    private static final class Finder {
        private final Plan plan;
        private final Symbol symbol;
        private final List<Fault> faults;
        private final InsnList code;
        private AbstractInsnNode node;
        private int line;

        Finder(Plan plan, Symbol symbol, List<Fault> faults) {
            this.plan = plan;
            this.symbol = symbol;
            this.faults = faults;
            code = symbol.method.instructions;
        }

        void search() {
            int first = faults.size();
            Set<Integer> logging = new HashSet<>();
            Set<AbstractInsnNode> forks =
                    symbol.forks.stream().map(fork -> fork.node).collect(Collectors.toSet());
            boolean isWritten = symbol.form == Symbol.Form.WRITTEN || symbol.form == Symbol.Form.PART;
            for (AbstractInsnNode each : code) {
                node = each;
                if (each instanceof LineNumberNode) line = ((LineNumberNode) each).line;
                if (each instanceof MethodInsnNode
                        && LOGGING.matcher(((MethodInsnNode) each).owner).matches()) {
                    logging.add(line);
                }
                if (line == 0
                        || line > plan.source.lines()
                        || isMachinery(each)
                        || isMachinery(Code.beside(each, true))) {
                    continue;
                }
                constant(each);
                if (!isWritten) continue;
                if (forks.contains(each) && each instanceof JumpInsnNode) {
                    condition((JumpInsnNode) each);
                } else if (each instanceof MethodInsnNode) {
                    call((MethodInsnNode) each);
                } else {
                    statement(each);
                }
            }
            faults.subList(first, faults.size()).removeIf(fault -> logging.contains(fault.line));
        }

        private boolean isMachinery(AbstractInsnNode each) {
            if (each instanceof MethodInsnNode) {
                return MACHINERY
                        .matcher(((MethodInsnNode) each).owner + "." + ((MethodInsnNode) each).name)
                        .matches();
            }
            return each instanceof FieldInsnNode
                    && each.getOpcode() == PUTFIELD
                    && MACHINERY.matcher("." + ((FieldInsnNode) each).name).matches();
        }

        private void add(String description, Runnable seeding) {
            faults.add(new Fault(this, description, seeding));
        }

        private void replace(String description, Object... instead) {
            AbstractInsnNode old = node;
            add(description, () -> {
                code.insertBefore(old, Code.of(instead));
                code.remove(old);
            });
        }

        private void condition(JumpInsnNode jump) {
            int opcode = jump.getOpcode();
            add("a condition is negated", () -> jump.setOpcode(Fork.opposite(opcode)));
            int ordering = opcode >= IF_ICMPLT ? IF_ICMPLT : IFLT;
            if (opcode >= ordering && opcode <= ordering + 3) {
                add("a comparison's boundary is moved", () -> jump.setOpcode(ordering + 3 - (opcode - ordering)));
            }
        }

        private void constant(AbstractInsnNode each) {
            Object value = Describer.constantOf(each);
            AbstractInsnNode next = Code.beside(each, true);
            boolean isShape = next.getOpcode() == ANEWARRAY
                    || next.getOpcode() == Opcodes.NEWARRAY
                    || (Code.beside(each, false).getOpcode() == DUP && value instanceof Integer)
                    || (Code.is(plan.node.access, ACC_ENUM) && symbol.form == Symbol.Form.INITIALIZER)
                    || isMarker(next)
                    || next.getOpcode() == IAND && symbol.form != Symbol.Form.WRITTEN;
            if (each instanceof InvokeDynamicInsnNode
                    && ((InvokeDynamicInsnNode) each).name.equals("makeConcatWithConstants")) {
                Object[] recipe = ((InvokeDynamicInsnNode) each).bsmArgs;
                add("a text gains a letter", () -> recipe[0] = recipe[0] + "X");
            }
            if (value == null || isShape) return;
            if (value instanceof Integer) {
                replace(value + " becomes " + next((Integer) value), Code.number(next((Integer) value)));
            } else if (value instanceof Long) {
                replace(value + " becomes " + ((Long) value + 1), new LdcInsnNode((Long) value + 1));
            } else if (value instanceof Double) {
                replace(value + " grows by one", new LdcInsnNode((Double) value + 1));
            } else if (value instanceof Float) {
                replace(value + " grows by one", new LdcInsnNode((Float) value + 1));
            } else if (value instanceof String && ((String) value).matches("\\d+(\\.\\d+)?")) {
                replace("a number in a text changes", new LdcInsnNode("1" + value));
            } else if (value instanceof String) {
                replace("a text gains a letter", new LdcInsnNode(value + "X"));
            }
        }

        /** A 1 may be `true`. */
        private static int next(int value) {
            return value == 1 ? 0 : value + 1;
        }

        /** Kotlin marks inlined code with variables that nothing reads. */
        private boolean isMarker(AbstractInsnNode store) {
            return store.getOpcode() == ISTORE
                    && symbol.method.localVariables != null
                    && symbol.method.localVariables.stream()
                            .anyMatch(
                                    local -> local.index == ((VarInsnNode) store).var && local.name.startsWith("$i$"));
        }

        private void call(MethodInsnNode call) {
            if (call.name.equals("<init>")
                    || call.owner.equals("java/lang/StringBuilder")
                            && Code.beside(call, true).getOpcode() != POP) {
                return;
            }
            Type answer = Type.getReturnType(call.desc);
            Type[] parameters = Type.getArgumentTypes(call.desc);
            boolean isStatic = call.getOpcode() == INVOKESTATIC;
            InsnList dropping = Code.of();
            for (int at = parameters.length - 1; at >= (isStatic ? 1 : 0); at--) {
                dropping.add(Code.drop(parameters[at]));
            }
            Type first = isStatic
                    ? (parameters.length > 0 ? parameters[0] : Type.VOID_TYPE)
                    : Type.getObjectType(call.owner);
            int next = Code.beside(call, true).getOpcode();
            if (answer.getSize() == 0 || next == POP || next == POP2) {
                replace("the call of " + call.name + " is left out", dropping, Code.drop(first), Code.nothing(answer));
            } else if (answer.equals(first) && !call.name.startsWith("requireNonNull")) {
                replace(call.name + " is not applied", dropping);
            }
            int twin = TWINS.indexOf(call.name);
            if (twin >= 0
                    && call.owner.matches("java/(lang|math|time|util/stream)/.*|kotlin/ranges/.*")
                    && !call.desc.endsWith(";)Ljava/util/stream/Stream$Builder;")) {
                add(call.name + " becomes " + TWINS.get(twin ^ 1), () -> call.name = TWINS.get(twin ^ 1));
            }
        }

        private void statement(AbstractInsnNode each) {
            int opcode = each.getOpcode();
            Type result = Type.getReturnType(symbol.method.desc);
            if (opcode >= IADD && opcode <= DREM) {
                int operator = (opcode - IADD) / 4;
                replace(
                        OPERATORS[operator] + " becomes " + OPERATORS[OTHER_OPERATOR[operator]],
                        opcode + 4 * (OTHER_OPERATOR[operator] - operator));
            } else if (opcode >= INEG && opcode <= DNEG) {
                replace("a minus sign is dropped");
            } else if (opcode >= ISHL && opcode <= LXOR) {
                replace(
                        "a bit operator changes",
                        opcode + (opcode - ISHL) % 6 / 2 * -2 + ((opcode - ISHL) % 6 < 2 ? 2 : 0));
            } else if (opcode == IINC) {
                add("an increment is reversed", () -> ((IincInsnNode) each).incr *= -1);
            } else if (opcode == PUTFIELD || opcode == PUTSTATIC) {
                replace(
                        ((FieldInsnNode) each).name + " is not set",
                        Code.drop(Type.getType(((FieldInsnNode) each).desc)),
                        opcode == PUTFIELD ? POP : NOP);
            } else if (opcode == ATHROW && !symbol.isConstructor()) {
                replace("an exception is swallowed", POP, Code.nothing(result), result.getOpcode(IRETURN));
            } else if (opcode == ATHROW) {
                replace("another exception is thrown", POP, ACONST_NULL, ATHROW);
            } else if (Code.isReturn(each) && opcode != RETURN && !returnsNoValue(Code.beside(each, false))) {
                InsnList other = result.getSort() == Type.BOOLEAN
                        ? Code.of(ICONST_1, IXOR)
                        : Code.of(Code.drop(result), Code.nothing(result));
                add(
                        result.getSort() == Type.BOOLEAN
                                ? "the result is negated"
                                : opcode == ARETURN ? "it returns null" : "it returns zero",
                        () -> code.insertBefore(each, other));
            }
        }

        private boolean returnsNoValue(AbstractInsnNode before) {
            boolean isUnit = before instanceof FieldInsnNode && ((FieldInsnNode) before).owner.equals("kotlin/Unit");
            boolean isSuspension = Code.beside(before, false).getOpcode() == IF_ACMPNE && plan.source.isKotlin();
            return isUnit
                    || isSuspension
                    || before.getOpcode() == ACONST_NULL
                    || Describer.constantOf(before) instanceof Number;
        }
    }
}
