package testcarve.recorder;

import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ALOAD;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.LocalVariableNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Source;
import testcarve.bytecode.Symbol;
import testcarve.values.Json;

/** What `--target`, `--through` and `--when` ask for. */
final class Focus {
    final boolean isSet;
    private final List<List<String>> targets;
    private final List<Object> through;
    private final Condition condition;

    Focus(JsonObject settings, String when, Trace trace) {
        targets = Json.each(settings, "targets");
        through = Json.each(settings, "through");
        isSet = !targets.isEmpty() || !through.isEmpty();
        condition = when == null || when.isEmpty() ? null : new Condition(Json.parse(when), trace);
    }

    boolean isTarget(Symbol symbol) {
        if (!through.isEmpty() || symbol.form != Symbol.Form.WRITTEN) return false;
        String[] parts = symbol.id.split("::", 2);
        return targets.stream()
                .anyMatch(target -> (target.get(0).isEmpty() || (parts[0] + "/").startsWith(target.get(0) + "/"))
                        && (target.get(1).isEmpty() || parts[1].matches(Pattern.quote(target.get(1)) + "([.#].*)?")));
    }

    /** Every call in such a file is watched, since it is not known beforehand which will pass the line. */
    boolean mayPass(Source source) {
        return !through.isEmpty() && through.get(0).equals(source.path);
    }

    boolean holds(Object receiver, String[] names, Object[] values) {
        return condition == null || condition.holds(receiver, Arrays.asList(names), values);
    }

    void probe(Source source, MethodNode method, int function) {
        if (!mayPass(source)) return;
        InsnList code = method.instructions;
        int made = method.name.equals("<init>") ? code.indexOf(Code.delegation(method)) : -1;
        Map<AbstractInsnNode, InsnList> probes = new HashMap<>();
        for (AbstractInsnNode node : code) {
            if (!(node instanceof LineNumberNode) || !through.get(1).equals(((LineNumberNode) node).line)) continue;
            int at = code.indexOf(node);
            List<LocalVariableNode> locals =
                    new ArrayList<>(method.localVariables == null ? Collections.emptyList() : method.localVariables);
            locals.removeIf(local -> condition == null
                    || !condition.names(local.name)
                    || code.indexOf(local.start) > at
                    || code.indexOf(local.end) <= at);
            Object receiver =
                    Code.is(method.access, ACC_STATIC) || at < made ? (Object) ACONST_NULL : new VarInsnNode(ALOAD, 0);
            String names = locals.stream().map(local -> local.name).collect(Collectors.joining(" "));
            InsnList values = Code.array(
                    locals.stream().map(local -> Type.getType(local.desc)).toArray(Type[]::new),
                    locals.stream().mapToInt(local -> local.index).toArray());
            probes.put(
                    node,
                    Code.of(
                            Code.number(function),
                            receiver,
                            new LdcInsnNode(names),
                            values,
                            Code.call(Probe.class, "passing")));
        }
        probes.forEach(code::insert);
    }
}
