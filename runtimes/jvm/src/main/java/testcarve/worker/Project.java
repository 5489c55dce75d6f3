package testcarve.worker;

import static org.objectweb.asm.Opcodes.ACC_ENUM;
import static org.objectweb.asm.Opcodes.ACC_FINAL;
import static org.objectweb.asm.Opcodes.ACC_RECORD;

import com.grack.nanojson.JsonObject;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.tree.ClassNode;
import testcarve.bytecode.Code;
import testcarve.bytecode.Plan;
import testcarve.bytecode.Source;
import testcarve.bytecode.Symbol;

/** The project's compiled classes. Each run loads them anew, so that no static state is left from the one before. */
final class Project {
    final Source.Index sources;
    /** Finds class files, and loads none. */
    final ClassLoader files;

    private final List<String> folders;
    private final Map<String, byte[]> metered = new ConcurrentHashMap<>();
    private final Map<String, Source> sourceOfClass = new ConcurrentHashMap<>();
    private Map<String, List<String>> classesByPath;

    Project(List<String> folders, Source.Index sources) {
        this.folders = folders;
        this.sources = sources;
        files = new URLClassLoader(urls(folders));
    }

    /** The folders of the `overlay` come first. */
    Loader loader(List<String> overlay, Map<String, byte[]> broken) {
        return new Loader(overlay, broken);
    }

    /** Null if it is no class of the project's that has been loaded. */
    Source sourceOf(String className) {
        return sourceOfClass.get(className.replace('.', '/'));
    }

    /** The records that a trace would have of their functions and constructors. */
    List<Object> symbols(List<String> paths) throws IOException {
        List<Object> found = new ArrayList<>();
        for (String path : paths) {
            for (Plan plan : plans(path)) {
                plan.symbols.stream()
                        .filter(each -> each.form == Symbol.Form.WRITTEN
                                || each.form == Symbol.Form.PART
                                || (each.form == Symbol.Form.GENERATED && each.isConstructor()))
                        .forEach(each -> found.add(each.record()));
            }
        }
        return found;
    }

    List<Object> faults(List<String> paths) throws IOException {
        List<Object> found = new ArrayList<>();
        for (String path : paths) {
            int index = 0;
            for (Plan plan : plans(path)) {
                for (Fault fault : Fault.in(plan)) found.add(fault.record(index++));
            }
        }
        return found;
    }

    /** The classes that a break changes, by name. It has a `fault`, or the `name` of a function to empty. Null if that is not there. */
    Map<String, byte[]> broken(JsonObject wanted) throws IOException {
        int index = wanted.getInt("fault", -1);
        for (Plan plan : plans(wanted.getString("path"))) {
            if (wanted.get("fault") != null) {
                List<Fault> faults = Fault.in(plan);
                if ((index -= faults.size()) >= 0) continue;
                faults.get(index + faults.size()).seed();
                return Collections.singletonMap(plan.node.name, finished(plan));
            }
            for (Symbol symbol : plan.symbols) {
                if (symbol.form != Symbol.Form.WRITTEN
                        || !symbol.id.equals(plan.source.path + "::" + wanted.get("name"))) {
                    continue;
                }
                return Emptying.empty(symbol)
                        ? Collections.singletonMap(plan.node.name, finished(plan))
                        : Collections.emptyMap();
            }
        }
        return null;
    }

    private List<Plan> plans(String path) throws IOException {
        if (classesByPath == null) index();
        List<Plan> plans = new ArrayList<>();
        for (String name : classesByPath.getOrDefault(path, Collections.emptyList())) {
            plans.add(planOf(bytes(folders, name)));
        }
        return plans;
    }

    private void index() throws IOException {
        classesByPath = new HashMap<>();
        for (String folder : folders) {
            try (Stream<Path> all = Files.walk(Paths.get(folder))) {
                for (Path file : all.filter(each -> each.toString().endsWith(".class"))
                        .sorted()
                        .collect(Collectors.toList())) {
                    ClassNode node = new ClassNode();
                    new ClassReader(Files.readAllBytes(file)).accept(node, ClassReader.SKIP_CODE);
                    Source source = sources.of(node);
                    if (source != null) {
                        classesByPath
                                .computeIfAbsent(source.path, any -> new ArrayList<>())
                                .add(node.name);
                    }
                }
            }
        }
    }

    private Plan planOf(byte[] bytes) {
        ClassNode node = Code.read(bytes);
        Source source = sources.of(node);
        if (source != null) sourceOfClass.put(node.name, source);
        return source == null ? null : new Plan(node, source);
    }

    /** A stand-in is a subclass, so nothing stays final that need not. */
    private byte[] finished(Plan plan) {
        Meter.probe(plan);
        if (!Code.is(plan.node.access, ACC_ENUM | ACC_RECORD)) plan.node.access &= ~ACC_FINAL;
        plan.node.methods.forEach(method -> method.access &= ~ACC_FINAL);
        return Code.write(plan.node, files);
    }

    private byte[] metered(String name) {
        byte[] bytes = bytes(folders, name);
        Plan plan = bytes == null ? null : planOf(bytes);
        try {
            return plan == null ? bytes : finished(plan);
        } catch (RuntimeException tooLarge) {
            return bytes; // the recorder has reported it
        }
    }

    private static byte[] bytes(List<String> places, String name) {
        try {
            for (String folder : places) {
                Path file = Paths.get(folder, name + ".class");
                if (Files.isRegularFile(file)) return Files.readAllBytes(file);
            }
            return null;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static URL[] urls(List<String> places) {
        List<URL> urls = new ArrayList<>();
        try {
            for (String folder : places) urls.add(new File(folder).toURI().toURL());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return urls.toArray(new URL[0]);
    }

    final class Loader extends URLClassLoader {
        final Map<Class<?>, Class<?>> standIns = new HashMap<>();
        Sightings sightings;
        private final List<String> overlay;
        private final Map<String, byte[]> broken;

        private Loader(List<String> overlay, Map<String, byte[]> broken) {
            super(urls(Stream.concat(overlay.stream(), folders.stream()).collect(Collectors.toList())));
            this.overlay = overlay;
            this.broken = broken;
            setDefaultAssertionStatus(true); // as Maven and Gradle run tests
        }

        /** The libraries are asked only for what the project lacks, since a search through their jars is slow. */
        @Override
        protected synchronized Class<?> loadClass(String className, boolean resolves) throws ClassNotFoundException {
            Class<?> loaded = findLoadedClass(className);
            if (loaded != null || className.startsWith("java.")) {
                return loaded != null ? loaded : super.loadClass(className, resolves);
            }
            String name = className.replace('.', '/');
            byte[] bytes = broken.containsKey(name) ? broken.get(name) : bytes(overlay, name);
            if (bytes == null) bytes = metered.computeIfAbsent(name, Project.this::metered);
            if (bytes == null) return getParent().loadClass(className);
            return define(
                    className,
                    sightings != null && !sourceOfClass.containsKey(name) ? sightings.watching(bytes) : bytes);
        }

        @SuppressWarnings("deprecation")
        Class<?> define(String className, byte[] bytes) {
            String own = className.substring(0, Math.max(className.lastIndexOf('.'), 0));
            if (!own.isEmpty() && getPackage(own) == null) definePackage(own, null, null, null, null, null, null, null);
            return defineClass(className, bytes, 0, bytes.length);
        }
    }
}
