// Which calls may reach the outside or a collaborator.
import type * as t from "@babel/types";
import type { Site } from "./plan";
import { bare, below, childrenOf, isFunction, keyOf, namesBound, pathOf } from "./syntax";

const OUTSIDE: Record<string, Site["kind"]> = {
  "Date.now": "clock",
  "Math.random": "random",
  setTimeout: "sleep",
  fetch: "network",
  "globalThis.fetch": "network",
};
// Methods of texts, lists and promises that a collaborator hardly ever has. A probe for each would slow every loop.
const ORDINARY = new Set(
  `at bind catch charAt charCodeAt codePointAt concat endsWith every filter finally findIndex flat flatMap forEach getTime
  hasOwnProperty includes indexOf join lastIndexOf localeCompare map padEnd padStart pop push reduce repeat replace
  replaceAll reverse shift slice some sort splice split startsWith substr substring then toFixed toLowerCase toString
  toUpperCase trim trimEnd trimStart unshift`.split(/\s+/),
);
const HOLDS_STATEMENTS = /(?<!Expression|Return|Throw)Statement$|(?<!Variable)Declaration$|Block$|Body$|Case$|Clause$/;
const OWN_VALUE = /Literal$|Function|^(Array|Object|Class|New|Binary)Expression$/;

/** The variables of a function or a module that may come to hold something from outside. */
export function openVariables(node: t.Function | t.Program): string[] {
  const names = node.type === "Program" ? [] : node.params.flatMap(namesBound);
  for (const each of below(node, (own) => HOLDS_STATEMENTS.test(own.type) && !isFunction(own))) {
    if (each.type !== "VariableDeclaration") continue;
    for (const { id, init } of each.declarations) {
      const isFixed = node.type === "Program" ? each.kind === "const" || init?.type === "CallExpression" : false;
      const isOwn = init && init.type !== "NullLiteral" && OWN_VALUE.test(bare(init).type);
      if (!isFixed && !isOwn) names.push(...namesBound(id));
    }
  }
  return names;
}

/** The names of those that the file's classes and prototypes have. Calling one reaches no collaborator. */
export function methodsIn(node: t.Node, found = new Set<string>()): Set<string> {
  const assigned = node.type === "AssignmentExpression" && isFunction(node.right) ? pathOf(node.left) : undefined;
  if (assigned?.at(-2) === "prototype") found.add(assigned.at(-1)!);
  if ((node.type === "ClassMethod" || node.type === "ClassPrivateMethod") && node.kind === "method")
    found.add(keyOf(node) ?? "");
  else childrenOf(node).forEach((child) => methodsIn(child, found));
  return found;
}

/** With the expression from which a member is found. Reading that runs no code of the program's. */
export function siteOf(
  call: t.CallExpression | t.OptionalCallExpression | t.NewExpression,
  isOpen: (variable: string) => boolean,
  privates: string[],
  methods: Set<string>,
): [site: Site, root?: string] | undefined {
  const path = pathOf(call.callee);
  if (!path) return undefined;
  const [root, ...rest] = path as [string, ...string[]];
  const name = path.join(".");
  if (call.type === "NewExpression") {
    return name === "Date" && !call.arguments.length ? [{ kind: "clock", path: ["Date", "now"] }] : undefined;
  }
  if (Object.hasOwn(OUTSIDE, name) && !isOpen(root)) return [{ kind: OUTSIDE[name]!, path }];
  if (ORDINARY.has(rest.at(-1) ?? "")) return undefined;
  if (root === "this" && rest.length === 1 && methods.has(rest[0]!)) return undefined;
  const isField = root === "this" && privates.includes(rest[0] ?? "");
  const members = isField ? rest.slice(1) : rest;
  if (members.some((each) => each.startsWith("#")) || !(root === "this" ? rest.length : isOpen(root))) return undefined;
  return [{ kind: "member", path: members }, isField ? `this.${rest[0]}` : root];
}

/** The environment variables that the expression reads. */
export function variablesRead(node: t.Node, parent: t.Node): string[] {
  const path = pathOf(node);
  if (path?.[0] !== "process") return [];
  const [, env, name, more] = path;
  if (env !== "env" || more !== undefined) return [];
  if (name !== undefined) {
    const isTarget = "left" in parent && parent.left === node && !/^(Binary|Logical)/.test(parent.type);
    const isDeleted = parent.type === "UnaryExpression" && parent.operator === "delete";
    return isTarget || isDeleted || /Pattern|Update|Rest|^TS|Parenthesized/.test(parent.type) ? [] : [name];
  }
  if (parent.type !== "VariableDeclarator" || parent.id.type !== "ObjectPattern") return [];
  return parent.id.properties.flatMap((each) => (each.type === "ObjectProperty" && keyOf(each)) || []);
}
