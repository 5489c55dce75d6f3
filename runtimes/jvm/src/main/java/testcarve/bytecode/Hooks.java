package testcarve.bytecode;

import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ALOAD;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;

/** Hears when chosen methods of the JDK or a library are entered. A listener may throw, to keep one from running. */
public final class Hooks implements ClassFileTransformer {
    private static final List<BiConsumer<Object, Object[]>> LISTENERS = new CopyOnWriteArrayList<>();

    private final Map<String, Map<String, Integer>> byClass = new HashMap<>();

    /** Each place is a class, a dot, and the start of a method's name and descriptor. The listener gets the receiver and the arguments. */
    public Hooks on(BiConsumer<Object, Object[]> listener, String... places) {
        LISTENERS.add(listener);
        for (String place : places) {
            int dot = place.indexOf('.');
            byClass.computeIfAbsent(place.substring(0, dot), name -> new HashMap<>())
                    .put(place.substring(dot + 1), LISTENERS.size() - 1);
        }
        return this;
    }

    public void install(Instrumentation instrumentation) {
        hooked(
                Code.find(ClassLoader.getSystemClassLoader(), Code.OBJECT),
                Collections.singletonMap("toString(", 0)); // loads what it needs
        instrumentation.addTransformer(this, true);
        retransform(instrumentation, this::covers);
    }

    public boolean covers(String internalName) {
        return byClass.containsKey(internalName);
    }

    /** Of the classes that are loaded already. Gives those that the JVM refused. */
    public static List<String> retransform(Instrumentation instrumentation, Predicate<String> isWanted) {
        List<Class<?>> classes = new ArrayList<>();
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            String name = type.getName();
            if (!name.contains("$$")
                    && isWanted.test(name.replace('.', '/'))
                    && instrumentation.isModifiableClass(type)) {
                classes.add(type);
            }
        }
        if (classes.isEmpty() || tries(instrumentation, classes.toArray(new Class<?>[0]))) {
            return Collections.emptyList();
        }
        return classes.stream()
                .filter(type -> !tries(instrumentation, type))
                .map(Class::getName)
                .collect(Collectors.toList());
    }

    public static void entered(int listener, Object receiver, Object[] args) {
        LISTENERS.get(listener).accept(receiver, args);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        return covers(name) ? hooked(new ClassReader(bytes), byClass.get(name)) : null;
    }

    private static boolean tries(Instrumentation instrumentation, Class<?>... classes) {
        ClassFileTransformer names = new ParameterNames();
        instrumentation.addTransformer(names, true);
        try {
            instrumentation.retransformClasses(classes);
            return true;
        } catch (UnmodifiableClassException | RuntimeException | LinkageError | InternalError refused) {
            return false;
        } finally {
            instrumentation.removeTransformer(names);
        }
    }

    private static byte[] hooked(ClassReader reader, Map<String, Integer> listeners) {
        ClassNode node = new ClassNode();
        reader.accept(node, 0);
        for (MethodNode method : node.methods) {
            for (Map.Entry<String, Integer> entry : listeners.entrySet()) {
                if (method.instructions.size() == 0 || !(method.name + method.desc).startsWith(entry.getKey())) {
                    continue;
                }
                boolean hasReceiver = !Code.is(method.access, ACC_STATIC) && !method.name.equals("<init>");
                Object receiver = hasReceiver ? new VarInsnNode(ALOAD, 0) : (Object) ACONST_NULL;
                method.instructions.insert(Code.of(
                        Code.number(entry.getValue()),
                        receiver,
                        Code.arguments(method.access, method.desc),
                        Code.call(Hooks.class, "entered")));
            }
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        node.accept(writer);
        return writer.toByteArray();
    }
}
