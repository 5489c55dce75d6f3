package testcarve.bytecode;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;

/** A JVM may drop the names of parameters from a class that it transforms again. Spring binds requests by them. */
final class ParameterNames implements ClassFileTransformer {
    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        ClassReader file = loader == null || loaded == null ? null : Code.find(loader, name);
        if (file == null) return null;
        ClassNode original = new ClassNode();
        file.accept(original, ClassReader.SKIP_CODE);
        if (original.methods.stream().allMatch(method -> method.parameters == null)) return null;
        ClassNode node = new ClassNode();
        new ClassReader(bytes).accept(node, 0);
        for (MethodNode method : node.methods) {
            for (MethodNode was : original.methods) {
                if (was.name.equals(method.name) && was.desc.equals(method.desc)) method.parameters = was.parameters;
            }
        }
        ClassWriter writer = new ClassWriter(0);
        node.accept(writer);
        return writer.toByteArray();
    }
}
