// How far the heap grows while a test runs. Garbage counts until it is collected.
import { GCProfiler, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const { memoryUsage } = process;

let collect: (() => void) | undefined;

/** Starts, and returns what ends it and gives the bytes. */
export function weigh(): () => number {
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc") as () => void;
  }
  collect();
  const [before, profiler] = [memoryUsage(), new GCProfiler()];
  profiler.start();
  return () => {
    const after = memoryUsage();
    const peaks = profiler.stop().statistics.map(({ beforeGC }) => beforeGC.heapStatistics.usedHeapSize);
    const heap = peaks.reduce((most, each) => Math.max(most, each), after.heapUsed) - before.heapUsed;
    return Math.max(0, heap) + Math.max(0, after.arrayBuffers - before.arrayBuffers);
  };
}
