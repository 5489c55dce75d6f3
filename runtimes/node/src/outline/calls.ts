// Recognises the calls with which every framework declares its tests.
import type * as t from "@babel/types";
import { bare, isFunction, pathOf } from "../instrument/syntax";

const KINDS: [Declared["kind"], RegExp][] = [
  ["test", /^[xf]?(it|test|specify)$/],
  ["group", /^[xf]?(describe|context|suite)$/],
];
const MODIFIER = /^(only|skip|todo|concurrent|sequential|shuffle|fail(s|ing)|each|for|(skip|run)If)$/;

export interface Declared {
  kind: "test" | "group";
  title: string;
  /** Its title is a literal, and no table makes several of it. */
  isFixed: boolean;
  modifiers: string[];
  body: t.Function;
}

export function declaredBy(node: t.Node, source: string): Declared | undefined {
  if (node.type !== "CallExpression") return undefined;
  const { callee } = node;
  const table = callee.type === "CallExpression" ? callee.callee : "tag" in callee ? callee.tag : undefined;
  const modifiers = pathOf(table ?? callee) ?? [];
  const [kind] = KINDS.find(([, name]) => name.test(modifiers[0] ?? "")) ?? [];
  const body = kind && node.arguments.map(bare).findLast(isFunction);
  if (!body || !modifiers.slice(1).every((each) => MODIFIER.test(each))) return undefined;
  const first = node.arguments[0]!;
  const literal = textIn(first);
  const title = literal ?? (first === body ? "" : source.slice(first.start!, first.end!).replace(/\s+/g, " "));
  return { kind, title, isFixed: literal !== undefined && !/^(each|for)$/.test(modifiers.at(-1)!), modifiers, body };
}

export function textIn(node: t.Node | null | undefined): string | undefined {
  if (node?.type === "TemplateLiteral" && !node.expressions.length) return node.quasis[0]!.value.cooked ?? undefined;
  return node?.type === "StringLiteral" ? node.value : undefined;
}

export function runsForEachTest(node: t.Node): boolean {
  return node.type === "CallExpression" && /^(before|after)Each$/.test(pathOf(node.callee)?.at(-1) ?? "");
}
