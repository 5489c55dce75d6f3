package testcarve.joining;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.tools.attach.VirtualMachine;

/** Loads the agent into a JVM on this machine. Its arguments are the process and the jar; the agent's option is its input. */
public final class Attaching {
    private Attaching() {}

    public static void main(String[] args) {
        try {
            String option = new String(System.in.readAllBytes(), UTF_8);
            VirtualMachine machine = VirtualMachine.attach(args[0]);
            try {
                machine.loadAgent(args[1], option);
            } finally {
                machine.detach();
            }
        } catch (Exception error) {
            if ("0".equals(error.getMessage())
                    || String.valueOf(error.getMessage()).endsWith(": 0")) {
                return;
            } // that is how a JVM 8 says yes
            System.err.println(error.getMessage());
            System.exit(1);
        }
    }
}
