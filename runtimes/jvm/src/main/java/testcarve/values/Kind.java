package testcarve.values;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a class is to a test. */
public final class Kind {
    public enum Origin {
        PROJECT,
        /** A class of the project's that a container hands out. To any other class it is a collaborator. */
        SERVICE,
        /** A lambda of the project's. */
        LAMBDA,
        JDK,
        /** A library's, the driver's, or a proxy. */
        FOREIGN
    }

    private static final Pattern MADE =
            Pattern.compile("\\$\\$|\\$HibernateProxy|\\$MockitoMock|\\$ByteBuddy|\\$Proxy\\d");
    private static final Pattern GETTER = Pattern.compile("(?:get|is)([A-Z].*)");
    private static final Map<String, Origin> OWN = new ConcurrentHashMap<>();
    private static final ClassValue<Kind> KINDS = new ClassValue<Kind>() {
        @Override
        protected Kind computeValue(Class<?> type) {
            return new Kind(type);
        }
    };

    public final Class<?> type;
    public final Origin origin;
    public final String name;
    private volatile Map<String, Method> getters;
    private volatile Boolean isRecord;

    private Kind(Class<?> type) {
        this.type = type;
        String own = type.getName();
        boolean isLambda = own.contains("$$Lambda") || extend(type, "kotlin.jvm.internal.Lambda");
        Origin known = OWN.get(own.contains("$$Lambda") ? own.substring(0, own.indexOf("$$Lambda")) : own);
        if (known != null) {
            origin = isLambda ? Origin.LAMBDA : known;
        } else {
            origin = isOfTheJdk(type) ? Origin.JDK : Origin.FOREIGN;
        }
        name = nameOf(own);
    }

    public static Kind of(Class<?> type) {
        return KINDS.get(type);
    }

    public static void declare(String internalName, boolean isService) {
        OWN.put(internalName.replace('/', '.'), isService ? Origin.SERVICE : Origin.PROJECT);
    }

    public static boolean isDeclared(String className) {
        return OWN.containsKey(className);
    }

    /** As a trace has it: `package:Outer.Inner`. */
    public static String nameOf(String className) {
        String dotted = className.replace('/', '.');
        int dot = dotted.lastIndexOf('.');
        return dotted.substring(0, Math.max(dot, 0)) + ":"
                + dotted.substring(dot + 1).replace('$', '.');
    }

    public static boolean extend(Class<?> type, String className) {
        return type != null && (type.getName().equals(className) || extend(type.getSuperclass(), className));
    }

    public static boolean isOfTheJdk(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return !Proxy.isProxyClass(type) && (loader == null || type.getName().startsWith("java."));
    }

    public boolean isOwn() {
        return origin == Origin.PROJECT || origin == Origin.SERVICE;
    }

    /** Whether a framework made the class while the program ran. */
    public boolean isMade() {
        return MADE.matcher(type.getName()).find();
    }

    /** A record or a data class. */
    public boolean isRecord() {
        if (isRecord == null) {
            isRecord = extend(type, "java.lang.Record")
                    || Arrays.stream(type.getDeclaredMethods())
                            .anyMatch(each -> each.getName().equals("copy$default"));
        }
        return isRecord;
    }

    /** The nearest type that a test could mock in its place. */
    public String mockable() {
        Class<?> nearest = null;
        for (Class<?> each = type;
                each != null && each != Object.class && each != Proxy.class;
                each = each.getSuperclass()) {
            Kind kind = of(each);
            if (kind.isOwn() && !each.getName().matches(".*\\$\\d.*")) return kind.name;
            for (Class<?> face : each.getInterfaces()) {
                if (of(face).isOwn()) return of(face).name;
            }
            boolean isNamed = Modifier.isPublic(each.getModifiers()) && !kind.isMade();
            if (nearest == null && isNamed) nearest = each;
        }
        if (nearest == null && type.getInterfaces().length > 0) nearest = type.getInterfaces()[0];
        return nearest == null ? name : of(nearest).name;
    }

    /** By the name of the property that each shows. Those of the JDK's own classes are left out. */
    public Map<String, Method> getters() {
        if (getters != null) return getters;
        Map<String, Method> found = new TreeMap<>();
        for (Class<?> each = type; each != null && !isOfTheJdk(each); each = each.getSuperclass()) {
            for (Method method : each.getDeclaredMethods()) {
                int modifiers = method.getModifiers();
                boolean isSeen = of(each).isOwn()
                        ? !Modifier.isPrivate(modifiers) && !Modifier.isProtected(modifiers)
                        : Modifier.isPublic(modifiers);
                if (!isSeen
                        || Modifier.isStatic(modifiers)
                        || method.isSynthetic()
                        || method.getParameterCount() > 0
                        || method.getReturnType() == void.class) {
                    continue;
                }
                String own = method.getName();
                Matcher getter = GETTER.matcher(own);
                if (own.contains("$") || own.contains("-") || method.isAnnotationPresent(Deprecated.class)) continue;
                if (Reflect.fields(type).containsKey(own) || own.equals("size")) {
                    found.putIfAbsent(own, method);
                } else if (getter.matches()) {
                    found.putIfAbsent(
                            Character.toLowerCase(getter.group(1).charAt(0))
                                    + getter.group(1).substring(1),
                            method);
                }
            }
        }
        getters = found;
        return found;
    }

    /** Those that hold its state, without what compilers, agents and the JDK's classes add. */
    public List<Field> fields() {
        List<Field> found = new ArrayList<>(Reflect.fields(type).values());
        found.removeIf(
                field -> field.isSynthetic() || field.getName().contains("$") || isOfTheJdk(field.getDeclaringClass()));
        return found;
    }

    /** With a `#` if no test can read it. */
    public String shown(Field field) {
        boolean isSeen = Modifier.isPublic(field.getModifiers()) || getters().containsKey(field.getName());
        return isSeen ? field.getName() : "#" + field.getName();
    }

    /** The name of the public constant of its own class that holds this object, or null. */
    public String constant(Object value) {
        if (type.getName().endsWith("$Companion")) return name;
        for (Field field : type.getDeclaredFields()) {
            int wanted = Modifier.PUBLIC | Modifier.STATIC | Modifier.FINAL;
            boolean isCandidate =
                    (field.getModifiers() & wanted) == wanted && field.getType().isInstance(value);
            if (isCandidate && Reflect.get(null, field) == value) return name + "." + field.getName();
        }
        return null;
    }
}
