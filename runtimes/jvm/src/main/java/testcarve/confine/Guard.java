package testcarve.confine;

import java.io.File;
import java.lang.instrument.Instrumentation;
import java.nio.file.Path;
import java.nio.file.Paths;
import testcarve.bytecode.Hooks;
import testcarve.values.Json;

/** Stops what would reach outside the sandbox, at the JDK's own doors. Native code can pass it. */
public final class Guard {
    public static final String REFUSED = "the sandbox stopped it: ";

    private static Path sandbox;
    private static boolean isContained;
    /** Null while nothing is guarded. */
    private static volatile Path writable;

    private static volatile String refusal;
    private static volatile boolean isInTest;

    private Guard() {}

    static void install(Path base, boolean hasOsSandbox, Instrumentation instrumentation) {
        sandbox = base;
        isContained = hasOsSandbox;
        new Hooks()
                .on(
                        (owner, args) -> refuse(isInTest, "it ends the process"),
                        "java/lang/Runtime.exit(",
                        "java/lang/Runtime.halt(")
                .on((owner, args) -> refuse(writable != null, "it starts a process"), "java/lang/ProcessImpl.start(")
                .on(
                        (owner, args) -> refuse(writable != null, "it opens the network"),
                        "java/net/Socket.connect(",
                        "java/net/ServerSocket.bind(",
                        "java/net/DatagramSocket.send(",
                        "sun/nio/ch/SocketChannelImpl.connect(",
                        "sun/nio/ch/SocketChannelImpl.blockingConnect(",
                        "sun/nio/ch/ServerSocketChannelImpl.bind(",
                        "sun/nio/ch/DatagramChannelImpl.send(",
                        "sun/nio/ch/DatagramChannelImpl.connect(",
                        "sun/nio/ch/AsynchronousSocketChannelImpl.connect(")
                .on(
                        (owner, args) -> write(args[0]),
                        "java/io/FileOutputStream.<init>(Ljava/io/File;Z)",
                        "java/nio/file/Files.delete",
                        "java/nio/file/Files.createDirectory(",
                        "java/nio/file/Files.newOutputStream(",
                        "java/nio/file/Files.setAttribute(",
                        "java/nio/file/Files.setPosixFilePermissions(",
                        "java/nio/file/Files.setLastModifiedTime(")
                .on((owner, args) -> write(args[1]), "java/nio/file/Files.copy(")
                .on(
                        (owner, args) -> Json.list(owner, args[0], args[args.length > 1 ? 1 : 0])
                                .forEach(Guard::write),
                        "java/nio/file/Files.move(",
                        "java/nio/file/Files.createLink(",
                        "java/nio/file/Files.createSymbolicLink(",
                        "java/io/File.renameTo(")
                .on(
                        (owner, args) -> write(owner),
                        "java/io/File.delete",
                        "java/io/File.mkdir(",
                        "java/io/File.createNewFile(",
                        "java/io/File.set")
                .on(
                        (owner, args) -> write(
                                String.valueOf(args[1]).matches("rw.?|.*(WRITE|APPEND|DELETE_ON_CLOSE).*")
                                        ? args[0]
                                        : null),
                        "java/io/RandomAccessFile.<init>(Ljava/io/File;",
                        "java/nio/file/Files.newByteChannel(Ljava/nio/file/Path;Ljava/util/Set;",
                        "java/nio/channels/FileChannel.open(Ljava/nio/file/Path;Ljava/util/Set;",
                        "java/nio/channels/AsynchronousFileChannel.open(Ljava/nio/file/Path;Ljava/util/Set;")
                .install(instrumentation);
    }

    /** A generated test may write only temporary files. One of the project's own may do whatever an OS sandbox allows. */
    public static void begin(boolean isGenerated) {
        refusal = null;
        isInTest = true;
        writable = isGenerated ? Paths.get(System.getProperty("java.io.tmpdir")) : isContained ? null : sandbox;
    }

    /** What it refused, if anything, though the code may have swallowed that. It stays on guard for threads that go on. */
    public static String end() {
        return refusal;
    }

    public static void letExit() {
        isInTest = false;
    }

    private static void write(Object place) {
        Path allowed = writable;
        if (allowed == null || !(place instanceof File || place instanceof Path)) return;
        Path path = Paths.get(place.toString()).toAbsolutePath().normalize();
        refuse(
                !path.startsWith(allowed) && !path.toString().equals("/dev/null"),
                "it writes " + path.getFileName() + ", outside its temporary folder");
    }

    private static void refuse(boolean isForbidden, String what) {
        if (!isForbidden) return;
        refusal = REFUSED + what;
        throw new SecurityException(refusal);
    }
}
