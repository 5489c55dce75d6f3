package testcarve.worker;

import com.grack.nanojson.JsonObject;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.objectweb.asm.Type;
import testcarve.values.Json;
import testcarve.values.Reflect;

/** Gives the value of an expression of a test. The core's `jvm/render/program.py` defines them. */
final class Evaluator {
    final Map<String, Object> variables = new HashMap<>();
    Path folder;
    private final Project.Loader loader;

    Evaluator(Project.Loader loader) {
        this.loader = loader;
    }

    Object value(JsonObject node) throws Throwable {
        if (node == null) return null;
        switch (node.getString("k")) {
            case "literal":
                return literal(node.getString("descriptor"), node.getString("text"));
            case "variable":
            case "captured":
                return variables.get(node.getString("name"));
            case "resource":
                return node.getString("text");
            case "cast":
                return value(node.getObject("value"));
            case "classof":
                return type(Type.getType(node.getString("descriptor")));
            case "folder":
                return folder();
            case "mock":
                return StandIn.make(type(node.getString("owner")), loader);
            case "anything":
                return StandIn.ANY;
            case "listed":
                return listed(node.getString("kind"), values(node, "items"));
            case "arrayof":
                return array(type(Type.getType(node.getString("descriptor"))), values(node, "items"));
            case "item":
                Object array = value(node.getObject("target"));
                return node.get("index") == null ? Array.getLength(array) : Array.get(array, node.getInt("index"));
            case "field":
                return field(node).get(value(node.getObject("target")));
            default:
                return call(node);
        }
    }

    Object[] values(JsonObject node, String name) throws Throwable {
        List<Object> values = new ArrayList<>();
        for (JsonObject each : Json.<JsonObject>each(node, name)) values.add(value(each));
        return values.toArray();
    }

    Field field(JsonObject node) throws ReflectiveOperationException {
        return Reflect.opened(type(node.getString("owner")).getDeclaredField(node.getString("name")));
    }

    Class<?> type(String internalName) throws ClassNotFoundException {
        return Class.forName(internalName.replace('/', '.'), false, loader);
    }

    private Path folder() throws IOException {
        if (folder == null) folder = Files.createTempDirectory("test");
        return folder;
    }

    private Class<?> type(Type type) throws ClassNotFoundException {
        Class<?>[] primitives = {
            void.class,
            boolean.class,
            char.class,
            byte.class,
            short.class,
            int.class,
            float.class,
            long.class,
            double.class
        };
        return type.getSort() < Type.ARRAY ? primitives[type.getSort()] : type(type.getInternalName());
    }

    private static Object literal(String descriptor, String text) {
        int at = "ZCBSIJFD".indexOf(descriptor);
        List<Function<String, Object>> readers = Arrays.asList(
                Boolean::valueOf,
                own -> own.charAt(0),
                Byte::valueOf,
                Short::valueOf,
                Integer::valueOf,
                Long::valueOf,
                Float::valueOf,
                Double::valueOf);
        return text == null || descriptor.isEmpty() ? text : readers.get(at).apply(text);
    }

    private static Object listed(String kind, Object[] items) {
        if (kind.endsWith("list")) {
            return kind.equals("list")
                    ? new ArrayList<>(Arrays.asList(items))
                    : Collections.unmodifiableList(Arrays.asList(items));
        }
        if (kind.endsWith("set")) {
            Set<Object> set = new LinkedHashSet<>(Arrays.asList(items));
            return kind.equals("set") ? set : Collections.unmodifiableSet(set);
        }
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int at = 0; at < items.length; at += 2) map.put(items[at], items[at + 1]);
        return kind.equals("map") ? map : Collections.unmodifiableMap(map);
    }

    private static Object array(Class<?> type, Object[] items) {
        Object array = Array.newInstance(type.getComponentType(), items.length);
        for (int at = 0; at < items.length; at++) Array.set(array, at, items[at]);
        return array;
    }

    /** Kotlin fills in the arguments that a call leaves out in a twin, which takes a mask and a marker after them. */
    private Object call(JsonObject node) throws Throwable {
        Object target = value(node.getObject("target"));
        List<Object> args = Json.list(values(node, "args"));
        CompletableFuture<Object> resumed = new CompletableFuture<>();
        if (node.getBoolean("awaits")) args.add(continuation(resumed));
        String name = node.getString("name");
        String twin = node.getString("defaults", "");
        Type[] types = Type.getArgumentTypes(twin.isEmpty() ? node.getString("descriptor") : twin);
        if (!twin.isEmpty()) {
            if (target != null) args.add(0, target);
            args.addAll(Json.list(node.getInt("omitted"), null));
            name += name.equals("<init>") ? "" : "$default";
        }
        Class<?>[] parameters = new Class<?>[types.length];
        for (int at = 0; at < types.length; at++) {
            parameters[at] = type(types[at]);
            if (args.get(at) == null && parameters[at].isPrimitive()) {
                args.set(at, Array.get(Array.newInstance(parameters[at], 1), 0));
            }
        }
        try {
            Class<?> owner = type(node.getString("owner"));
            if (name.equals("<init>")) {
                return Reflect.opened(owner.getDeclaredConstructor(parameters)).newInstance(args.toArray());
            }
            Object result =
                    Reflect.opened(owner.getDeclaredMethod(name, parameters)).invoke(target, args.toArray());
            return result instanceof Enum && ((Enum<?>) result).name().equals("COROUTINE_SUSPENDED")
                    ? resumed.get()
                    : result;
        } catch (InvocationTargetException | ExecutionException thrown) {
            throw thrown.getCause();
        } catch (ReflectiveOperationException | IllegalArgumentException error) {
            throw new Unfit(error);
        }
    }

    private Object continuation(CompletableFuture<Object> resumed) throws ReflectiveOperationException {
        Object context = type("kotlin/coroutines/EmptyCoroutineContext")
                .getField("INSTANCE")
                .get(null);
        return Proxy.newProxyInstance(
                loader, new Class<?>[] {type("kotlin/coroutines/Continuation")}, (proxy, method, args) -> {
                    if (method.getDeclaringClass() == Object.class) return method.invoke(resumed, args);
                    if (args == null) return context;
                    boolean hasFailed =
                            args[0] != null && args[0].getClass().getName().equals("kotlin.Result$Failure");
                    return hasFailed
                            ? resumed.completeExceptionally((Throwable) Reflect.get(args[0], "exception"))
                            : resumed.complete(args[0]);
                });
    }

    /** The test itself is wrong, so this is never an outcome of the code. */
    static final class Unfit extends Error {
        private static final long serialVersionUID = 1;

        Unfit(Throwable cause) {
            super(Run.summary(cause), cause);
        }
    }
}
