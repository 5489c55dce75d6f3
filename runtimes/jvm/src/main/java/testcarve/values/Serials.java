package testcarve.values;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Numbers objects by their identity, and keeps none alive. */
public final class Serials {
    private static final AtomicLong LAST = new AtomicLong();

    private final Map<Key, Long> numbers = new ConcurrentHashMap<>();
    private final ReferenceQueue<Object> gone = new ReferenceQueue<>();

    public static long next() {
        return LAST.incrementAndGet();
    }

    public long of(Object value) {
        for (Reference<?> key = gone.poll(); key != null; key = gone.poll()) numbers.remove(key);
        Long known = find(value);
        return known != null ? known : numbers.computeIfAbsent(new Key(value, gone), key -> next());
    }

    /** Null if it has none. */
    public Long find(Object value) {
        return numbers.get(new Key(value, null));
    }

    private static final class Key extends WeakReference<Object> {
        private final int hash;

        Key(Object value, ReferenceQueue<Object> queue) {
            super(value, queue);
            hash = System.identityHashCode(value);
        }

        @Override
        public int hashCode() {
            return hash;
        }

        @Override
        public boolean equals(Object other) {
            return other == this || (other instanceof Key && get() != null && ((Key) other).get() == get());
        }
    }
}
