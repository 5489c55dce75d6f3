// Keeps V8's optimiser from doing worse, or more work, because the program is recorded.
import { setFlagsFromString } from "node:v8";

/** V8's own limits, five times over; that for a tiny function must also hold the probes at its start and end. */
const INLINING = { "": 2300, "-cumulative": 4600, "-absolute": 23_000, "-small": 320 };
const TIMES_AS_PATIENT = 15;

const major = Number.parseInt(process.versions.node);
/** V8 complains on standard error of a flag that it does not know. */
const isKnown = major >= 20 && major <= 24 && major !== 21;
/** How much a function has to run before it is optimised. */
const [patience, usual] = major === 20 ? ["--interrupt-budget", 67_584] : ["--invocation-count-for-turbofan", 3000];
let allowsForProbes = false;

/** V8 inlines a function by the size of its bytecode, which probes make several times bigger even where they are off. */
export function allowForProbes(): void {
  if (allowsForProbes || !isKnown) return;
  allowsForProbes = true;
  for (const [kind, bytes] of Object.entries(INLINING))
    setFlagsFromString(`--max-inlined-bytecode-size${kind}=${bytes}`);
}

/** For work that is mostly over before optimising it has paid. What goes on for long is optimised all the same. */
export function patiently<T>(work: () => T): T {
  if (!isKnown) return work();
  setFlagsFromString(`${patience}=${usual * TIMES_AS_PATIENT}`);
  try {
    return work();
  } finally {
    setFlagsFromString(`${patience}=${usual}`);
  }
}

/** Otherwise each function of the program's that calls it would be compiled with a copy of the recorder in it. */
export function neverInlined<T extends (...args: never[]) => unknown>(callee: T): T {
  return new Proxy(callee, {});
}
