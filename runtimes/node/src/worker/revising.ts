// Rewrites a generated test so that it reports what each of its checks meets, in place of failing at the first.
import type * as t from "@babel/types";
import { type Edit, edited } from "../instrument/edits";
import { bare, childrenOf, keyOf, parsed, pathOf } from "../instrument/syntax";
import { declaredBy } from "../outline/calls";

/** The global that the rewritten checks call, with their number, what they meet and what they expect. */
export const SEE = "$testcarveSee";

/** A check's statement, what gives the value that it meets, and the literal that it expects. */
export interface Expectation {
  statement: t.Node;
  actual: string;
  expected: t.Node;
}

const EQUALITY = /^(toBe|toEqual)$/;
const FAILING = /^(toThrow|toMatchObject|throws|rejects)$/;

function expectationOf(statement: t.Node, text: (node: t.Node) => string): Expectation | undefined {
  let call = statement.type === "ExpressionStatement" ? bare(statement.expression) : undefined;
  if (call?.type === "AwaitExpression") call = call.argument;
  if (call?.type !== "CallExpression" || call.callee.type !== "MemberExpression") return undefined;
  const name = keyOf({ key: call.callee.property }) ?? "";
  const isAssert = pathOf(call.callee.object)?.join() === "assert";
  const owner = call.callee.object.type === "MemberExpression" ? call.callee.object.object : call.callee.object;
  const [subject, expected] = isAssert
    ? call.arguments
    : [(owner as t.CallExpression).arguments?.[0], call.arguments[0]];
  if (!subject || !expected) return undefined;
  if (isAssert ? /^(equal|deepEqual)$/.test(name) : EQUALITY.test(name))
    return { statement, actual: text(subject), expected };
  const parts = expected.type === "CallExpression" ? expected.arguments[0]! : expected;
  const message = childrenOf(parts).find((each) => each.type === "ObjectProperty" && keyOf(each) === "message");
  const work = name === "toMatchObject" ? `() => ${text(subject)}` : text(subject);
  const actual = `await (async () => { try { await (${work})(); } catch (error) { return error.message; } throw "it no longer throws"; })()`;
  const literal = message && (message as t.ObjectProperty).value;
  return FAILING.test(name) && literal?.type === "StringLiteral" ? { statement, actual, expected: literal } : undefined;
}

/** With the place of each expected value in the source, in code points. */
export function revised(source: string, path: string, title: string): [string, [start: number, end: number][]] {
  const text = (node: t.Node) => source.slice(node.start!, node.end!);
  const find = (node: t.Node): t.Function[] => {
    const declared = declaredBy(node, source);
    return declared?.kind === "test"
      ? declared.title === title
        ? [declared.body]
        : []
      : childrenOf(node).flatMap(find);
  };
  const [test] = find(parsed(source, path));
  const found = (test ? childrenOf(test.body) : []).flatMap((each) => expectationOf(each, text) ?? []);
  const edits = found.map(({ statement, actual, expected }, at): Edit => [
    statement.start!,
    statement.end!,
    `;${SEE}(${at}, ${actual}, ${text(expected)});`,
  ]);
  if (test && !test.async) edits.push([test.start!, test.start!, "async "]);
  const point = (offset: number) => [...source.slice(0, offset)].length;
  return [edited(source, edits), found.map(({ expected }) => [point(expected.start!), point(expected.end!)])];
}
