package testcarve.values;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Opens collections without running the program's code, and without making Hibernate load one. */
final class Containers {
    private static final Pattern WRAPPER =
            Pattern.compile("java\\.util\\.Collections\\$(Unmodifiable|Synchronized|Checked|SetFromMap).*");
    private static final Pattern FROZEN = Pattern.compile(
            "java\\.util\\.(ImmutableCollections\\$|Collections\\$(Empty|Singleton)).*|kotlin\\.collections\\.Empty.*");
    private static final Pattern HARMLESS = Pattern.compile(
            "kotlin\\.collections\\.(Empty\\w+|ArrayDeque|builders\\.\\w+)|com\\.google\\.common\\.collect\\.(Regular|Singleton)Immutable\\w+");
    private static final Pattern VIEW = Pattern.compile("java\\.util\\.Abstract(List|Map)\\$.*");

    private Containers() {}

    static boolean isOfHibernate(Object value) {
        return value.getClass().getName().startsWith("org.hibernate.collection.");
    }

    static boolean isLoaded(Object persistent) {
        return Boolean.TRUE.equals(Reflect.get(persistent, "initialized"));
    }

    /** With `asLoaded`, what it held before the program changed it. */
    static Object heldBy(Object persistent, boolean asLoaded) {
        Object stored = asLoaded ? Reflect.get(persistent, "storedSnapshot") : null;
        if (stored != null) {
            return persistent instanceof Set ? new LinkedHashSet<>(((Map<?, ?>) stored).values()) : stored;
        }
        for (String name : new String[] {"bag", "collection", "list", "set", "map"}) {
            if (Reflect.get(persistent, name) != null) return Reflect.get(persistent, name);
        }
        return persistent instanceof Map
                ? new HashMap<>()
                : persistent instanceof Set ? new HashSet<>() : new ArrayList<>();
    }

    /** The collection or map that holds its items, or null if that cannot be read safely. */
    static Object opened(Object value) {
        String name = value.getClass().getName();
        if (isOfHibernate(value)) return opened(heldBy(value, false));
        if (WRAPPER.matcher(name).matches()) {
            Object inner = Reflect.get(value, Reflect.fields(value.getClass()).containsKey("c") ? "c" : "m");
            return opened(inner instanceof Map && value instanceof Set ? ((Map<?, ?>) inner).keySet() : inner);
        }
        boolean isSafe =
                Kind.isOfTheJdk(value.getClass()) && !VIEW.matcher(name).matches();
        return isSafe || HARMLESS.matcher(name).matches() ? value : null;
    }

    static boolean isFrozen(Object value) {
        return FROZEN.matcher(value.getClass().getName()).matches();
    }
}
