// What a function or a class is called, and what part it plays. `above` is the way to it from the top of the file.
import type * as t from "@babel/types";
import type { Role } from "./plan";
import { bare, isClass, isFunction, isWrapper, keyOf, ownNodes, pathOf } from "./syntax";

export const ANONYMOUS = "<anonymous>";
const ROLES: Record<string, Role> = {
  constructor: "constructor" as const,
  get: "getter",
  set: "setter",
  method: "method",
};

function parentsOf(above: t.Node[]): t.Node[] {
  return above.filter((each) => !isWrapper(each));
}

/** The names under which the expression is stored, if it is. */
function holderOf(node: t.Node, above: t.Node[]): string[] {
  const parent = above.at(-1);
  if (parent?.type === "VariableDeclarator" && parent.id.type === "Identifier") return [parent.id.name];
  if (parent?.type === "AssignmentExpression" && bare(parent.right) === node) {
    const path = pathOf(parent.left)?.join(".") ?? "";
    return path
      .replace(/^(module\.)?exports\b|^this\b/, "")
      .split(".")
      .filter(Boolean);
  }
  if (parent?.type === "ObjectProperty" && bare(parent.value) === node) return inObject(parent, above.slice(0, -1));
  const isField = parent?.type === "ClassProperty" || parent?.type === "ClassPrivateProperty";
  return isField ? [keyOf(parent) ?? ANONYMOUS] : [];
}

function inObject(member: t.ObjectMember, above: t.Node[]): string[] {
  return [...holderOf(above.at(-1)!, above.slice(0, -1)), keyOf(member) ?? ANONYMOUS];
}

/** Within the function or class around it. It may hold the word `prototype`. */
export function ownName(node: t.Function | t.Class, whole: t.Node[]): string[] {
  const above = parentsOf(whole);
  if (node.type === "ObjectMethod") return inObject(node, above);
  if ("key" in node) return [keyOf(node) ?? ANONYMOUS];
  const held = holderOf(node, above);
  if (held.length && !node.type.endsWith("Declaration")) return held;
  if ("id" in node && node.id) return [node.id.name];
  const parent = above.at(-1);
  const isExport = parent?.type === "AssignmentExpression" && pathOf(parent.left)?.join(".") === "module.exports";
  return [isExport || parent?.type === "ExportDefaultDeclaration" ? "default" : ANONYMOUS];
}

/** The class member that the function is, or is the value of. */
function memberOf(node: t.Function, above: t.Node[]): t.Node | undefined {
  const member = "key" in node ? node : parentsOf(above).at(-1);
  return member?.type.startsWith("Class") && !isClass(member) ? member : undefined;
}

export function roleOf(node: t.Function, above: t.Node[], name: string[], isInner: boolean): Role {
  const member = memberOf(node, above);
  if (member && !("static" in member && member.static)) return "kind" in node ? ROLES[node.kind]! : "method";
  if (name.at(-2) === "prototype") return "kind" in node ? ROLES[node.kind]! : "method";
  const mayConstruct = node.type.startsWith("Function") && /^[A-Z]/.test(name.at(-1)!);
  if (mayConstruct && usesThis(node)) return "constructor";
  return isInner && !member ? "closure" : "function";
}

export function usesThis(node: t.Function): boolean {
  return node.type !== "ArrowFunctionExpression" && ownNodes(node, true).some(({ type }) => type === "ThisExpression");
}

/** Whether no test could call it, for a reason that its name does not show. */
export function isPrivate(node: t.Function, above: t.Node[], role: Role, name: string[]): boolean {
  const member = memberOf(node, above);
  const isAccessor = "kind" in node && (node.kind === "get" || node.kind === "set");
  if (role === "function" || role === "closure") return (isAccessor || (member && isHidden(member))) ?? false;
  return name.at(-1) === ANONYMOUS || (member !== undefined && isHidden(member));
}

export function isHidden(member: t.Node): boolean {
  return "accessibility" in member && (member.accessibility === "private" || member.accessibility === "protected");
}

/** A function that is only there to be the scope of a whole module, as in UMD. */
export function isModuleScope(node: t.Function, whole: t.Node[]): boolean {
  const call = parentsOf(whole).findLast(({ type }) => type !== "MemberExpression");
  if (call?.type !== "CallExpression" || node.async) return false;
  const callee = bare(call.callee);
  return isFunction(callee) || (callee.type === "MemberExpression" && bare(callee.object) === node);
}
