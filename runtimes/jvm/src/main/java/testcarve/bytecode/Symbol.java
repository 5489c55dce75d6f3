package testcarve.bytecode;

import static org.objectweb.asm.Opcodes.ACC_PRIVATE;
import static org.objectweb.asm.Opcodes.ACC_PROTECTED;
import static org.objectweb.asm.Opcodes.ACC_PUBLIC;
import static org.objectweb.asm.Opcodes.ACC_STATIC;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.LocalVariableNode;
import org.objectweb.asm.tree.MethodNode;
import testcarve.values.Json;
import testcarve.values.Kind;

/** One method of a class file, and what it is in the source. */
public final class Symbol {
    public enum Form {
        /** A function as the source has it. */
        WRITTEN,
        /** A lambda, or a method of an anonymous class. */
        PART,
        /** The compiler or Lombok wrote it. */
        GENERATED,
        /** Kotlin's way in for a call that leaves arguments out. */
        DEFAULTS,
        INITIALIZER
    }

    static final String CONTINUATION = "kotlin/coroutines/Continuation";

    public final MethodNode method;
    public final Form form;
    public final String id;
    /** The id of the function that it is, or is a part of. Empty if there is none. */
    public final String function;

    public final List<Object> branches = new ArrayList<>();
    public final List<Fork> forks;
    public final List<String> parameters;
    public final boolean isSuspending;
    public final boolean isPrivate;
    final String member;
    private final Plan plan;
    private final JsonObject lines;

    /** `declared` is the function of the outline that it is or lies in, or null. */
    Symbol(Plan plan, MethodNode method, Form form, JsonObject declared) {
        this.plan = plan;
        this.method = method;
        this.form = form;
        Source source = plan.source;
        member = source.isKotlin() ? method.name.replaceAll("[$-].*", "") : method.name;
        function = declared == null || form == Form.GENERATED ? "" : source.path + "::" + declared.getString("name");
        String place = plan.node.name.replaceAll(".*/", "") + "$" + method.name;
        if (form == Form.WRITTEN || (form == Form.DEFAULTS && !function.isEmpty())) {
            id = function;
        } else if (form == Form.PART) {
            id = (function.isEmpty() ? source.path + "::" : function + ".") + "<" + place + ">";
        } else {
            id = source.path + "::" + place + method.desc;
        }
        lines = function.isEmpty()
                ? Json.of("first", 1, "last", source.lines(), "digest", source.outline.get("digest"))
                : declared;
        branches.add(Json.list(lines.get("first"), "entry", ""));
        forks = form == Form.WRITTEN || form == Form.PART ? Fork.of(method, source, branches) : Collections.emptyList();
        isSuspending = method.desc.endsWith(CONTINUATION + ";)L" + Code.OBJECT + ";");
        parameters = parameters(form == Form.PART ? null : declared);
        // Where a public class keeps a constructor to its package, its objects are meant to come from a factory.
        boolean isInternal =
                isConstructor() && Code.is(plan.node.access, ACC_PUBLIC) && !Code.is(method.access, ACC_PUBLIC);
        isPrivate = isInternal
                || plan.isHidden
                || Code.is(method.access, ACC_PRIVATE | (source.isKotlin() ? ACC_PROTECTED : 0));
    }

    public boolean isConstructor() {
        return method.name.equals("<init>");
    }

    public boolean isStatic() {
        return Code.is(method.access, ACC_STATIC);
    }

    /** Its record in a trace. */
    public JsonObject record() {
        boolean hasDefaults =
                plan.symbols.stream().anyMatch(other -> other.form == Form.DEFAULTS && plan.behind(other) == this);
        List<Object> listed = new ArrayList<>();
        for (String name : parameters) {
            listed.add(Json.of("name", name, "kind", hasDefaults ? "either" : "positional", "optional", hasDefaults));
        }
        String role =
                form == Form.PART ? "closure" : isConstructor() ? "constructor" : isStatic() ? "function" : "method";
        return Json.of(
                "r",
                "symbol",
                "id",
                id,
                "name",
                Kind.nameOf(plan.node.name) + "." + (form == Form.PART ? "<lambda>" : member),
                "first_line",
                lines.get("first"),
                "last_line",
                lines.get("last"),
                "digest",
                lines.get("digest"),
                "role",
                role,
                "drive",
                isSuspending ? "await" : "plain",
                "parameters",
                listed,
                "branches",
                branches,
                "private",
                isPrivate && form != Form.PART,
                "generated",
                form == Form.GENERATED,
                "signature",
                plan.node.name + "." + method.name + method.desc);
    }

    /** As the class file has them, where it does. */
    public static List<String> namesOf(MethodNode method) {
        int[] slots = Code.slots(Type.getArgumentTypes(method.desc), Code.is(method.access, ACC_STATIC) ? 0 : 1);
        List<String> names = new ArrayList<>();
        for (int at = 0; at < slots.length; at++) {
            String name = method.parameters != null && method.parameters.size() == slots.length
                    ? method.parameters.get(at).name
                    : null;
            for (LocalVariableNode local : method.localVariables == null
                    ? Collections.<LocalVariableNode>emptyList()
                    : method.localVariables) {
                if (name == null && local.index == slots[at]) name = local.name;
            }
            names.add(name == null ? "arg" + at : name);
        }
        return names;
    }

    /** Without the continuation of a suspending function. */
    private List<String> parameters(JsonObject declared) {
        List<String> names = namesOf(method);
        if (isSuspending) names.remove(names.size() - 1);
        names.replaceAll(name -> name.startsWith("$this$") ? "receiver" : name.replaceAll("\\W", ""));
        List<String> written = declared == null ? Collections.emptyList() : Json.each(declared, "parameters");
        return written.size() == names.size() ? written : names;
    }
}
