package testcarve.adapters;

import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import testcarve.suite.Suite;
import testcarve.suite.Tracking;

/**
 * Tells the tracker of a run on the JUnit Platform, and leaves out the tests that it does not want. A test is a method
 * with all its cases. One of an engine that has no methods goes by its class and its display name, and always runs.
 */
public final class PlatformTracking implements TestExecutionListener, PostDiscoveryFilter {
    private final Suite suite = Tracking.suite();
    private TestPlan plan;

    @Override
    public FilterResult apply(TestDescriptor descriptor) {
        TestSource source = descriptor.getSource().orElse(null);
        if (suite == null || !(source instanceof MethodSource)) return FilterResult.included(null);
        return FilterResult.includedIf(
                suite.wants(((MethodSource) source).getClassName(), ((MethodSource) source).getMethodName()));
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
    }

    @Override
    public void executionStarted(TestIdentifier identifier) {
        String[] test = testOf(identifier);
        TestSource source = identifier.getSource().orElse(null);
        if (test != null && isWhole(identifier)) {
            suite.began(test[0], test[1]);
        } else if (suite != null && source instanceof ClassSource) {
            suite.enter(((ClassSource) source).getClassName());
        }
    }

    @Override
    public void executionSkipped(TestIdentifier identifier, String reason) {
        if (suite != null && isWhole(identifier)) settle(identifier, "skipped", new Throwable(reason));
    }

    @Override
    public void executionFinished(TestIdentifier identifier, TestExecutionResult result) {
        String[] test = testOf(identifier);
        Throwable error = result.getThrowable().orElse(null);
        String status = result.getStatus() == TestExecutionResult.Status.FAILED ? "failed" : "skipped";
        if (suite != null && test == null && error != null) settle(identifier, status, error);
        if (test != null && error != null && (status.equals("failed") || isWhole(identifier))) {
            suite.note(test[0], test[1], status, error);
        }
        if (test != null && isWhole(identifier)) suite.ended(test[0], test[1]);
    }

    /** For all the tests in it. */
    private void settle(TestIdentifier identifier, String status, Throwable error) {
        String[] test = testOf(identifier);
        if (test != null) {
            suite.settle(test[0], test[1], status, error);
        } else {
            plan.getChildren(identifier).forEach(inner -> settle(inner, status, error));
        }
    }

    private boolean isWhole(TestIdentifier identifier) {
        return plan.getParent(identifier).map(this::testOf).orElse(null) == null;
    }

    /** The class and the name of the test that it is, or is a case of. */
    private String[] testOf(TestIdentifier identifier) {
        if (suite == null) return null;
        String[] above = plan.getParent(identifier).map(this::testOf).orElse(null);
        TestSource source = identifier.getSource().orElse(null);
        if (above != null) return above;
        if (source instanceof MethodSource) {
            return new String[] {((MethodSource) source).getClassName(), ((MethodSource) source).getMethodName()};
        }
        return identifier.isTest() ? new String[] {classOf(identifier), identifier.getDisplayName()} : null;
    }

    private String classOf(TestIdentifier identifier) {
        TestSource source = identifier.getSource().orElse(null);
        return source instanceof ClassSource
                ? ((ClassSource) source).getClassName()
                : plan.getParent(identifier).map(this::classOf).orElse(identifier.getDisplayName());
    }
}
