package testcarve.worker;

import static org.objectweb.asm.Opcodes.ACC_FINAL;
import static org.objectweb.asm.Opcodes.ACC_PRIVATE;
import static org.objectweb.asm.Opcodes.ACC_PUBLIC;
import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACC_SUPER;
import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.GETFIELD;
import static org.objectweb.asm.Opcodes.IRETURN;
import static org.objectweb.asm.Opcodes.V1_8;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FieldNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import testcarve.bytecode.Code;
import testcarve.values.Reflect;

/** A mock, as far as generated tests use one: it answers as it was told, and otherwise as Mockito's do. */
public final class StandIn {
    /** An argument that matches any other. */
    static final Object ANY = new Object();

    private static final String FIELD = "standIn$";
    private static final String SUFFIX = "$$StandIn";
    /** While it is set, a call is an error: reading an object must not count as using its collaborators. */
    static volatile boolean isMuted;
    /** While it is set, a method that has stubs must be asked what one of them answers. */
    static volatile boolean isStrict;

    final List<Question> questions = new CopyOnWriteArrayList<>();
    private final Map<Question, Answer> stubs = new LinkedHashMap<>();

    interface Answer {
        Object to(Object[] args) throws Throwable;
    }

    static final class Question {
        final String name;
        final String descriptor;
        final Object[] args;

        Question(String name, String descriptor, Object[] args) {
            this.name = name;
            this.descriptor = descriptor;
            boolean isAwaited = descriptor.contains("Lkotlin/coroutines/Continuation;)");
            this.args = Arrays.copyOf(args, Type.getArgumentCount(descriptor) - (isAwaited ? 1 : 0));
        }

        boolean fits(Question asked) {
            if (!name.equals(asked.name)
                    || !Arrays.equals(Type.getArgumentTypes(descriptor), Type.getArgumentTypes(asked.descriptor))) {
                return false;
            }
            for (int at = 0; at < args.length; at++) {
                if (args[at] != ANY && !Objects.deepEquals(args[at], asked.args[at])) return false;
            }
            return true;
        }
    }

    /** Null if it is none. */
    static StandIn of(Object mock) {
        return mock != null && mock.getClass().getName().endsWith(SUFFIX) ? (StandIn) Reflect.get(mock, FIELD) : null;
    }

    static Object make(Class<?> type, Project.Loader loader) throws ReflectiveOperationException {
        String name = (type.getClassLoader() == loader ? "" : "mocked.") + type.getName() + SUFFIX;
        Class<?> subclass =
                loader.standIns.computeIfAbsent(type, any -> loader.define(name, subclassOf(type, name, loader)));
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Object mock = unsafe.getMethod("allocateInstance", Class.class)
                .invoke(Reflect.get(null, unsafe.getDeclaredField("theUnsafe")), subclass);
        subclass.getField(FIELD).set(mock, new StandIn());
        return mock;
    }

    public static Object answer(Object standIn, String name, String descriptor, Object[] args) throws Throwable {
        if (isMuted) throw new IllegalStateException("it asks a stand-in");
        Question asked = new Question(name, descriptor, args);
        ((StandIn) standIn).questions.add(asked);
        Answer latest = null;
        for (Map.Entry<Question, Answer> stub : ((StandIn) standIn).stubs.entrySet()) {
            if (stub.getKey().fits(asked)) latest = stub.getValue();
        }
        if (isStrict
                && latest == null
                && ((StandIn) standIn).stubs.keySet().stream().anyMatch(each -> each.name.equals(name))) {
            throw new Evaluator.Unfit(new IllegalStateException(name + " is asked what it was never asked in the run"));
        }
        Object answer = latest == null ? null : latest.to(asked.args);
        Type type = Type.getReturnType(descriptor);
        return answer != null || (latest != null && type.getSort() >= Type.ARRAY) ? answer : empty(type);
    }

    void stub(Question question, Answer answer) {
        stubs.put(question, answer);
    }

    private static Object empty(Type type) {
        String name = type.getClassName().replaceAll(".*\\.", "").toLowerCase(Locale.ROOT);
        int at = Arrays.asList(
                        "boolean",
                        "char",
                        "character",
                        "byte",
                        "short",
                        "int",
                        "integer",
                        "long",
                        "float",
                        "double",
                        "list",
                        "collection",
                        "iterable",
                        "set",
                        "map",
                        "optional",
                        "stream")
                .indexOf(name);
        Object[] values = {
            false,
            '\0',
            '\0',
            (byte) 0,
            (short) 0,
            0,
            0,
            0L,
            0f,
            0d,
            new ArrayList<>(),
            new ArrayList<>(),
            new ArrayList<>(),
            new HashSet<>(),
            new HashMap<>(),
            Optional.empty(),
            Stream.empty()
        };
        return at >= 0 && (type.getSort() < Type.ARRAY || type.getClassName().startsWith("java.")) ? values[at] : null;
    }

    private static byte[] subclassOf(Class<?> type, String className, ClassLoader loader) {
        ClassNode node = new ClassNode();
        String base = Type.getInternalName(type);
        node.visit(
                V1_8,
                ACC_PUBLIC | ACC_SUPER,
                className.replace('.', '/'),
                null,
                type.isInterface() ? Code.OBJECT : base,
                type.isInterface() ? new String[] {base} : null);
        node.fields.add(new FieldNode(ACC_PUBLIC, FIELD, "L" + Code.OBJECT + ";", null, null));
        List<Method> methods = new ArrayList<>();
        for (Class<?> each = type; each != null; each = each.getSuperclass()) {
            methods.addAll(Arrays.asList(each.getDeclaredMethods()));
        }
        methods.addAll(Arrays.asList(type.getMethods()));
        Set<String> done = new HashSet<>(Arrays.asList(
                "equals(Ljava/lang/Object;)Z", "hashCode()I", "toString()Ljava/lang/String;", "finalize()V"));
        for (Method method : methods) {
            String descriptor = Type.getMethodDescriptor(method);
            if (!done.add(method.getName() + descriptor)
                    || Code.is(method.getModifiers(), ACC_STATIC | ACC_PRIVATE | ACC_FINAL)) {
                continue;
            }
            MethodNode own = new MethodNode(ACC_PUBLIC, method.getName(), descriptor, null, null);
            own.instructions = Code.of(
                    new VarInsnNode(ALOAD, 0),
                    new FieldInsnNode(GETFIELD, node.name, FIELD, "L" + Code.OBJECT + ";"),
                    new LdcInsnNode(own.name),
                    new LdcInsnNode(descriptor),
                    Code.arguments(0, descriptor),
                    Code.call(StandIn.class, "answer"),
                    Code.unbox(Type.getReturnType(method)),
                    Type.getReturnType(method).getOpcode(IRETURN));
            node.methods.add(own);
        }
        identity(
                node,
                "hashCode",
                "()I",
                Code.of(new VarInsnNode(ALOAD, 0), Code.call(System.class, "identityHashCode"), IRETURN),
                type);
        identity(
                node,
                "equals",
                "(Ljava/lang/Object;)Z",
                Code.of(
                        new VarInsnNode(ALOAD, 0),
                        new VarInsnNode(ALOAD, 1),
                        Code.call(StandIn.class, "isSame"),
                        IRETURN),
                type);
        return Code.write(node, loader);
    }

    public static boolean isSame(Object one, Object other) {
        return one == other;
    }

    private static void identity(ClassNode node, String name, String descriptor, InsnList code, Class<?> type) {
        if (Arrays.stream(type.getMethods())
                .anyMatch(each -> each.getName().equals(name) && Modifier.isFinal(each.getModifiers()))) {
            return;
        }
        MethodNode method = new MethodNode(ACC_PUBLIC, name, descriptor, null, null);
        method.instructions = code;
        node.methods.add(method);
    }
}
