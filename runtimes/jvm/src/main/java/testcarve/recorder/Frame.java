package testcarve.recorder;

import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import testcarve.bytecode.Symbol;
import testcarve.secrets.Redactor;
import testcarve.values.Json;
import testcarve.values.Kind;
import testcarve.values.Serials;
import testcarve.values.Snapshot;

/** One call while it is recorded. A frame without a `record` only marks a place on the stack. */
public final class Frame {
    private static final int ROOM = 1500;
    private static final int MOST_EFFECTS = 200;

    final Watched function;
    final JsonObject record;
    /** The nearest recorded caller on this side of a collaborator. */
    final Frame parent;

    final BitSet branches = new BitSet();
    final Set<Long> collaborators = ConcurrentHashMap.newKeySet();
    Frame below;
    boolean isDelegating;
    Object[] args;
    private final boolean isImporting;
    private final List<Object> effects = new ArrayList<>();
    private final List<String> novel = new ArrayList<>();
    private final List<Runnable> lazy = new ArrayList<>();
    private final List<JsonObject> waiting = new ArrayList<>(); // calls inside it that have lazy values
    private final Map<String, Object> given = new LinkedHashMap<>();
    private Object receiver;
    private boolean isKept;
    private boolean isWanted;
    private boolean isOver;

    Frame(Watched function, Frame top, boolean isKept) {
        this(
                function,
                Json.of("r", "call", "symbol", function.id),
                top == null ? null : top.recorded(),
                top != null && top.isImporting);
        this.isKept = isKept;
    }

    private Frame(Watched function, JsonObject record, Frame parent, boolean isImporting) {
        this.function = function;
        this.record = record;
        this.parent = parent;
        this.isImporting = isImporting;
    }

    /** What runs inside it belongs to no call that is under way: a test would mock it, or it loads a class. */
    static Frame boundary(Frame top, boolean isImporting) {
        return new Frame(null, null, null, isImporting || (top != null && top.isImporting));
    }

    /** What a lambda does belongs to the call that made it, and to none that was given it. */
    static Frame outside(Frame top, long lambda) {
        Frame maker = top == null ? null : top.recorded();
        while (maker != null && maker.collaborators.contains(lambda)) maker = maker.parent;
        return new Frame(null, null, maker, top != null && top.isImporting);
    }

    static Frame silent(Frame top) {
        return new Frame(null, null, top == null ? null : top.recorded(), top != null && top.isImporting);
    }

    Frame recorded() {
        return record != null ? this : parent;
    }

    boolean isOn(Object value) {
        return receiver == value || (parent != null && parent.isOn(value));
    }

    void begin(Object own, Object[] values, int omitted, String flow) {
        receiver = own;
        args = values;
        record.putAll(Json.of("id", function.session.tick(), "flow", flow));
        if (parent == null) {
            record.put("outermost", true);
        } else {
            record.put("parent", parent.record.get("id"));
        }
        if (isImporting) record.put("importing", true);
        if (own != null) record.put("receiver", take(snapshot -> snapshot.receiver(own)));
        int first = function.parameters.indexOf("receiver") == 0 ? 1 : 0; // an extension's has no bit
        for (int at = 0; at < function.parameters.size(); at++) {
            if (at < first || (omitted >> (at - first) & 1) == 0) given.put(function.parameters.get(at), argument(at));
        }
        record.put("args", pairs(given));
        function.session.open.add(this);
        if (function.isTarget) want();
    }

    synchronized void end(Object own, Object result, Throwable error) {
        Session session = function.session;
        giveUp();
        boolean isOfSubclass = function.isConstructor
                && own != null
                && !own.getClass().getName().equals(function.owner)
                && !Kind.of(own.getClass()).isMade();
        isKept |= function.isNewWay(branches, error) || !novel.isEmpty() || isWanted;
        if (isKept && !isOfSubclass) {
            complete(own, result, error);
            waiting.add(record);
            if (parent != null) parent.isKept = true;
        } else if (parent != null) {
            effects.forEach(parent::addEffect);
        }
        if (parent != null && !lazy.isEmpty() && parent.waitFor(lazy, waiting)) return;
        lazy.forEach(Runnable::run);
        waiting.forEach(session::write);
    }

    synchronized void giveUp() {
        isOver = true;
        if (function != null) function.session.open.remove(this);
    }

    Void want() {
        for (Frame each = recorded(); each != null; each = each.parent) each.isWanted = true;
        return null;
    }

    void addNovel(String branch) {
        for (Frame each = recorded(); each != null; each = each.parent) {
            synchronized (each.novel) {
                each.novel.add(branch);
            }
        }
    }

    void addEffect(Object effect) {
        synchronized (effects) {
            if (effects.size() <= MOST_EFFECTS) effects.add(effect);
        }
    }

    boolean hasRoom() {
        return !isOver && effects.size() <= MOST_EFFECTS;
    }

    <T> T take(Function<Snapshot, T> taking) {
        Snapshot snapshot = new Snapshot(function.session, ROOM);
        long started = System.nanoTime();
        T taken = taking.apply(snapshot);
        function.session.spent.addAndGet(System.nanoTime() - started);
        collaborators.addAll(snapshot.collaborators);
        lazy.addAll(snapshot.lazy);
        if (snapshot.isCut) record.putIfAbsent("quality", "truncated");
        return taken;
    }

    private boolean waitFor(List<Runnable> values, List<JsonObject> calls) {
        return !isOver && (lazy.addAll(values) | waiting.addAll(calls));
    }

    private void complete(Object own, Object result, Throwable error) {
        record.putAll(Json.of(
                "end",
                function.session.tick(),
                "branches",
                branches.stream().boxed().collect(Collectors.toList())));
        record.putAll(Json.of("novel", novel, "effects", effects));
        if (effects.size() > MOST_EFFECTS) record.putIfAbsent("quality", "truncated");
        if (error != null) {
            record.put("raised", take(snapshot -> snapshot.error(error)));
        } else {
            record.put(
                    "result",
                    take(snapshot -> snapshot.take(
                            Site.isUnit(result) ? null : result,
                            Redactor.nameOfResult(function.member),
                            Snapshot.tellsWidth(function.type.getReturnType().getDescriptor()))));
        }
        Object after = own == null ? null : take(snapshot -> snapshot.receiver(own));
        if (function.isConstructor) {
            record.put(
                    "receiver",
                    after != null
                            ? after
                            : Json.of(
                                    "t",
                                    "instance",
                                    "id",
                                    Serials.next(),
                                    "type",
                                    Kind.nameOf(function.owner),
                                    "partial",
                                    true));
        } else if (after != null && differ(after, record.get("receiver"))) {
            record.put("receiver_after", after);
        }
        Map<String, Object> changed = new LinkedHashMap<>();
        given.forEach((name, before) -> {
            Object now = before instanceof JsonObject ? argument(function.parameters.indexOf(name)) : before;
            if (differ(now, before)) changed.put(name, now);
        });
        record.put("args_after", pairs(changed));
        boolean isHistory = function.form == Symbol.Form.GENERATED || (function.session.focus.isSet && !isWanted);
        if (isHistory) record.put("supporting", true);
    }

    private Object argument(int at) {
        boolean isWidthKnown = Snapshot.tellsWidth(function.type.getArgumentTypes()[at].getDescriptor());
        return take(snapshot -> snapshot.take(args[at], function.parameters.get(at), isWidthKnown));
    }

    /** The history of the run may have got a hole between the two. */
    static boolean differ(Object one, Object other) {
        return !Objects.equals(one, other) && !whole(one).equals(whole(other));
    }

    private static String whole(Object value) {
        return Json.write(value).replace("\"whole_history\":false", "\"whole_history\":true");
    }

    private static List<Object> pairs(Map<String, Object> values) {
        return values.entrySet().stream()
                .map(entry -> Json.list(entry.getKey(), entry.getValue()))
                .collect(Collectors.toList());
    }
}
