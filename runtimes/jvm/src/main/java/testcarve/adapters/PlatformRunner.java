package testcarve.adapters;

import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import testcarve.worker.JUnit;

/** Runs one test of JUnit 5 or later for the worker. */
public final class PlatformRunner implements JUnit.Runner {
    private static final Launcher LAUNCHER = LauncherFactory.create();

    @Override
    public int run(Class<?> type, Method test, List<Throwable> failures) {
        AtomicInteger cases = new AtomicInteger();
        TestExecutionListener listener = new TestExecutionListener() {
            @Override
            public void executionFinished(TestIdentifier identifier, TestExecutionResult result) {
                if (result.getStatus() == TestExecutionResult.Status.ABORTED) return;
                result.getThrowable().ifPresent(failures::add);
                if (identifier.isTest()) cases.incrementAndGet();
            }
        };
        LAUNCHER.execute(
                LauncherDiscoveryRequestBuilder.request()
                        .selectors(DiscoverySelectors.selectMethod(type, test))
                        .build(),
                listener);
        return cases.get();
    }
}
