// The parser's bundle. It is loaded only for a file that has not been met before.
import { edited, Lines } from "./instrument/edits";
import type { Instrumented } from "./instrument/plan";
import { Prober, type Stop } from "./instrument/probing";
import { stopAt } from "./instrument/stops";
import { parsed } from "./instrument/syntax";

export { mark } from "./suite/marking";

/** Throws if the file does not parse, with its probes or without. `line` and `when` are those of `--through`. */
export function instrument(source: string, path: string, line = 0, when = ""): Instrumented {
  const program = parsed(source, path);
  const stop: Stop | undefined = line ? [stopAt(program, new Lines(source), line), when] : undefined;
  const { plan, edits } = new Prober(source, path, false, stop).probe(program);
  const code = edited(source, edits);
  parsed(code, path);
  return { code, plan };
}
