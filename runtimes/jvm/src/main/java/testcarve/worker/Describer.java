package testcarve.worker;

import static org.objectweb.asm.Opcodes.ACC_BRIDGE;
import static org.objectweb.asm.Opcodes.BIPUSH;
import static org.objectweb.asm.Opcodes.DCONST_0;
import static org.objectweb.asm.Opcodes.DCONST_1;
import static org.objectweb.asm.Opcodes.FCONST_0;
import static org.objectweb.asm.Opcodes.FCONST_2;
import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.ICONST_0;
import static org.objectweb.asm.Opcodes.ICONST_5;
import static org.objectweb.asm.Opcodes.ICONST_M1;
import static org.objectweb.asm.Opcodes.LCONST_0;
import static org.objectweb.asm.Opcodes.LCONST_1;
import static org.objectweb.asm.Opcodes.LDC;
import static org.objectweb.asm.Opcodes.PUTFIELD;
import static org.objectweb.asm.Opcodes.SIPUSH;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FieldNode;
import org.objectweb.asm.tree.InnerClassNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Source;
import testcarve.bytecode.Symbol;
import testcarve.values.Json;

/** Tells the core what a class offers, from its class file. The fields are those of the core's `jvm/classes.py`. */
final class Describer {
    private Describer() {}

    /** Null if there is no such class. */
    static JsonObject describe(Project project, String name) {
        ClassReader reader = Code.find(project.files, name);
        if (reader == null) return null;
        ClassNode node = new ClassNode();
        reader.accept(node, name.startsWith("java/") ? ClassReader.SKIP_CODE : ClassReader.SKIP_FRAMES);
        Source source = project.sources.of(node);
        InnerClassNode nested = node.innerClasses.stream()
                .filter(inner -> inner.name.equals(name))
                .findFirst()
                .orElse(null);
        List<Object> members = new ArrayList<>();
        for (FieldNode field : node.fields) {
            members.add(Json.of(
                    "name",
                    field.name,
                    "descriptor",
                    field.desc,
                    "signature",
                    field.signature,
                    "access",
                    field.access,
                    "annotations",
                    Code.names(field.visibleAnnotations)));
        }
        for (MethodNode method : node.methods) {
            if (Code.is(method.access, ACC_BRIDGE) || method.name.startsWith("lambda$")) continue;
            members.add(Json.of(
                    "name",
                    method.name,
                    "descriptor",
                    method.desc,
                    "signature",
                    method.signature,
                    "access",
                    method.access,
                    "annotations",
                    Code.names(method.invisibleAnnotations),
                    "throws",
                    method.exceptions,
                    "parameters",
                    Symbol.namesOf(method),
                    "assigns",
                    method.name.equals("<init>") && source != null ? assignments(method) : Json.of()));
        }
        return Json.of(
                "name",
                name,
                "access",
                nested == null ? node.access & 0xffff : nested.access,
                "base",
                node.superName,
                "interfaces",
                node.interfaces,
                "signature",
                node.signature,
                "outer",
                nested == null ? "" : nested.outerName == null ? "?" : nested.outerName,
                "source",
                source == null ? "" : source.path,
                "annotations",
                Code.names(node.visibleAnnotations),
                "kotlin",
                kotlinKind(node),
                "release",
                (node.version & 0xffff) - 44,
                "members",
                members);
    }

    /** What an instruction puts on the stack, if that is a number or a text. */
    static Object constantOf(AbstractInsnNode node) {
        int opcode = node.getOpcode();
        if (opcode >= ICONST_M1 && opcode <= ICONST_5) return opcode - ICONST_0;
        if (opcode == LCONST_0 || opcode == LCONST_1) return (long) opcode - LCONST_0;
        if (opcode >= FCONST_0 && opcode <= FCONST_2) return (float) opcode - FCONST_0;
        if (opcode == DCONST_0 || opcode == DCONST_1) return (double) opcode - DCONST_0;
        if (opcode == BIPUSH || opcode == SIPUSH) return ((IntInsnNode) node).operand;
        Object value = opcode == LDC ? ((LdcInsnNode) node).cst : null;
        return value instanceof Number || value instanceof String ? value : null;
    }

    /** For each field that a constructor sets: the number of a parameter, the text of a constant, or null for anything else. */
    private static JsonObject assignments(MethodNode constructor) {
        int[] slots = Code.slots(Type.getArgumentTypes(constructor.desc), 1);
        JsonObject found = Json.of();
        for (AbstractInsnNode node : constructor.instructions) {
            if (node.getOpcode() != PUTFIELD) continue;
            AbstractInsnNode value = Code.beside(node, false);
            int parameter = value instanceof VarInsnNode ? Arrays.binarySearch(slots, ((VarInsnNode) value).var) : -1;
            Object constant = value.getOpcode() == GETSTATIC ? ((FieldInsnNode) value).name : constantOf(value);
            found.put(
                    ((FieldInsnNode) node).name,
                    parameter >= 0 ? (Object) parameter : constant == null ? null : constant.toString());
        }
        return found;
    }

    /** 1 for a class, 2 or more for the functions of a file, and 0 if it is not Kotlin. */
    private static int kotlinKind(ClassNode node) {
        for (AnnotationNode each :
                node.visibleAnnotations == null ? Collections.<AnnotationNode>emptyList() : node.visibleAnnotations) {
            if (each.desc.equals("Lkotlin/Metadata;")) {
                return each.values.contains("k") ? (Integer) each.values.get(each.values.indexOf("k") + 1) : 1;
            }
        }
        return 0;
    }
}
