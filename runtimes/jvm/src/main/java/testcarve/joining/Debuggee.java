package testcarve.joining;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.Bootstrap;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.InvocationException;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.MethodEntryEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.MethodEntryRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Calls methods in a JVM over JDWP. They run in a housekeeping thread of the JDK's, and no other is ever stopped. */
final class Debuggee implements AutoCloseable {
    private static final int PATIENCE = 15_000;

    private final VirtualMachine machine;
    private final List<ObjectReference> kept = new ArrayList<>();
    private ThreadReference thread;

    Debuggee(String host, String port) throws Exception {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(each -> each.transport().name().equals("dt_socket"))
                .findFirst()
                .orElseThrow();
        Map<String, Connector.Argument> arguments = connector.defaultArguments();
        Map.of("hostname", host, "port", port, "timeout", String.valueOf(PATIENCE))
                .forEach((name, value) -> arguments.get(name).setValue(value));
        machine = connector.attach(arguments);
    }

    boolean hasModules() {
        return !machine.version().startsWith("1.");
    }

    /** A debugger can call only in a thread that an event has stopped. The finalizer shrugs off the interrupt that wakes it for one. */
    void hold() throws Exception {
        thread = machine.allThreads().stream()
                .filter(each -> each.name().matches("Finalizer|Common-Cleaner"))
                .findFirst()
                .orElseThrow(() -> new IOException("it has not started yet; start it with suspend=n"));
        MethodEntryRequest request = machine.eventRequestManager().createMethodEntryRequest();
        request.addThreadFilter(thread);
        request.addClassFilter("java.lang.InterruptedException");
        request.addCountFilter(1);
        request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        request.enable();
        thread.interrupt();
        while (true) {
            EventSet events = machine.eventQueue().remove(PATIENCE);
            if (events == null) throw new IOException("no thread of it answers");
            for (Event event : events) {
                if (!(event instanceof MethodEntryEvent)) continue;
                machine.eventRequestManager().deleteEventRequest(request);
                return;
            }
        }
    }

    void release() {
        kept.forEach(ObjectReference::enableCollection);
        kept.clear();
        thread.resume();
    }

    /** The `owner` is an object, or the name of a class. `method` is a name and the start of a descriptor. */
    Value call(Object owner, String method, Object... args) throws Exception {
        ClassType type = (ClassType)
                (owner instanceof String
                        ? type((String) owner)
                        : owner instanceof ClassType ? owner : ((ObjectReference) owner).referenceType());
        com.sun.jdi.Method found = type.allMethods().stream()
                .filter(each -> (each.name() + each.signature()).startsWith(method))
                .findFirst()
                .orElseThrow();
        List<Value> values = new ArrayList<>();
        for (Object arg : args) {
            values.add(
                    arg instanceof String
                            ? keep(machine.mirrorOf((String) arg))
                            : arg instanceof Integer
                                    ? machine.mirrorOf((Integer) arg)
                                    : arg instanceof Long
                                            ? machine.mirrorOf((Long) arg)
                                            : arg instanceof Boolean ? machine.mirrorOf((Boolean) arg) : (Value) arg);
        }
        int alone = ClassType.INVOKE_SINGLE_THREADED;
        try {
            if (found.isConstructor()) return keep(type.newInstance(thread, found, values, alone));
            return keep(
                    found.isStatic()
                            ? type.invokeMethod(thread, found, values, alone)
                            : ((ObjectReference) owner).invokeMethod(thread, found, values, alone));
        } catch (InvocationException thrown) {
            throw new IOException(text(call(keep(thrown.exception()), "toString(")));
        }
    }

    ArrayReference array(String itemType, Value... items) throws Exception {
        ArrayReference array = (ArrayReference) call(
                "java.lang.reflect.Array",
                "newInstance(Ljava/lang/Class;I)",
                type(itemType).classObject(),
                items.length);
        if (items.length > 0) array.setValues(List.of(items));
        return array;
    }

    static String text(Value value) {
        return ((StringReference) value).value();
    }

    @Override
    public void close() {
        try {
            machine.dispose();
        } catch (VMDisconnectedException gone) {
            return;
        }
    }

    private ReferenceType type(String name) throws Exception {
        if (name.equals("java.lang.Class")) return machine.classesByName(name).get(0);
        return ((ClassObjectReference) call("java.lang.Class", "forName(Ljava/lang/String;Z", name, true, null))
                .reflectedType();
    }

    private <T extends Value> T keep(T value) {
        if (value instanceof ObjectReference) {
            ((ObjectReference) value).disableCollection();
            kept.add((ObjectReference) value);
        }
        return value;
    }
}
