// The parser's bundle. It is loaded only for a file that has not been met before.
import { edited, Lines } from "./instrument/edits";
import type { FunctionPlan, Instrumented } from "./instrument/plan";
import { Prober, type Stop } from "./instrument/probing";
import { stopAt } from "./instrument/stops";
import { checkEdited, parsed } from "./instrument/syntax";

export { mark } from "./suite/marking";

/** Throws if the file does not parse, with its probes or without. `line` and `when` are those of `--through`. */
export function instrument(source: string, path: string, line = 0, when = ""): Instrumented {
  const program = parsed(source, path);
  const { plan, edits } = probed(source, path, line, when, program);
  const code = edited(source, edits);
  checkEdited(code, path, program);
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

/**
 * A function of the output counts as the source's that starts on the line which `lineOf` gives, if it has the same
 * branches. Any other, such as a compiler's helper, gets no probes and no id.
 */
export function instrumentCompiled(
  text: string,
  source: string,
  path: string,
  lineOf: (line: number, column: number) => number,
): Instrumented {
  const [{ plan: own }, program] = [probed(source, path, 0, ""), parsed(text, "output.js")];
  const { plan: first, nodes } = new Prober(text, path, false).probe(program);
  const free = new Set(own.functions);
  const ways = ({ branches }: FunctionPlan) => branches.map(([, outcome]) => outcome).join();
  const origins = nodes.map(({ body }, at) => {
    const line = lineOf(body.loc!.start.line, body.loc!.start.column);
    const fitting = [...free].filter((each) => each.first_line <= line && line <= each.last_line);
    const latest = Math.max(...fitting.map((each) => each.first_line));
    const found = fitting.find((each) => each.first_line === latest && ways(each) === ways(first.functions[at]!));
    free.delete(found!);
    return found;
  });
  const prober = new Prober(text, path, false, undefined, new Set(origins.flatMap((each, at) => (each ? [] : at))));
  prober.plan.digest = own.digest;
  const { plan, edits } = prober.probe(program);
  const functions = plan.functions.map((each, at) => ({ ...each, ...(origins[at] ?? { id: "" }), outer: each.outer }));
  const hidden = (name: string) => own.classes.find((each) => each.name === name)?.hidden ?? [];
  const classes = plan.classes.map((each) => ({ ...each, hidden: hidden(each.name) }));
  return { code: edited(text, edits), plan: { ...plan, functions, classes, enums: own.enums } };
}

function probed(source: string, path: string, line: number, when: string, program = parsed(source, path)): Prober {
  const stop: Stop | undefined = line ? [stopAt(program, new Lines(source), line), when] : undefined;
  return new Prober(source, path, false, stop).probe(program);
}
