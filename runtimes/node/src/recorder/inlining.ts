// V8 inlines a function by the size of its bytecode, which probes make several times bigger even where they are off.
import { setFlagsFromString } from "node:v8";

/** V8's own limits, five times over; that for a tiny function must also hold the probes at its start and end. */
const LIMITS = { "": 2300, "-cumulative": 4600, "-absolute": 23_000, "-small": 320 };

/** V8 complains on standard error of a flag that it does not know. */
let isDue = /^2[0-4]\./.test(process.versions.node);

export function allowForProbes(): void {
  if (!isDue) return;
  isDue = false;
  for (const [kind, bytes] of Object.entries(LIMITS)) setFlagsFromString(`--max-inlined-bytecode-size${kind}=${bytes}`);
}
