package testcarve.confine;

import com.grack.nanojson.JsonObject;
import java.lang.instrument.Instrumentation;
import java.nio.file.Paths;

/** What holds inside a JVM that runs tests for verification: the guard, and another clock. */
public final class Confinement {
    private Confinement() {}

    public static void install(JsonObject settings, Instrumentation instrumentation) {
        Guard.install(Paths.get(settings.getString("sandbox")), settings.getBoolean("is_contained"), instrumentation);
        Clocks.install(Long.getLong("testcarve.shift", 0), instrumentation);
    }
}
