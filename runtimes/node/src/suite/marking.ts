// Puts the tracker's probes into a file. They move no line, and are valid TypeScript, as a runner may check types.
import type * as t from "@babel/types";
import { digestOf, linesOf } from "../instrument/digests";
import { type Edit, edited, Lines } from "../instrument/edits";
import { checkEdited, parsed } from "../instrument/syntax";
import { pointsOf } from "../outline/coverage";
import { Divider } from "../outline/units";
import { LOADED, LOADING, type Marks, TRACKER } from "./marks";

type Wrap = [node: t.Node, before: string, after: string];

/** Throws if the file does not parse, with its probes or without. */
export function mark(source: string, path: string, covers: boolean): { code: string; plan: Marks } {
  const program = parsed(source, path);
  const { units, owners, hasTests } = new Divider(source, path, program);
  const points = covers && !hasTests ? pointsOf(program, new Lines(source)) : [];
  const digest = digestOf(linesOf(source));
  // Jest lets the factory of a mock see only variables whose names begin so. A function is there before its module runs.
  const name = `mock$${digestOf([path]).slice(0, 8)}`;
  const probe = (number: number) => `typeof ${name}=="function"&&${name}(${number})`;

  const wraps: Wrap[] = program.body[0] ? [[program.body[0], `;${name}(${LOADING});`, ""]] : [];
  const entries: Edit[] = [];
  for (const [{ body }, unit] of owners) {
    const at = body.type === "BlockStatement" && (body.directives.at(-1)?.end ?? body.start! + 1);
    if (at) entries.push([at, at, `;${probe(unit)};`]);
    else wraps.push([body, `{${probe(unit)};return(`, ")}"]);
  }
  points.forEach(({ node, place }, at) => {
    const hit = probe(units.length + at);
    if (place === "before") wraps.push([node, `;${hit};`, ""]);
    else if (place === "otherwise") wraps.push([node, "", ` else{${hit}}`]);
    else wraps.push(place === "statement" ? [node, `{${hit};`, "}"] : [node, `(${hit},`, ")"]);
  });

  // It has no annotation, as Node may be given a .ts file as it is. What `Object` returns is of any type.
  const [anything, hook] = ["globalThis.Object(globalThis)", `${name}$`];
  const asked = `${anything}.process?.${TRACKER}?.file(${JSON.stringify(path)},"${digest}")`;
  const helper = `function ${name}(n=0){(${hook}||(${hook}=${asked}))?.(n)}var ${hook}=${anything}.${hook}`;
  const code = `${edited(source, [...entries, ...nested(wraps)])}\n;${name}(${LOADED});${helper}\n`;
  checkEdited(code, path, program);
  const known = units.map(({ name, names }) => ({ name, names }));
  return { code, plan: { path, digest, hasTests, units: known, arcs: points.map(({ arc }) => arc) } };
}

/** Where several meet, one closes before the next opens, and an outer one is outside. */
function nested(wraps: Wrap[]): Edit[] {
  const outerFirst = wraps.toSorted(([one], [other]) => one.start! - other.start! || other.end! - one.end!);
  const closing = outerFirst.map(([{ end }, , after]): Edit => [end!, end!, after]).reverse();
  return [...closing, ...outerFirst.map(([{ start }, before]): Edit => [start!, start!, before])];
}
