package testcarve.adapters;

import java.lang.reflect.Method;
import java.util.List;
import java.util.function.Predicate;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;
import testcarve.worker.JUnit;

/** Runs one test of JUnit 4 for the worker. */
public final class VintageRunner implements JUnit.Runner {
    @Override
    public int run(Class<?> type, Method test, List<Throwable> failures) {
        Predicate<Description> isWanted = each -> test.getName().equals(VintageTracking.methodOf(each));
        Result result = new JUnitCore().run(Request.aClass(type).filterWith(new VintageTracking.Only(isWanted)));
        result.getFailures().forEach(failure -> failures.add(failure.getException()));
        return result.getRunCount();
    }
}
