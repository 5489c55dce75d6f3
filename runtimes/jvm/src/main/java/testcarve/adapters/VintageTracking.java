package testcarve.adapters;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.junit.runner.Description;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.Filterable;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;
import testcarve.suite.Suite;
import testcarve.suite.Tracking;

/** Tells the tracker of a run of JUnit 4, and leaves out the tests that it does not want. It is called as each runner starts. */
public final class VintageTracking extends RunListener implements BiConsumer<Object, Object[]> {
    private final Set<Object> notifiers = Collections.newSetFromMap(new WeakHashMap<>());
    private final Suite suite = Tracking.suite();

    static String methodOf(Description test) {
        return test.getMethodName() == null ? "" : test.getMethodName().replaceAll("\\[.*", "");
    }

    @Override
    public synchronized void accept(Object runner, Object[] args) {
        if (notifiers.add(args[0])) ((RunNotifier) args[0]).addListener(this);
        Description whole = ((Runner) runner).getDescription();
        if (whole.getTestClass() != null) suite.enter(whole.getClassName());
        try {
            ((Filterable) runner).filter(new Only(test -> suite.wants(test.getClassName(), methodOf(test))));
        } catch (NoTestsRemainException none) {
            return;
        }
    }

    @Override
    public void testStarted(Description test) {
        suite.began(test.getClassName(), methodOf(test));
    }

    @Override
    public void testFailure(Failure failure) {
        Description test = failure.getDescription();
        if (test.getMethodName() != null) {
            suite.note(test.getClassName(), methodOf(test), "failed", failure.getException());
        } else {
            test.getChildren().forEach(inner -> unrun(inner, "failed", failure.getException()));
        }
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
        Description test = failure.getDescription();
        if (test.getMethodName() != null) {
            suite.note(test.getClassName(), methodOf(test), "skipped", failure.getException());
        } else {
            test.getChildren().forEach(inner -> unrun(inner, "skipped", failure.getException()));
        }
    }

    @Override
    public void testIgnored(Description test) {
        if (test.getMethodName() != null) unrun(test, "skipped", null);
    }

    @Override
    public void testFinished(Description test) {
        suite.ended(test.getClassName(), methodOf(test));
    }

    private void unrun(Description test, String status, Throwable error) {
        test.getChildren().forEach(inner -> unrun(inner, status, error));
        if (test.isTest()) suite.settle(test.getClassName(), methodOf(test), status, error);
    }

    static final class Only extends Filter {
        private final Predicate<Description> isWanted;

        Only(Predicate<Description> isWanted) {
            this.isWanted = isWanted;
        }

        @Override
        public boolean shouldRun(Description test) {
            return test.isTest()
                    ? isWanted.test(test)
                    : test.getChildren().stream().filter(this::shouldRun).count() > 0;
        }

        @Override
        public String describe() {
            return "the tests that testcarve has chosen";
        }
    }
}
