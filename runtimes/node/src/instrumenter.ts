// The parser's bundle. It is loaded only for a file that has not been met before.
import { edited, Lines } from "./instrument/edits";
import type { Instrumented } from "./instrument/plan";
import { Prober, type Stop } from "./instrument/probing";
import { stopAt } from "./instrument/stops";
import { parsed } from "./instrument/syntax";

export { mark } from "./suite/marking";

/** Throws if the file does not parse, with its probes or without. `line` and `when` are those of `--through`. */
export function instrument(source: string, path: string, line = 0, when = ""): Instrumented {
  const { plan, edits } = probed(source, path, line, when);
  const code = edited(source, edits);
  parsed(code, path);
  return { code, plan };
}

/**
 * For a module that has run already, and so can get no variable or class block. V8 may refuse a change of a function
 * that shares a line with its braces, or that is waiting, so each later text leaves more of those alone.
 */
export function instrumentLoaded(source: string, path: string, line: number, when: string) {
  const [{ plan, edits, nodes }, lines] = [probed(source, path, line, when), new Lines(source)];
  const outermost = nodes.filter((_, at) => plan.functions[at]!.outer < 0);
  const tight = outermost.filter(({ start, end, body }) => {
    const [first, last] = body.type === "BlockStatement" ? [body.body[0], body.body.at(-1)] : [];
    return !first || lines.at(first.start!) === lines.at(start!) || lines.at(last!.end!) === lines.at(end!);
  });
  const waiting = nodes.filter((each) => each.async || each.generator);
  const inFunctions = edits.filter(([, , text]) => !/^(;var \$tc_|static\{)/.test(text));
  const without = (left: typeof nodes, what: string) => {
    const kept = inFunctions.filter(([at]) => !left.some(({ body }) => body.start! <= at && at <= body.end!));
    return { text: edited(source, kept), leftOut: what };
  };
  const [short, long] = ["one-line functions", "async functions and generators"];
  const attempts = [without([], ""), without(tight, short), without(waiting, long)];
  return { plan, attempts: [...attempts, without([...tight, ...waiting], `${short}, ${long}`)] };
}

/** With these functions left only those of their probes. */
export function lightened(source: string, path: string, shed: Map<number, Set<number>>) {
  const { plan, edits } = new Prober(source, path, false, undefined, shed).probe(parsed(source, path));
  return { code: edited(source, edits), shifts: plan.shifts };
}

function probed(source: string, path: string, line: number, when: string): Prober {
  const program = parsed(source, path);
  const stop: Stop | undefined = line ? [stopAt(program, new Lines(source), line), when] : undefined;
  return new Prober(source, path, false, stop).probe(program);
}
