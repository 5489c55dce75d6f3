package testcarve.recorder;

import com.grack.nanojson.JsonObject;
import java.time.Clock;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.Type;
import testcarve.secrets.Redactor;
import testcarve.values.Json;
import testcarve.values.Kind;
import testcarve.values.Snapshot;

/** One question to the outside, which becomes an effect of a recorded call. */
public final class Asking {
    final Site site;
    Object[] args;
    private final Frame frame;
    private final Object receiver;
    private final List<Object> given = new ArrayList<>();
    private Frame boundary;
    private long at;

    Asking(Site site, Frame frame, Object receiver) {
        this.site = site;
        this.frame = frame;
        this.receiver = receiver;
    }

    Void begin(Strand strand, Object[] values) {
        args = values;
        at = site.session.tick();
        if (site.reach == Site.Reach.FILE) FileStates.note(site, receiver, values, frame);
        if (site.reach != Site.Reach.OBJECT) return null;
        for (int index = 0; index < values.length - (isAwaited() ? 1 : 0); index++) given.add(argument(index));
        if (Kind.of(receiver.getClass()).origin == Kind.Origin.LAMBDA) {
            boundary = strand.push(Frame.outside(strand.top, Snapshot.FOREIGN.of(receiver)));
        } else if (Kind.of(receiver.getClass()).origin != Kind.Origin.JDK) {
            boundary = strand.push(Frame.boundary(strand.top, false));
        }
        return null;
    }

    Void end(Strand strand, Object answer, Throwable error) {
        if (boundary != null) strand.pop(boundary);
        if (Suspensions.isSuspended(answer)) {
            site.session.suspensions.park(this);
        } else if (args != null) {
            note(answer, error);
        }
        return null;
    }

    void note(Object answer, Throwable error) {
        if (site.reach == Site.Reach.OBJECT) {
            JsonObject effect = ofObject(receiver, site.owner + "." + site.name + site.descriptor);
            effect.putAll(Json.of("args", given, "awaited", isAwaited()));
            effect.putAll(
                    error != null
                            ? Json.of("raised", frame.take(snapshot -> snapshot.error(error)))
                            : Json.of("answer", answer(answer)));
            frame.addEffect(effect);
        } else if (error == null && site.reach == Site.Reach.PINNED) {
            String target = site.owner.replace('/', '.') + "." + site.name;
            frame.addEffect(Json.of(
                    "at",
                    at,
                    "kind",
                    site.name.equals("now") ? "timer" : "random",
                    "target",
                    target,
                    "answer",
                    take(answer, null)));
        } else if (error == null && site.reach == Site.Reach.VARIABLE) {
            frame.addEffect(Json.of(
                    "at", at, "kind", "environment", "target", args[0], "answer", take(answer, (String) args[0])));
        } else if (error == null && site.reach == Site.Reach.CLOCK) {
            noteTime(receiver != null ? receiver : args[0], answer);
        }
    }

    /** A clock of the JDK's is stopped in the test. Any other is a collaborator, which the JDK may ask out of sight. */
    private void noteTime(Object clock, Object answer) {
        Instant moment = answer instanceof Long
                ? Instant.ofEpochMilli((Long) answer)
                : answer instanceof Instant ? (Instant) answer : null;
        if (Snapshot.FOREIGN.find(clock) == null) {
            if (!Kind.isOfTheJdk(clock.getClass()) || answer instanceof ZoneId) return;
            LocalDateTime utc =
                    LocalDateTime.ofInstant(moment != null ? moment : ((Clock) clock).instant(), ZoneOffset.UTC);
            Object digits = Json.known(
                    "datetime",
                    utc.getYear(),
                    utc.getMonthValue(),
                    utc.getDayOfMonth(),
                    utc.getHour(),
                    utc.getMinute(),
                    utc.getSecond());
            frame.addEffect(Json.of("at", at, "kind", "clock", "target", "java.time.Clock.utc", "answer", digits));
        } else if (receiver != null) {
            answerOf(clock, site.name + site.descriptor, answer);
        } else {
            ZoneId zone = answer instanceof ZonedDateTime
                    ? ((ZonedDateTime) answer).getZone()
                    : answer instanceof OffsetDateTime ? ((OffsetDateTime) answer).getOffset() : ZoneOffset.UTC;
            if (moment == null) answerOf(clock, "getZone()Ljava/time/ZoneId;", zone);
            if (answer instanceof LocalDate) {
                moment = ((LocalDate) answer).atStartOfDay(zone).toInstant();
            } else if (answer instanceof LocalDateTime) {
                moment = ((LocalDateTime) answer).toInstant(ZoneOffset.UTC);
            } else if (answer instanceof ZonedDateTime || answer instanceof OffsetDateTime) {
                moment = Instant.from((java.time.temporal.Temporal) answer);
            }
            if (moment != null) answerOf(clock, "instant()Ljava/time/Instant;", moment);
        }
    }

    private void answerOf(Object clock, String method, Object answer) {
        JsonObject effect = ofObject(clock, "java/time/Clock." + method);
        effect.put("answer", take(answer, null));
        frame.addEffect(effect);
    }

    private JsonObject ofObject(Object owner, String signature) {
        String member = signature.substring(signature.indexOf('.') + 1, signature.indexOf('('));
        return Json.of(
                "at", at, "kind", "object", "on", Snapshot.FOREIGN.of(owner), "member", member, "signature", signature);
    }

    /** As a repository does, it may hand back the object that it was given, with some fields filled in. */
    private Object answer(Object answer) {
        for (int index = 0; index < given.size(); index++) {
            if (!Json.tag(given.get(index)).equals("instance") || (args[index] != answer && !site.isCommand)) continue;
            List<List<Object>> changed = new ArrayList<>(Json.each((JsonObject) argument(index), "fields"));
            changed.removeAll(Json.each((JsonObject) given.get(index), "fields"));
            changed.removeIf(field -> Json.tag(field.get(1)).matches("items|table|instance"));
            if (site.isCommand && changed.isEmpty()) continue;
            JsonObject echo = Json.known("argument", index, ((JsonObject) given.get(index)).get("type"));
            echo.put("named", changed);
            return echo;
        }
        return site.isCommand || Site.isUnit(answer) ? null : take(answer, Redactor.nameOfResult(site.name));
    }

    private Object argument(int index) {
        boolean isWidthKnown = Snapshot.tellsWidth(Type.getArgumentTypes(site.descriptor)[index].getDescriptor());
        String name = args.length == 1 ? Redactor.nameOfResult(site.name.replaceAll("^(set|.*By)", "get")) : null;
        return frame.take(snapshot -> snapshot.take(args[index], name, isWidthKnown));
    }

    private Object take(Object value, String name) {
        return frame.take(snapshot -> snapshot.take(
                value,
                name,
                Snapshot.tellsWidth(Type.getReturnType(site.descriptor).getDescriptor())));
    }

    private boolean isAwaited() {
        return site.descriptor.contains("Lkotlin/coroutines/Continuation;)");
    }
}
