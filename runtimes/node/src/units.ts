// Answers the core's questions about texts, without running them: one JSON request a line.
import type * as t from "@babel/types";
import { createInterface } from "node:readline";
import { edited, Lines } from "./instrument/edits";
import type { Plan } from "./instrument/plan";
import { Prober } from "./instrument/probing";
import { stopAt } from "./instrument/stops";
import { childrenOf, parsed } from "./instrument/syntax";
import { LINE, pointsOf } from "./outline/coverage";
import { emptied, unchecked } from "./outline/emptying";
import { breaksOf } from "./outline/faults";
import { layoutOf } from "./outline/layout";
import { shapesOf } from "./outline/shapes";
import { restyled } from "./outline/styling";
import { Divider } from "./outline/units";

interface Text {
  path: string;
  source: string;
  /** A function's name, a line, a fault's number or a style. */
  name: string;
}

function described({ digest, functions }: Plan): object {
  return { digest, symbols: functions.map((each) => ({ r: "symbol", ...each })) };
}

const ANSWERS: Record<string, (program: t.Program, text: Text) => object> = {
  layout: (program, { source }) => layoutOf(program, source),
  restyle: (program, { source, name }) => ({ source: restyled(program, source, JSON.parse(name)) }),
  stop: (program, { source, name }) => stopAt(program, new Lines(source), Number(name)) && {},
  literals(program) {
    const within = (node: t.Node): string[] =>
      /^(String|Numeric)Literal$/.test(node.type) ? [String(Object(node).value)] : childrenOf(node).flatMap(within);
    return { literals: within(program) };
  },
  outline(program, { source, path }) {
    const { units, imports, effects } = new Divider(source, path, program);
    return { units, imports: [...imports], effects: [...effects] };
  },
  symbols: (program, { source, path }) => described(new Prober(source, path, false).probe(program).plan),
  shapes(program, { source, path }) {
    const { plan, nodes } = new Prober(source, path, false).probe(program);
    const classes = plan.classes.map(({ name }) => name);
    return { ...described(plan), ...shapesOf(program, nodes), enums: plan.enums, classes };
  },
  arcs(program, { source }) {
    const arcs = pointsOf(program, new Lines(source)).map(({ arc }) => arc);
    const lines = arcs.flatMap(([from, to]) => (from === LINE ? to : []));
    return { lines, branches: arcs.filter(([from]) => from !== LINE) };
  },
  empty(program, { source, path, name }) {
    const { units, owners } = new Divider(source, path, program);
    const [node] = [...owners].find(([, at]) => units[at]!.name === name) ?? [];
    return node ? { source: emptied(source, path, node) } : { error: `${path} has no function ${name}` };
  },
  faults(program, { source, path }) {
    const [lines, unplaced] = [new Lines(source), { symbol: "", spot: "", at_import: false }];
    const faults = breaksOf(program, source)[0].map(({ edit, description }, index) => {
      return { path, index, line: lines.at(edit[0]), description, ...unplaced };
    });
    return { faults };
  },
  break(program, { source, path, name }) {
    const broken = edited(source, [breaksOf(program, source)[0][Number(name)]!.edit]);
    parsed(broken, path);
    return { source: unchecked(broken, path) };
  },
};

createInterface({ input: process.stdin }).on("line", (line) => {
  let reply: object;
  try {
    const { do: what, ...text } = JSON.parse(line);
    reply = ANSWERS[what]!(parsed(text.source, text.path), text);
  } catch (error) {
    reply = { error: (error as Error).message };
  }
  const text = JSON.stringify(reply, (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value));
  process.stdout.write(`${text}\n`);
});
