package testcarve.bytecode;

/** The static methods whose answers a test can set. */
public final class Pins {
    private Pins() {}

    public static boolean isPinned(String owner, String name, String descriptor) {
        boolean isTime = owner.startsWith("java/time/") && name.equals("now");
        return descriptor.startsWith("()") && (isTime || (owner.equals("java/util/UUID") && name.equals("randomUUID")));
    }
}
