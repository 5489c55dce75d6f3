package testcarve.recorder;

import com.grack.nanojson.JsonObject;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import testcarve.values.Json;
import testcarve.values.Kind;
import testcarve.values.Reflect;

/** The condition of `--when`, as the core's `jvm/conditions.py` has parsed it. A getter stands for its field, and is not called. */
final class Condition {
    private final List<Object> tree;
    private final List<String> names;
    private final Trace trace;
    private boolean hasFailed;

    Condition(JsonObject parsed, Trace trace) {
        tree = Json.each(parsed, "tree");
        names = Json.each(parsed, "names");
        this.trace = trace;
    }

    boolean names(String variable) {
        return names.contains(variable);
    }

    boolean holds(Object receiver, List<String> locals, Object[] values) {
        try {
            return (Boolean) value(
                    tree,
                    name -> name.equals("this")
                            ? receiver
                            : locals.contains(name) ? values[locals.indexOf(name)] : field(receiver, name));
        } catch (RuntimeException error) {
            String why = error instanceof IllegalArgumentException
                    ? error.getMessage()
                    : error.getClass().getSimpleName();
            if (!hasFailed) trace.notice("--when failed at least once, which counts as false: " + why);
            hasFailed = true;
            return false;
        }
    }

    private static Object value(Object node, Function<String, Object> variables) {
        List<?> parts = (List<?>) node;
        String kind = (String) parts.get(0);
        if (kind.equals("literal")) return parts.get(1);
        if (kind.equals("name")) return variables.apply((String) parts.get(1));
        Object left = value(parts.get(1), variables);
        if (kind.equals("!")) return !(Boolean) left;
        if (kind.equals("field")) return field(left, (String) parts.get(2));
        if (kind.equals("&&") || kind.equals("||")) {
            return left.equals(kind.equals("||")) ? left : value(parts.get(2), variables);
        }
        Object right = parts.size() > 2 ? value(parts.get(2), variables) : null;
        switch (kind) {
            case "==":
                return isSame(left, right);
            case "size":
                return left instanceof String
                        ? ((String) left).length()
                        : left.getClass().isArray()
                                ? Array.getLength(left)
                                : items(left).size();
            case "contains":
                return left instanceof String
                        ? ((String) left).contains((String) right)
                        : items(left).stream().anyMatch(item -> isSame(item, right));
            case "startsWith":
                return ((String) left).startsWith((String) right);
            case "endsWith":
                return ((String) left).endsWith((String) right);
            default:
                return arithmetic(kind, number(left), number(right));
        }
    }

    private static Object arithmetic(String operator, BigDecimal left, BigDecimal right) {
        switch (operator) {
            case "+":
                return left.add(right);
            case "-":
                return left.subtract(right);
            case "*":
                return left.multiply(right);
            case "%":
                return left.remainder(right);
            case "compareTo":
                return left.compareTo(right);
            default:
                return left.compareTo(right) < 0;
        }
    }

    /** An enum equals its name, and any value of the JDK's its text. */
    private static boolean isSame(Object left, Object right) {
        if (left == null || right == null) return left == right;
        if (left instanceof Number && right instanceof Number) {
            return number(left).compareTo(number(right)) == 0;
        }
        return left == right || (text(left) != null && text(left).equals(text(right)));
    }

    private static String text(Object value) {
        if (value instanceof Enum) return ((Enum<?>) value).name();
        return value.getClass().getName().matches("java\\.(lang\\.(String|Character|Boolean)|time\\.\\w+|util\\.UUID)")
                ? value.toString()
                : null;
    }

    private static BigDecimal number(Object value) {
        if (!(value instanceof Number) || !Kind.isOfTheJdk(value.getClass())) {
            throw new IllegalArgumentException("only numbers can be ordered or added");
        }
        return new BigDecimal(value.toString());
    }

    private static Collection<?> items(Object value) {
        if (!Kind.isOfTheJdk(value.getClass())) {
            throw new IllegalArgumentException("only a collection of the JDK's can be looked into");
        }
        return value instanceof Map ? ((Map<?, ?>) value).keySet() : (Collection<?>) value;
    }

    private static Object field(Object owner, String name) {
        if (owner == null || !Reflect.fields(owner.getClass()).containsKey(name)) {
            throw new IllegalArgumentException("there is no variable or field " + name);
        }
        return Reflect.get(owner, name);
    }
}
