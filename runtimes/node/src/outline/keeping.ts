// Whether code leaves something behind that a later test may find.
import type * as t from "@babel/types";
import { bare, childrenOf, keyOf, namesBound, ownNodes, pathOf } from "../instrument/syntax";

const FILLING = /^(set|add|push|unshift)$/;
export const CACHING = /cache|memo|^(once|lazy)/i;

const declared = new WeakMap<t.Function, Set<string>>();

/**
 * The variable or field that the node writes, if that outlives the call: any of the module's, and others that look
 * like a cache. `scopes` are the functions around it, and `above` is the way to it.
 */
export function keptBy(node: t.Node, scopes: t.Function[], above: t.Node[]): string | undefined {
  const path = scopes.length ? targetOf(node) : undefined;
  if (!path) return undefined;
  const isField = path[0] === "this";
  const name = path[Number(isField)];
  if (!name || (!isField && localsOf(scopes.at(-1)!).has(name))) return undefined;
  if (!isField && !scopes.some((each) => localsOf(each).has(name))) return name;
  const isLazy = node.type === "AssignmentExpression" && /^(\?\?|\|\|)=$/.test(node.operator);
  const guard = above.findLast((each) => each.type === "IfStatement" && each.start! > scopes.at(-1)!.start!);
  const isGuarded = node.type !== "UpdateExpression" && guard && asksIfSet((guard as t.IfStatement).test, name);
  return isLazy || isGuarded || CACHING.test(name) ? name : undefined;
}

function targetOf(node: t.Node): string[] | undefined {
  const callee = node.type === "CallExpression" && node.callee.type === "MemberExpression" && node.callee;
  const filled = callee && FILLING.test(keyOf({ key: callee.property, computed: callee.computed }) ?? "") && callee;
  let target: t.Node | false =
    node.type === "AssignmentExpression" ? node.left : node.type === "UpdateExpression" ? node.argument : filled;
  while (target && !pathOf(target)) {
    const inner = bare(target);
    target = inner.type === "MemberExpression" && inner.object;
  }
  return target ? pathOf(target) : undefined;
}

function asksIfSet(test: t.Node, name: string): boolean {
  const mentions = (node: t.Node): boolean => pathOf(node)?.includes(name) ?? childrenOf(node).some(mentions);
  const isEmpty = (node: t.Node) => node.type === "NullLiteral" || pathOf(node)?.join() === "undefined";
  if (test.type === "UnaryExpression") return test.operator === "!" && mentions(test.argument);
  if (test.type === "BinaryExpression") return isEmpty(test.right) && mentions(test.left);
  return test.type === "LogicalExpression" && childrenOf(test).some((each) => asksIfSet(each, name));
}

function localsOf(node: t.Function): Set<string> {
  if (!declared.has(node)) {
    const variables = ownNodes(node).flatMap((each) => (each.type === "VariableDeclarator" ? each.id : []));
    declared.set(node, new Set([...node.params, ...variables].flatMap(namesBound)));
  }
  return declared.get(node)!;
}
