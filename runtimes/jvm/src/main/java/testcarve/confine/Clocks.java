package testcarve.confine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Hooks;

/** Moves the wall clock for every class but those of the JDK that wait by it. */
public final class Clocks implements ClassFileTransformer {
    private static final Pattern OF_THE_JDK = Pattern.compile(
            "java/time/Clock.*|java/util/(Date|(Gregorian)?Calendar)|sun/util/locale/provider/CalendarProviderImpl");
    private static long seconds;

    private Clocks() {}

    static void install(long shift, Instrumentation instrumentation) {
        seconds = shift;
        if (shift == 0) return;
        OF_THE_JDK
                .matcher("java/time/Clock")
                .matches(); // loads what it needs, which it cannot while one of those loads
        instrumentation.addTransformer(new Clocks(), true);
        Hooks.retransform(instrumentation, name -> OF_THE_JDK.matcher(name).matches());
    }

    public static long laterMillis(long now) {
        return now + TimeUnit.SECONDS.toMillis(seconds);
    }

    public static long laterNanos(long now) {
        return now == -1 ? now : now + TimeUnit.SECONDS.toNanos(seconds);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (name == null || (loader == null && !name.startsWith("java/") && !name.startsWith("sun/util/"))) return null;
        if (loader == null
                ? !OF_THE_JDK.matcher(name).matches()
                : !new String(bytes, ISO_8859_1).contains("currentTimeMillis")) {
            return null;
        }
        ClassNode node = new ClassNode();
        new ClassReader(bytes).accept(node, 0);
        for (MethodNode method : node.methods) {
            for (AbstractInsnNode each : method.instructions.toArray()) {
                String called = each instanceof MethodInsnNode
                        ? ((MethodInsnNode) each).owner + "." + ((MethodInsnNode) each).name
                        : "";
                if (called.equals("java/lang/System.currentTimeMillis") && !method.name.equals("<clinit>")) {
                    method.instructions.insert(each, Code.call(Clocks.class, "laterMillis"));
                }
                if (called.endsWith("/VM.getNanoTimeAdjustment")) {
                    method.instructions.insert(each, Code.call(Clocks.class, "laterNanos"));
                }
            }
        }
        ClassWriter writer = new ClassWriter(0);
        node.accept(writer);
        return writer.toByteArray();
    }
}
