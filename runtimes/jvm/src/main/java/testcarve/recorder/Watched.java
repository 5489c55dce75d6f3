package testcarve.recorder;

import com.grack.nanojson.JsonObject;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.Type;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Symbol;
import testcarve.values.Json;

/** An instrumented function, and how much more of it is to be recorded. */
final class Watched {
    /** Calls from outside the project go much further than those deep inside it. */
    private static final int OUTER_CALLS = 300;

    private static final int INNER_CALLS = 30;
    private static final int GENERATED_TIMES = 4;
    private static final int WANTED_CALLS = 5000;
    private static final int MOST_DECLINED = 2000;
    private static final int CREDIT = 4;

    final Session session;
    final Symbol.Form form;
    final String id;
    final String owner;
    final String member;
    final List<String> parameters;
    final Type type;
    final boolean isConstructor;
    final boolean isSuspending;
    final boolean isPrivate;
    final boolean isTarget;
    int number;
    int firstBranch;
    long calls;
    boolean isOpen;
    boolean wasClosed;

    private final boolean isEndless;
    private final BitSet reached = new BitSet();
    private final Set<Object> ways = new HashSet<>();
    private JsonObject unwritten;
    private int outer;
    private int inner;
    private int declined;
    private int credit;

    Watched(Session session, Plan plan, Symbol symbol) {
        this.session = session;
        form = symbol.form;
        id = symbol.id;
        owner = plan.node.name.replace('/', '.');
        member = symbol.method.name;
        parameters = symbol.parameters;
        type = Type.getMethodType(symbol.method.desc);
        isConstructor = symbol.isConstructor();
        isSuspending = symbol.isSuspending;
        isPrivate = symbol.isPrivate;
        isTarget = session.focus.isTarget(symbol);
        isEndless = session.focus.mayPass(plan.source);
        isOpen = true;
        unwritten = form == Symbol.Form.INITIALIZER ? null : symbol.record();
        Probe.register(this, symbol.branches.size());
    }

    /** Whether this call is within its allowance. One that is only on `credit` is kept if it shows something new. */
    synchronized boolean allows(boolean isOuter) {
        int most = isEndless
                ? Integer.MAX_VALUE
                : isTarget
                        ? WANTED_CALLS
                        : (isOuter ? OUTER_CALLS : INNER_CALLS) * (form == Symbol.Form.GENERATED ? GENERATED_TIMES : 1);
        if ((isOuter ? outer : inner) >= most || session.isFull()) return false;
        if (isOuter) {
            outer++;
        } else {
            inner++;
        }
        return true;
    }

    synchronized boolean takeCredit() {
        if (credit-- > 0) return true;
        if (++declined > MOST_DECLINED && !isSuspending) isOpen = false;
        wasClosed |= !isOpen;
        return false;
    }

    synchronized void giveCredit() {
        credit = form == Symbol.Form.WRITTEN ? CREDIT : 0;
        isOpen |= credit > 0;
    }

    synchronized boolean isNewWay(BitSet branches, Throwable error) {
        return ways.size() < OUTER_CALLS
                && ways.add(Arrays.asList(
                        branches, error == null ? null : error.getClass().getName()));
    }

    /** Whether it is the first time. */
    synchronized boolean reach(int branch) {
        if (unwritten != null) session.trace.write(unwritten);
        unwritten = null;
        if (reached.get(branch)) return false;
        reached.set(branch);
        session.trace.write(Json.of("r", "reached", "branch", id + "@" + branch));
        return true;
    }
}
