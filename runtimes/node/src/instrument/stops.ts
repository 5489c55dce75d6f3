// Where `--through` stops for a line.
import type * as t from "@babel/types";
import type { Lines } from "./edits";
import { childrenOf, isFunction } from "./syntax";

/** The first statement or body of a function that starts on the line, or else the innermost that holds it. */
export function stopAt(program: t.Program, lines: Lines, line: number): t.Node {
  const found: [node: t.Node, first: number][] = [];
  let holdsCode = false;
  const visit = (node: t.Node, parent: t.Node, isInFunction: boolean) => {
    const [first, last] = [lines.at(node.start!), lines.at(node.end!)];
    if (line < first || last < line) return;
    holdsCode ||= first === line;
    const isStatement = /(?<!Block)Statement$|^VariableDeclaration$/.test(node.type) && !/^(For|Lab)/.test(parent.type);
    const isLoopBody = /^For/.test(parent.type) && "body" in parent && parent.body === node;
    if (isInFunction && (isStatement || (isLoopBody && node.type !== "BlockStatement"))) found.push([node, first]);
    if (isFunction(node) && line <= lines.at(node.body.start!)) found.push([node.body, line]);
    for (const child of childrenOf(node)) visit(child, node, isInFunction || isFunction(node));
  };
  visit(program, program, false);
  const [stop] = found.find(([, first]) => first === line) ?? found.at(-1) ?? [];
  if (!holdsCode) throw new Error("starts no code; choose a line with a statement");
  if (!stop) throw new Error("is in no function; choose a line that is");
  return stop;
}
