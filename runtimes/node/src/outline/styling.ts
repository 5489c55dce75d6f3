// How a file of tests is written, and new text in that manner.
import type * as t from "@babel/types";
import { type Edit, edited } from "../instrument/edits";
import { childrenOf, pathOf } from "../instrument/syntax";

export interface Style {
  quote: string;
  semicolons: boolean;
  indent: string;
  /** `it` or `test`. */
  word: string;
}

const ENDED = /^(Expression|Return|Throw)Statement$|^(Variable|Import)Declaration$/;

function nodesIn(node: t.Node): t.Node[] {
  return [node, ...childrenOf(node).flatMap(nodesIn)];
}

/** Those that stand in a list of statements, where a line's end can take the place of a semicolon. */
function statementsIn(nodes: t.Node[]): t.Statement[][] {
  return nodes.flatMap((node) => (node.type === "Program" || node.type === "BlockStatement" ? [node.body] : []));
}

export function styleOf(program: t.Program, source: string): Style {
  const nodes = nodesIn(program);
  const mostly = (found: unknown[], other: unknown) => found.filter((each) => each === other).length * 2 > found.length;
  const quotes = nodes.flatMap((node) => (node.type === "StringLiteral" ? source[node.start!] : []));
  const ends = statementsIn(nodes).flatMap((each) => each.filter(({ type }) => ENDED.test(type)));
  const callees = nodes.flatMap((node) => (node.type === "CallExpression" && pathOf(node.callee)?.join()) || []);
  return {
    quote: mostly(quotes, "'") ? "'" : '"',
    semicolons: !mostly(
      ends.map(({ end }) => source[end! - 1] === ";"),
      false,
    ),
    indent: /[{([]\r?\n+(\t| {2,8})\S/.exec(source)?.[1] ?? "  ",
    word: mostly(
      callees.filter((each) => /^(it|test)$/.test(each)),
      "test",
    )
      ? "test"
      : "it",
  };
}

/** The text has double quotes, semicolons, indents of two spaces, and no text that spans lines. */
export function restyled(program: t.Program, source: string, { quote, semicolons, indent }: Style): string {
  const [nodes, edits] = [nodesIn(program), [] as Edit[]];
  for (const { type, start, end } of nodes) {
    const inner = source.slice(start! + 1, end! - 1);
    if (type === "StringLiteral" && !/["']/.test(inner)) edits.push([start!, end!, quote + inner + quote]);
  }
  for (const statements of semicolons ? [] : statementsIn(nodes)) {
    statements.forEach(({ end }, at) => {
      const goesOn = /[([`+/-]/.test(source[statements[at + 1]?.start ?? -1] ?? "");
      if (/^;(\n|$)/.test(source.slice(end! - 1, end! + 1)) && !goesOn) edits.push([end! - 1, end!, ""]);
    });
  }
  return edited(source, edits).replace(/^(?: {2})+/gm, (margin) => indent.repeat(margin.length / 2));
}
