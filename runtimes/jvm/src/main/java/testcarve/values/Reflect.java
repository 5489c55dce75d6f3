package testcarve.values;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Reads fields. Packages are opened to the agent alone, so the program gains no access. */
public final class Reflect {
    private static Instrumentation instrumentation;

    private static final ClassValue<Map<String, Field>> FIELDS = new ClassValue<Map<String, Field>>() {
        @Override
        protected Map<String, Field> computeValue(Class<?> type) {
            Map<String, Field> found = new LinkedHashMap<>();
            if (type.getSuperclass() != null) found.putAll(get(type.getSuperclass()));
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())) found.put(field.getName(), field);
            }
            return found;
        }
    };

    private Reflect() {}

    public static void use(Instrumentation given) {
        instrumentation = given;
    }

    /** Those of its instances, the inherited ones first. */
    public static Map<String, Field> fields(Class<?> type) {
        return FIELDS.get(type);
    }

    /** Null if it has no such field. */
    public static Object get(Object owner, String name) {
        Field field = owner == null ? null : fields(owner.getClass()).get(name);
        return field == null ? null : get(owner, field);
    }

    public static Object get(Object owner, Field field) {
        try {
            return opened(field).get(owner);
        } catch (IllegalAccessException error) {
            throw new IllegalStateException(error);
        }
    }

    /** Only for the methods of libraries. */
    public static Object call(Object owner, String name) {
        try {
            return opened(owner.getClass().getMethod(name)).invoke(owner);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    public static <T extends AccessibleObject & Member> T opened(T member) {
        try {
            member.setAccessible(true);
        } catch (RuntimeException closed) {
            open(member.getDeclaringClass());
            member.setAccessible(true);
        }
        return member;
    }

    private static void open(Class<?> type) {
        try {
            Method moduleOf = Class.class.getMethod("getModule");
            Class<?> module = moduleOf.getReturnType();
            Map<?, ?> opens = Collections.singletonMap(
                    type.getPackage().getName(), Collections.singleton(moduleOf.invoke(Reflect.class)));
            Set<?> none = Collections.emptySet();
            Instrumentation.class
                    .getMethod("redefineModule", module, Set.class, Map.class, Map.class, Set.class, Map.class)
                    .invoke(
                            instrumentation,
                            moduleOf.invoke(type),
                            none,
                            Collections.emptyMap(),
                            opens,
                            none,
                            Collections.emptyMap());
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
