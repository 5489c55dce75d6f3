package testcarve.bytecode;

import static org.objectweb.asm.Opcodes.AASTORE;
import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ANEWARRAY;
import static org.objectweb.asm.Opcodes.CHECKCAST;
import static org.objectweb.asm.Opcodes.DCONST_0;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.FCONST_0;
import static org.objectweb.asm.Opcodes.ICONST_0;
import static org.objectweb.asm.Opcodes.ILOAD;
import static org.objectweb.asm.Opcodes.INVOKESPECIAL;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.IRETURN;
import static org.objectweb.asm.Opcodes.LCONST_0;
import static org.objectweb.asm.Opcodes.NEW;
import static org.objectweb.asm.Opcodes.NOP;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;
import static org.objectweb.asm.Opcodes.RETURN;
import static org.objectweb.asm.Opcodes.SIPUSH;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** Reads, writes and spells bytecode. */
public final class Code {
    public static final String OBJECT = "java/lang/Object";

    private Code() {}

    public static ClassNode read(byte[] bytes) {
        ClassNode node = new ClassNode();
        new ClassReader(bytes).accept(node, ClassReader.SKIP_FRAMES);
        return node;
    }

    /** The class file as the loader has it, or null. No class is loaded. */
    public static ClassReader find(ClassLoader loader, String internalName) {
        try (InputStream file = loader.getResourceAsStream(internalName + ".class")) {
            return file == null ? null : new ClassReader(file);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public static byte[] write(ClassNode node, ClassLoader loader) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES) {
            private final Map<String, List<String>> lineages = new HashMap<>();

            @Override
            protected String getCommonSuperClass(String one, String other) {
                return lineage(one).stream()
                        .filter(lineage(other)::contains)
                        .findFirst()
                        .orElse(OBJECT);
            }

            private List<String> lineage(String name) {
                if (name == null || name.equals(OBJECT)) return Collections.emptyList();
                if (lineages.containsKey(name)) return lineages.get(name);
                ClassReader found = name.equals(node.name) ? null : find(loader, name);
                if (found == null && !name.equals(node.name)) {
                    throw new IllegalStateException("it uses " + name + ", which is missing");
                }
                List<String> lineage = new ArrayList<>(lineage(found == null ? node.superName : found.getSuperName()));
                lineage.add(0, name);
                lineages.put(name, lineage);
                return lineage;
            }
        };
        node.accept(writer);
        return writer.toByteArray();
    }

    /** Of instructions, lists of them, and the opcodes of those that have no operand. */
    public static InsnList of(Object... parts) {
        InsnList list = new InsnList();
        for (Object part : parts) {
            if (part instanceof InsnList) {
                list.add((InsnList) part);
            } else {
                list.add(part instanceof Integer ? new InsnNode((Integer) part) : (AbstractInsnNode) part);
            }
        }
        return list;
    }

    public static AbstractInsnNode number(int value) {
        return value == (short) value ? new IntInsnNode(SIPUSH, value) : new LdcInsnNode(value);
    }

    /** Of the only public static method of this name. */
    public static MethodInsnNode call(Class<?> owner, String name) {
        Method method = Arrays.stream(owner.getMethods())
                .filter(each -> each.getName().equals(name))
                .findFirst()
                .orElseThrow(NoSuchMethodError::new);
        return new MethodInsnNode(INVOKESTATIC, Type.getInternalName(owner), name, Type.getMethodDescriptor(method));
    }

    public static InsnList box(Type type) {
        if (type.getSort() >= Type.ARRAY) return of();
        String wrapper = wrapper(type);
        return of(new MethodInsnNode(INVOKESTATIC, wrapper, "valueOf", "(" + type + ")L" + wrapper + ";"));
    }

    /** From an object to this type. */
    public static InsnList unbox(Type type) {
        if (type.getSort() == Type.VOID) return of(POP);
        if (type.getSort() >= Type.ARRAY) return of(new TypeInsnNode(CHECKCAST, type.getInternalName()));
        return of(
                new TypeInsnNode(CHECKCAST, wrapper(type)),
                new MethodInsnNode(INVOKEVIRTUAL, wrapper(type), type.getClassName() + "Value", "()" + type));
    }

    /** Puts a boxed copy of the value on the stack above it; null for none. */
    public static InsnList boxedCopy(Type type) {
        return type.getSize() == 0 ? of(ACONST_NULL) : of(type.getSize() == 2 ? DUP2 : DUP, box(type));
    }

    public static InsnList drop(Type type) {
        return type.getSize() == 0 ? of() : of(type.getSize() == 2 ? POP2 : POP);
    }

    /** Null, false or zero. */
    public static InsnList nothing(Type type) {
        int[] bySort = {
            NOP,
            ICONST_0,
            ICONST_0,
            ICONST_0,
            ICONST_0,
            ICONST_0,
            FCONST_0,
            LCONST_0,
            DCONST_0,
            ACONST_NULL,
            ACONST_NULL
        };
        return of(bySort[type.getSort()]);
    }

    /** An `Object[]` of these local variables. */
    public static InsnList array(Type[] types, int[] slots) {
        InsnList list = of(number(types.length), new TypeInsnNode(ANEWARRAY, OBJECT));
        for (int at = 0; at < types.length; at++) {
            list.add(of(
                    DUP, number(at), new VarInsnNode(types[at].getOpcode(ILOAD), slots[at]), box(types[at]), AASTORE));
        }
        return list;
    }

    /** Those of values that lie one after the other. */
    public static int[] slots(Type[] types, int first) {
        int[] slots = new int[types.length];
        for (int at = 0; at < types.length; at++) slots[at] = at == 0 ? first : slots[at - 1] + types[at - 1].getSize();
        return slots;
    }

    public static InsnList arguments(int access, String descriptor) {
        Type[] types = Type.getArgumentTypes(descriptor);
        return array(types, slots(types, is(access, ACC_STATIC) ? 0 : 1));
    }

    public static boolean is(int access, int anyOf) {
        return (access & anyOf) != 0;
    }

    public static boolean isReturn(AbstractInsnNode node) {
        return node.getOpcode() >= IRETURN && node.getOpcode() <= RETURN;
    }

    /** The nearest real instruction, or a NOP. */
    public static AbstractInsnNode beside(AbstractInsnNode node, boolean isAfter) {
        AbstractInsnNode other = isAfter ? node.getNext() : node.getPrevious();
        return other == null ? new InsnNode(NOP) : other.getOpcode() < 0 ? beside(other, isAfter) : other;
    }

    /** The call of `super(…)` or `this(…)` in a constructor. */
    public static AbstractInsnNode delegation(MethodNode constructor) {
        int unmade = 0;
        for (AbstractInsnNode node : constructor.instructions) {
            if (node.getOpcode() == NEW) unmade++;
            if (node.getOpcode() == INVOKESPECIAL && ((MethodInsnNode) node).name.equals("<init>") && unmade-- == 0) {
                return node;
            }
        }
        throw new IllegalStateException("a constructor calls no other");
    }

    /** The simple names of these annotations. */
    public static Set<String> names(List<AnnotationNode> annotations) {
        return annotations == null
                ? Collections.emptySet()
                : annotations.stream()
                        .map(each -> each.desc.replaceAll(".*[/$]|;", ""))
                        .collect(Collectors.toSet());
    }

    private static String wrapper(Type type) {
        return "java/lang/"
                + new String[] {"Void", "Boolean", "Character", "Byte", "Short", "Integer", "Float", "Long", "Double"}
                        [type.getSort()];
    }
}
