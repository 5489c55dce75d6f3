package testcarve.recorder;

import java.util.Arrays;

/** What instrumented code calls. Each way that an unsampled call takes is short enough to be inlined. */
public final class Probe {
    /** How many threads have a call open or a late one due, and how many calls are suspended. */
    private static volatile int alert;

    private static Watched[] functions = new Watched[1024];
    private static Watched[] owners = new Watched[4096];
    private static boolean[] taken = new boolean[4096];
    private static Site[] sites = new Site[4096];
    private static int functionCount;
    private static int branchCount;
    private static int siteCount;

    private Probe() {}

    /** Numbers are never reused, since a frame keeps its probes after a recording has ended. */
    static synchronized void register(Watched function, int branches) {
        function.number = functionCount++;
        function.firstBranch = branchCount;
        branchCount += branches;
        if (functionCount > functions.length) functions = Arrays.copyOf(functions, 2 * functionCount);
        if (branchCount > taken.length) {
            owners = Arrays.copyOf(owners, 2 * branchCount);
            taken = Arrays.copyOf(taken, 2 * branchCount);
        }
        functions[function.number] = function;
        Arrays.fill(owners, function.firstBranch, branchCount, function);
    }

    static synchronized int register(Site site) {
        if (siteCount == sites.length) sites = Arrays.copyOf(sites, 2 * siteCount);
        sites[siteCount] = site;
        return siteCount++;
    }

    static synchronized void alert(int change) {
        alert += change;
    }

    public static boolean wants(int number) {
        Watched function = functions[number];
        function.calls++;
        return function.isOpen || (alert != 0 && Strand.current().needs(function));
    }

    public static Frame enter(int number, Object receiver, Object[] args) {
        Watched function = functions[number];
        return function.session.guarded(strand -> strand.enter(function, receiver, args));
    }

    public static void count(int number) {
        if (functions[number].calls++ == 0) branch(null, functions[number].firstBranch);
    }

    public static void branch(Frame frame, int number) {
        if (frame != null || !taken[number]) took(frame, number);
    }

    public static boolean isDue(Frame frame) {
        return frame != null || (alert != 0 && Strand.current().isLate());
    }

    public static void returned(Object result, Frame frame, int number, Object receiver, Object[] args) {
        functions[number].session.guarded(
                strand -> strand.leave(frame, functions[number], receiver, args, result, null));
    }

    public static void threw(Throwable error, Frame frame, int number, Object receiver, Object[] args) {
        functions[number].session.guarded(
                strand -> strand.leave(frame, functions[number], receiver, args, null, error));
    }

    /** Around a constructor's call of another, which no handler can cover. */
    public static void delegating(Frame frame, boolean isUnderWay) {
        if (frame != null) frame.isDelegating = isUnderWay;
    }

    /** A bit for each argument that the next call of the function was not given. */
    public static void defaults(int number, int mask) {
        if (functions[number].isOpen) Strand.current().omitted.put(functions[number], mask);
    }

    public static Asking asking(Object receiver, int number) {
        return alert == 0 ? null : sites[number].asking(receiver);
    }

    public static void asked(Asking asking, Object[] args) {
        asking.site.session.guarded(strand -> asking.begin(strand, args));
    }

    public static void answered(Object answer, Asking asking) {
        asking.site.session.guarded(strand -> asking.end(strand, answer, null));
    }

    public static void refused(Throwable error, Asking asking) {
        if (asking != null) asking.site.session.guarded(strand -> asking.end(strand, null, error));
    }

    /** For a method reference. It gives the function that stands for it. */
    public static Object bound(Object receiver, Object function, int number) {
        return alert == 0 || sites[number].asking(receiver) == null
                ? function
                : sites[number].listening(receiver, function);
    }

    public static void resumed(Object continuation, Object result, int number) {
        Session session = functions[number].session;
        if (alert != 0) session.guarded(strand -> session.suspensions.resumed(continuation, result));
    }

    public static void passing(int number, Object receiver, String names, Object[] values) {
        Session session = functions[number].session;
        session.guarded(strand -> strand.top != null && session.focus.holds(receiver, names.split(" "), values)
                ? strand.top.want()
                : null);
    }

    private static void took(Frame frame, int number) {
        Watched function = owners[number];
        int branch = number - function.firstBranch;
        if (frame != null && frame.record != null) frame.branches.set(branch);
        if (taken[number]) return;
        taken[number] = true;
        function.session.guarded(strand -> strand.reached(function, branch, frame != null && frame.record != null));
    }
}
