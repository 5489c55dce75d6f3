package testcarve.worker;

import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import testcarve.bytecode.Code;
import testcarve.values.Json;

/** For `update`: notes what each assertion of equality meets where it no longer holds, and lets the test go on. */
public final class Sightings {
    private static volatile Sightings current;

    /** Each is a class, a line, and the value. */
    final List<Object> seen = new ArrayList<>();

    Sightings() {
        current = this;
    }

    public static void see(Object expected, Object actual, String className, int line) {
        if (Objects.deepEquals(expected, actual)) return;
        Object taken =
                Reader.spelt(actual, null, false, (text, name) -> text.contains(System.getProperty("java.io.tmpdir")));
        current.seen.add(Json.list(className, line, Reader.isSpelt(taken) ? taken : Json.of("t", "varying")));
    }

    byte[] watching(byte[] bytes) {
        ClassNode node = new ClassNode();
        new ClassReader(bytes).accept(node, 0);
        for (MethodNode method : node.methods) {
            int line = 0;
            for (AbstractInsnNode each : method.instructions.toArray()) {
                if (each instanceof LineNumberNode) line = ((LineNumberNode) each).line;
                if (each.getOpcode() == INVOKESTATIC && ((MethodInsnNode) each).name.equals("assertEquals")) {
                    divert(method, (MethodInsnNode) each, node.name, line);
                }
            }
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        node.accept(writer);
        return writer.toByteArray();
    }

    private static void divert(MethodNode method, MethodInsnNode call, String className, int line) {
        Type[] types = Type.getArgumentTypes(call.desc);
        InsnList instead = Code.of();
        if (types.length == 3 && types[2].getSort() >= Type.ARRAY) return; // it has a message, and so is not ours
        if (types.length == 3) instead.add(Code.drop(types[2]));
        VarInsnNode keep = new VarInsnNode(ASTORE, method.maxLocals);
        instead.add(Code.of(
                Code.box(types[1]),
                keep,
                Code.box(types[0]),
                new VarInsnNode(ALOAD, keep.var),
                new LdcInsnNode(className),
                Code.number(line),
                Code.call(Sightings.class, "see")));
        method.instructions.insert(call, instead);
        method.instructions.remove(call);
    }
}
