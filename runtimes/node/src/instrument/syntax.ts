// Parses JavaScript and TypeScript, and answers small questions about the tree.
import { parse, type ParserPlugin } from "@babel/parser";
import type * as t from "@babel/types";
import { compileFunction } from "node:vm";

const NOT_CODE = new Set(["loc", "extra", "typeAnnotation", "returnType", "typeParameters", "typeArguments"]);
const FUNCTIONS = new Set(
  "FunctionDeclaration FunctionExpression ArrowFunctionExpression ObjectMethod ClassMethod ClassPrivateMethod".split(
    " ",
  ),
);
const WRAPPERS = /^(Parenthesized|TSAs|TSSatisfies|TSNonNull)Expression$|^TSTypeAssertion$/;

export function isTypeScript(path: string): boolean {
  return /\.[cm]?tsx?$/.test(path);
}

export function parsed(text: string, path: string): t.Program {
  const plugins: ParserPlugin[] = ["decorators-legacy", "decoratorAutoAccessors"];
  if (isTypeScript(path)) plugins.push("typescript");
  if (!/\.[cm]?ts$/.test(path)) plugins.push("jsx");
  return parse(text, {
    sourceType: "unambiguous",
    plugins,
    allowReturnOutsideFunction: true,
    allowUndeclaredExports: true,
    createParenthesizedExpressions: true,
    attachComment: false,
  }).program;
}

/** Throws if the text that was made of this program does not parse. V8 tells far sooner, of a plain script. */
export function checkEdited(text: string, path: string, { sourceType }: t.Program): void {
  try {
    if (sourceType === "script") return void compileFunction(text);
  } catch {
    // It may be TypeScript or JSX.
  }
  parsed(text, path);
}

const CHILDREN = Symbol("children");
const isOutOfOrder = (node: t.Node, at: number, all: t.Node[]) => at > 0 && node.start! < all[at - 1]!.start!;

/** In the order of the text. The list is kept, and must not be changed. */
export function childrenOf(node: t.Node & { [CHILDREN]?: t.Node[] }): t.Node[] {
  if (node[CHILDREN]) return node[CHILDREN];
  const found: t.Node[] = [];
  for (const key in node) {
    const value = (node as unknown as Record<string, t.Node | t.Node[] | null>)[key];
    if (typeof value !== "object" || !value || NOT_CODE.has(key)) continue;
    if (Array.isArray(value)) value.forEach((each) => typeof each?.type === "string" && found.push(each));
    else if (typeof value.type === "string") found.push(value);
  }
  if (found.some(isOutOfOrder)) found.sort((one, other) => one.start! - other.start!);
  return (node[CHILDREN] = found);
}

/** Everything below it, but for what is in other functions. */
export function ownNodes(node: t.Node, entersArrows = false): t.Node[] {
  return below(node, (each) => !isFunction(each) || (entersArrows && each.type === "ArrowFunctionExpression"));
}

/** Last first, and only through the nodes that `isEntered` accepts. */
export function below(node: t.Node, isEntered: (node: t.Node) => boolean, found: t.Node[] = []): t.Node[] {
  const children = childrenOf(node);
  for (let at = children.length; at--;) {
    found.push(children[at]!);
    if (isEntered(children[at]!)) below(children[at]!, isEntered, found);
  }
  return found;
}

export function isFunction(node: t.Node): node is t.Function {
  return FUNCTIONS.has(node.type);
}

export function isClass(node: t.Node): node is t.Class {
  return node.type === "ClassDeclaration" || node.type === "ClassExpression";
}

export function isWrapper(node: t.Node): node is t.ParenthesizedExpression {
  return WRAPPERS.test(node.type);
}

/** Without its parentheses and assertions of type. */
export function bare(node: t.Node): t.Node {
  return isWrapper(node) ? bare(node.expression) : node;
}

export function keyOf(node: { key: t.Node; computed?: boolean | null }): string | undefined {
  const { key } = node;
  if (key.type === "StringLiteral") return key.value;
  if (key.type === "PrivateName") return `#${key.id.name}`;
  return key.type === "Identifier" && !node.computed ? key.name : undefined;
}

/** The names of `a.b.c`, or of `this.#a`. */
export function pathOf(whole: t.Node): string[] | undefined {
  const node = bare(whole);
  if (node.type === "Identifier") return [node.name];
  if (node.type === "ThisExpression") return ["this"];
  if (node.type !== "MemberExpression" && node.type !== "OptionalMemberExpression") return undefined;
  const [owner, key] = [pathOf(node.object), keyOf({ key: node.property, computed: node.computed })];
  return owner && key !== undefined ? [...owner, key] : undefined;
}

export function namesBound(pattern: t.Node): string[] {
  if (pattern.type === "Identifier") return [pattern.name];
  if (pattern.type === "AssignmentPattern") return namesBound(pattern.left);
  return pattern.type === "ObjectProperty" ? namesBound(pattern.value) : childrenOf(pattern).flatMap(namesBound);
}
