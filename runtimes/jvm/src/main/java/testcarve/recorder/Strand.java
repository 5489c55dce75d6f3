package testcarve.recorder;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import testcarve.bytecode.Symbol;

/** The recorded calls that are under way in one thread. */
final class Strand {
    private static final ThreadLocal<Strand> CURRENT = ThreadLocal.withInitial(Strand::new);
    /** A call that makes more than this is given up, so that the rest of it runs at full speed. */
    private static final int MOST_NESTED = 200_000;

    private static final int MOST_LATE = 6;

    final Map<Watched, Integer> omitted = new HashMap<>();
    Frame top;
    boolean isBusy;
    /** The servlet request that it serves, until a call has named its flow. */
    WeakReference<Object> request;

    String flow;
    private List<String> late; // new branches that an unsampled call has taken
    private int lateCalls;
    private int nested;
    private boolean isAlert;

    static Strand current() {
        return CURRENT.get();
    }

    boolean needs(Watched function) {
        if (isAlert && ++nested > MOST_NESTED) giveUp();
        return late != null || (top != null && (top.isDelegating || function.form == Symbol.Form.INITIALIZER));
    }

    boolean isLate() {
        return late != null;
    }

    Frame enter(Watched function, Object receiver, Object[] args) {
        needs(function);
        if (function.form == Symbol.Form.INITIALIZER) return push(Frame.boundary(top, true));
        if (function.isSuspending && Suspensions.isResumption(function, args)) {
            function.calls--;
            Frame resumed = function.session.suspensions.take(function, args);
            return resumed == null ? null : push(resumed);
        }
        function.session.meet(this);
        if (function.reach(0) && top != null) top.addNovel(function.id + "@0");
        Integer mask = omitted.remove(function);
        boolean isDelegated = function.isConstructor && top != null && top.isDelegating;
        if (isDelegated || late != null) return push(Frame.silent(top));
        Frame parent = top == null ? null : top.recorded();
        boolean isOuter = parent == null;
        boolean isAllowed = function.allows(isOuter);
        if (isOuter && !isAllowed) function.session.hasWholeHistory = false;
        if (!isAllowed && !function.takeCredit()) return null;
        Frame frame = new Frame(function, top, isAllowed);
        frame.begin(receiver, args, mask == null ? 0 : mask, function.session.flowOf(this));
        return push(frame);
    }

    Void leave(Frame frame, Watched function, Object receiver, Object[] args, Object result, Throwable error) {
        if (frame == null) return leaveLate(function, receiver, args, result, error);
        if (!pop(frame)) return null;
        if (frame.record != null) {
            setLate(null);
            if (Suspensions.isSuspended(result)) {
                function.session.suspensions.park(frame);
            } else {
                frame.end(receiver, result, error);
            }
        } else if (error != null && function.isConstructor && top != null && top.isDelegating) {
            leave(top, top.function == null ? function : top.function, null, args, null, error);
        }
        return null;
    }

    Void reached(Watched function, int branch, boolean isRecorded) {
        if (!function.reach(branch)) return null;
        String id = function.id + "@" + branch;
        if (top != null) top.addNovel(id);
        if (late != null) {
            late.add(id);
        } else if (!isRecorded
                && function.form == Symbol.Form.WRITTEN
                && !function.isConstructor
                && !function.isSuspending) {
            setLate(new ArrayList<>(Collections.singleton(id)));
        }
        function.giveCredit();
        return null;
    }

    Frame push(Frame frame) {
        frame.below = top;
        top = frame;
        updateAlert();
        return frame;
    }

    /** With any above it that have missed their ends. False if it was given up. */
    boolean pop(Frame frame) {
        Frame each = top;
        while (each != null && each != frame) each = each.below;
        if (each != null) top = frame.below;
        updateAlert();
        return each != null;
    }

    /** The calls that were under way at a new branch are written as they end, up to the first that a test can make. */
    private Void leaveLate(Watched function, Object receiver, Object[] args, Object result, Throwable error) {
        if (late == null) return null;
        if (function.form == Symbol.Form.WRITTEN && !function.isConstructor && !function.isSuspending) {
            Frame frame = new Frame(function, null, true);
            frame.begin(receiver, args, 0, function.session.flowOf(this));
            frame.record.put("quality", "late");
            late.forEach(frame::addNovel);
            frame.end(receiver, result, error);
        }
        function.giveCredit();
        if (!function.isPrivate || ++lateCalls == MOST_LATE) setLate(null);
        return null;
    }

    private void giveUp() {
        for (; top != null; top = top.below) top.giveUp();
        setLate(null);
    }

    private void setLate(List<String> branches) {
        late = branches;
        lateCalls = 0;
        updateAlert();
    }

    private void updateAlert() {
        if (isAlert == (top != null || late != null)) return;
        isAlert = !isAlert;
        nested = 0;
        Probe.alert(isAlert ? 1 : -1);
    }
}
