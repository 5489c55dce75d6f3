// Answers the core's questions about texts, without running them: one JSON request a line.
import { createInterface } from "node:readline";
import { Lines } from "./instrument/edits";
import { Prober } from "./instrument/probing";
import { stopAt } from "./instrument/stops";
import { parsed } from "./instrument/syntax";
import { LINE, pointsOf } from "./outline/coverage";
import { emptied } from "./outline/emptying";
import { Divider } from "./outline/units";

interface Request {
  do: "outline" | "arcs" | "empty" | "stop" | "symbols";
  path: string;
  source: string;
  name?: string;
}

function answer({ do: what, path, source, name }: Request): object {
  const program = parsed(source, path);
  if (what === "stop") return stopAt(program, new Lines(source), Number(name)) && {};
  if (what === "symbols") {
    const { digest, functions } = new Prober(source, path, false).probe(program).plan;
    return { digest, symbols: functions.map((each) => ({ r: "symbol", ...each })) };
  }
  if (what === "arcs") {
    const arcs = pointsOf(program, new Lines(source)).map(({ arc }) => arc);
    const lines = arcs.flatMap(([from, to]) => (from === LINE ? to : []));
    return { lines, branches: arcs.filter(([from]) => from !== LINE) };
  }
  const { units, owners, imports, effects } = new Divider(source, path, program);
  if (what === "outline") return { units, imports: [...imports], effects: [...effects] };
  const [node] = [...owners].find(([, at]) => units[at]!.name === name) ?? [];
  return node ? { source: emptied(source, path, node) } : { error: `${path} has no function ${name}` };
}

createInterface({ input: process.stdin }).on("line", (line) => {
  let reply: object;
  try {
    reply = answer(JSON.parse(line));
  } catch (error) {
    reply = { error: (error as Error).message };
  }
  const text = JSON.stringify(reply, (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value));
  process.stdout.write(`${text}\n`);
});
