// The parser's bundle. The recorder loads it only for a file that it has not met before.
import { edited } from "./instrument/edits";
import type { Instrumented } from "./instrument/plan";
import { Prober } from "./instrument/probing";
import { parsed } from "./instrument/syntax";

export { mark } from "./suite/marking";

/** Throws if the file does not parse, with its probes or without. */
export function instrument(source: string, path: string): Instrumented {
  const { plan, edits } = new Prober(source, path, false).probe(parsed(source, path));
  const code = edited(source, edits);
  parsed(code, path);
  return { code, plan };
}
