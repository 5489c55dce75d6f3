// The lines and branches of a file. As in coverage.py, a branch is a step from one line to another.
import type * as t from "@babel/types";
import type { Lines } from "../instrument/edits";
import { bare, childrenOf, isClass, isFunction } from "../instrument/syntax";

export type Arc = [from: number, to: number];

/** Where its probe goes: in front of a statement of a block, or around a lone statement or an expression. */
export interface Point {
  arc: Arc;
  node: t.Node;
  place: "before" | "statement" | "expression" | "otherwise";
}

/** What a line's arc comes from. */
export const LINE = -1;

const RUNS = /(?<!Block|Empty)Statement$|^(Variable|Class)Declaration$/;
const BLOCKS = /^(Program|BlockStatement|StaticBlock|SwitchCase)$/;

export function pointsOf(node: t.Node, lines: Lines, following?: t.Node): Point[] {
  if ("declare" in node && node.declare) return [];
  const line = (each: t.Node) => lines.at(each.start!);
  const start = (each: t.Node) => line((each.type === "BlockStatement" && each.body[0]) || each);
  const points: Point[] = [];
  const add = (from: number, to: number, at: t.Node, place: Point["place"]) =>
    points.push({ arc: [from, to], node: at, place });

  if (node.type === "IfStatement") {
    const [yes, no] = [start(node.consequent), node.alternate ? start(node.alternate) : following && line(following)];
    if (yes !== no) {
      add(line(node), yes, node.consequent, "statement");
      add(line(node), no ?? -line(node), node.alternate ?? node, node.alternate ? "statement" : "otherwise");
    }
  }
  if (node.type === "ConditionalExpression" && line(node.consequent) !== line(node.alternate)) {
    for (const arm of [node.consequent, node.alternate]) add(line(node), line(arm), arm, "expression");
  }
  for (const { consequent } of node.type === "SwitchStatement" ? node.cases : []) {
    if (consequent[0]) add(line(node), start(consequent[0]), consequent[0], "before");
  }
  const children = childrenOf(node);
  for (const child of children) {
    const inner = "declaration" in child && child.declaration ? child.declaration : child;
    const isBody = "body" in node && node.body === child;
    if (RUNS.test(inner.type) && !("declare" in inner && inner.declare)) {
      const isLone = (isBody && node.type !== "LabeledStatement") || node.type === "IfStatement";
      if (BLOCKS.test(node.type) || isLone) add(LINE, line(child), child, isLone ? "statement" : "before");
    } else if (isBody && isFunction(node) && child.type !== "BlockStatement") {
      if (!isFunction(bare(child)) && !isClass(bare(child))) add(LINE, line(child), child, "expression");
    }
  }
  const after = (at: number) => (BLOCKS.test(node.type) ? children[at + 1] : undefined);
  return [...points, ...children.flatMap((child, at) => pointsOf(child, lines, after(at)))];
}
