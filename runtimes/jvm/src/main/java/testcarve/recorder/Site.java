package testcarve.recorder;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import testcarve.bytecode.Pins;
import testcarve.bytecode.Symbol;
import testcarve.values.Kind;
import testcarve.values.Reflect;
import testcarve.values.Snapshot;

/** A call in the project's code that may reach outside. */
final class Site {
    enum Reach {
        OBJECT,
        /** The time or a random id, from a static method that a test can answer for. */
        PINNED,
        /** The time, from the clock that it is given. */
        CLOCK,
        VARIABLE,
        FILE
    }

    /** Their objects are never collaborators. */
    private static final Pattern VALUES = Pattern.compile(
            "\\[.*|java/(lang/(?!Runnable|Iterable|Appendable|AutoCloseable|Process$)|math/|time/|util/(stream|regex|concurrent/atomic)/"
                    + "|util/(\\w*(List|Map|Set|Iterator|Deque)|Collection|Map\\$Entry|Optional\\w*|UUID|Locale|Date)$|nio/file/Path$).*"
                    + "|kotlin/(?!jvm/functions|random).*|org/(slf4j|apache/(logging|commons/logging))/.*");

    private static final Pattern FILES = Pattern.compile(
            "java/nio/file/Files\\..*|kotlin/io/(path/Paths|Files)Kt\\..*|java/nio/channels/FileChannel\\.open"
                    + "|java/(io/(File(Reader|Writer|InputStream|OutputStream)|RandomAccessFile|PrintWriter)|util/Scanner)\\.<init>"
                    + "|java/io/File\\.(exists|is(File|Directory)|length|list.*|delete|mkdirs?|createNewFile|renameTo|can\\w+)");

    final Session session;
    final Reach reach;
    final String owner;
    final String name;
    final String descriptor;
    /** The code drops the answer. */
    final boolean isCommand;

    private final boolean isInPart;

    Site(Watched function, Reach reach, String owner, String name, String descriptor, boolean isCommand) {
        session = function.session;
        isInPart = function.form == Symbol.Form.PART;
        this.reach = reach;
        this.owner = owner;
        this.name = name;
        this.descriptor = descriptor;
        this.isCommand = isCommand;
    }

    /** Null if the call stays inside. `own` is the class that makes it. */
    static Reach reachOf(boolean isOnObject, String owner, String name, String descriptor, String own) {
        if (FILES.matcher(owner + "." + name).matches()) return Reach.FILE;
        if (owner.equals("java/time/Clock") || owner.equals("java/time/InstantSource")) {
            return isOnObject ? Reach.CLOCK : null;
        }
        if (isOnObject) return owner.equals(own) || VALUES.matcher(owner).matches() ? null : Reach.OBJECT;
        if (Pins.isPinned(owner, name, descriptor)) return Reach.PINNED;
        if (owner.startsWith("java/time/") && descriptor.startsWith("(Ljava/time/Clock;)")) return Reach.CLOCK;
        return (owner + "." + name + descriptor).startsWith("java/lang/System.getenv(Ljava") ? Reach.VARIABLE : null;
    }

    static boolean isUnit(Object value) {
        return value != null && value.getClass().getName().equals("kotlin.Unit");
    }

    /** Null if no recorded call is there to hear of it. */
    Asking asking(Object receiver) {
        if (reach == Reach.OBJECT && (receiver == null || Kind.of(receiver.getClass()).origin == Kind.Origin.PROJECT)) {
            return null;
        }
        Strand strand = Strand.current();
        if (strand.isBusy || (strand.top == null && !isInPart)) return null;
        Long serial = receiver == null ? null : Snapshot.FOREIGN.find(receiver);
        Frame frame = strand.top != null ? strand.top.recorded() : sender(serial);
        if (frame == null || !frame.hasRoom() || (reach == Reach.OBJECT && (serial == null || frame.isOn(receiver)))) {
            return null;
        }
        return new Asking(this, frame, receiver);
    }

    /** The JVM makes the call of a method reference in a class that has no probes. */
    Object listening(Object receiver, Object function) {
        Class<?>[] interfaces = function.getClass().getInterfaces();
        return Proxy.newProxyInstance(function.getClass().getClassLoader(), interfaces, (proxy, method, args) -> {
            Asking asking = Modifier.isAbstract(method.getModifiers()) ? asking(receiver) : null;
            if (asking != null) Probe.asked(asking, args == null ? new Object[0] : args);
            try {
                Object answer = Reflect.opened(method).invoke(function, args);
                if (asking != null) Probe.answered(answer, asking);
                return answer;
            } catch (InvocationTargetException thrown) {
                Probe.refused(thrown.getCause(), asking);
                throw withoutOurFrames(thrown.getCause());
            }
        });
    }

    /** A lambda in another thread belongs to the only open call that holds its collaborator. */
    private Frame sender(Long serial) {
        Frame[] holders = session.open.stream()
                .filter(frame -> serial != null && frame.parent == null && frame.collaborators.contains(serial))
                .toArray(Frame[]::new);
        return holders.length == 1 ? holders[0] : null;
    }

    private static Throwable withoutOurFrames(Throwable error) {
        List<StackTraceElement> frames = new ArrayList<>(Arrays.asList(error.getStackTrace()));
        int end = 0;
        while (end < frames.size() && !frames.get(end).getClassName().equals(Site.class.getName())) end++;
        if (end + 1 >= frames.size()) return error;
        int start = end;
        while (start > 0
                && frames.get(start - 1).getClassName().matches("(java\\.lang|jdk\\.internal|sun)\\.reflect\\..*")) {
            start--;
        }
        frames.subList(start, end + 2).clear();
        error.setStackTrace(frames.toArray(new StackTraceElement[0]));
        return error;
    }
}
