package testcarve.bytecode;

import static org.objectweb.asm.Opcodes.ACC_BRIDGE;
import static org.objectweb.asm.Opcodes.ACC_PRIVATE;
import static org.objectweb.asm.Opcodes.ACC_SYNTHETIC;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import testcarve.values.Json;
import testcarve.values.Kind;

/** Matches the methods of a class with the functions of its source. The recorder, the worker and the tracker agree by it. */
public final class Plan {
    private static final List<String> SERVICES = Arrays.asList(
            "Service",
            "Component",
            "Repository",
            "Controller",
            "RestController",
            "ControllerAdvice",
            "RestControllerAdvice",
            "Singleton",
            "Named",
            "Stateless",
            "ApplicationScoped",
            "RequestScoped");

    public final ClassNode node;
    public final Source source;
    public final List<Symbol> symbols = new ArrayList<>();
    final boolean isHidden;

    public Plan(ClassNode node, Source source) {
        this.node = node;
        this.source = source;
        isHidden = node.name.endsWith("$DefaultImpls")
                || node.innerClasses.stream()
                        .anyMatch(inner ->
                                (node.name + "$").startsWith(inner.name + "$") && Code.is(inner.access, ACC_PRIVATE));
        Kind.declare(node.name, !Collections.disjoint(Code.names(node.visibleAnnotations), SERVICES));
        if (Code.is(node.access, ACC_SYNTHETIC)) return;
        for (MethodNode method : node.methods) {
            if (method.instructions.size() > 0 && !Code.is(method.access, ACC_BRIDGE)) add(method);
        }
    }

    /** The function whose arguments it fills in, or null. */
    public Symbol behind(Symbol defaults) {
        String name = defaults.method.name.replace("$default", "");
        for (AbstractInsnNode each = defaults.method.instructions.getLast(); each != null; each = each.getPrevious()) {
            if (!(each instanceof MethodInsnNode) || !((MethodInsnNode) each).name.equals(name)) continue;
            String descriptor = ((MethodInsnNode) each).desc;
            return symbols.stream()
                    .filter(other -> other.method.name.equals(name) && other.method.desc.equals(descriptor))
                    .findFirst()
                    .orElse(null);
        }
        return null;
    }

    private void add(MethodNode method) {
        List<Integer> lines = new ArrayList<>();
        for (AbstractInsnNode each : method.instructions) {
            if (each instanceof LineNumberNode && ((LineNumberNode) each).line <= source.lines()) {
                lines.add(((LineNumberNode) each).line);
            }
        }
        boolean isDefaults = method.name.endsWith("$default")
                || method.desc.endsWith("ILkotlin/jvm/internal/DefaultConstructorMarker;)V");
        if (method.name.equals("<clinit>")) {
            symbols.add(new Symbol(this, method, Symbol.Form.INITIALIZER, null));
        } else if (isDefaults) {
            symbols.add(new Symbol(this, method, Symbol.Form.DEFAULTS, declared(method, lines)));
        } else if (node.outerClass != null || method.name.matches("(.*\\$)?lambda[$-].*")) {
            if (!method.name.equals("<init>") && !lines.isEmpty()) {
                symbols.add(new Symbol(this, method, Symbol.Form.PART, holding(lines, any -> true)));
            }
        } else if (!Code.is(method.access, ACC_SYNTHETIC)) {
            JsonObject declared = declared(method, lines);
            boolean isTaken = declared != null
                    && symbols.stream()
                            .anyMatch(other -> other.form == Symbol.Form.WRITTEN
                                    && other.id.endsWith("::" + declared.get("name")));
            boolean isWritten = declared != null && !isTaken;
            symbols.add(new Symbol(this, method, isWritten ? Symbol.Form.WRITTEN : Symbol.Form.GENERATED, declared));
        }
    }

    private JsonObject declared(MethodNode method, List<Integer> lines) {
        String member = source.isKotlin() ? method.name.replaceAll("(\\$|-[\\w-]{4,7}$).*", "") : method.name;
        String owner = Kind.nameOf(node.name).replaceAll(".*:|\\.DefaultImpls$", "");
        Predicate<JsonObject> isNamed = each -> each.getString("member").equals(member)
                && (each.getString("owner").isEmpty() || each.getString("owner").equals(owner));
        if (!lines.isEmpty()) return holding(lines, isNamed);
        int count = Type.getArgumentCount(method.desc); // it was compiled without line numbers
        return source.isKotlin()
                ? null
                : source.functions().stream()
                        .filter(isNamed)
                        .filter(each -> Json.each(each, "parameters").size() == count)
                        .findFirst()
                        .orElse(null);
    }

    /** The one that has the last of its own lines, as a constructor also runs those of the fields; or else any. */
    private JsonObject holding(List<Integer> lines, Predicate<JsonObject> isWanted) {
        for (int at = lines.size() - 1; at >= 0; at--) {
            JsonObject innermost = null;
            for (JsonObject each : source.functions()) {
                if (each.getInt("first") <= lines.get(at)
                        && lines.get(at) <= each.getInt("last")
                        && isWanted.test(each)) {
                    innermost = each;
                }
            }
            if (innermost != null) return innermost;
        }
        return null;
    }
}
