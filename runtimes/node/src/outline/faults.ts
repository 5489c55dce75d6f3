// The small deliberate breaks of a file. Each operator gives the edits that it would make to a node.
import type * as t from "@babel/types";
import type { Edit } from "../instrument/edits";
import { bare, childrenOf, isFunction, pathOf } from "../instrument/syntax";

export interface Break {
  edit: Edit;
  description: string;
}

type Operator = (
  node: t.Node,
  parent: t.Node,
  text: (node: t.Node) => string,
) => [string, description: string][] | false;

/** A break may make a loop endless. The global of this name throws once it has been called too often. */
export const FUEL = "$testcarveFuel";

const pairs = (list: string): Record<string, string> =>
  Object.fromEntries(list.split(" ").flatMap((pair) => [pair.split(","), pair.split(",").reverse()]));
const OPERATORS = {
  ...pairs("<,<= >,>= ===,!== ==,!= +,- *,/ &,| <<,>> &&,|| +=,-= *=,/= ++,--"),
  "%": "*",
  "**": "*",
  "^": "&",
  "??": "&&",
} as Record<string, string>;
const METHODS = {
  ...pairs(
    "floor,ceil min,max some,every startsWith,endsWith toUpperCase,toLowerCase indexOf,lastIndexOf push,unshift pop,shift padStart,padEnd",
  ),
  round: "floor",
  trunc: "ceil",
} as Record<string, string>;
const DROPPED =
  /^(trim(Start|End)?|filter|sort|toSorted|slice|substring|reverse|replace(All)?|concat|toLowerCase|toUpperCase|map)$/;
const NOT_VALUES = /^(Import|Export|TS(?!As|Satisfies|NonNull|EnumMember)|Directive|JSX|Decorator|TaggedTemplate)/;

const ALL: Operator[] = [
  (node, _, text) =>
    node.type === "AssignmentExpression" &&
    node.operator !== "=" && [[`${text(node.left)} = ${text(node.right)}`, `${node.operator} becomes =`]],
  (node, _, text) => {
    if (!("operator" in node && "left" in node && OPERATORS[node.operator])) return false;
    const [left, right, other] = [text(node.left), text(node.right), OPERATORS[node.operator]];
    const swapped =
      node.type === "AssignmentExpression" ? `${left} ${other} ${right}` : `((${left}) ${other} (${right}))`;
    return [[swapped, `${node.operator} becomes ${other}`]];
  },
  (node, _, text) =>
    (node.type === "LogicalExpression" || (node.type === "BinaryExpression" && "+*".includes(node.operator))) && [
      [`(${text(node.left)})`, `the right side of ${node.operator} is dropped`],
      [`(${text(node.right)})`, `the left side of ${node.operator} is dropped`],
    ],
  (node, _, text) =>
    node.type === "UpdateExpression" && [
      [text(node).replace(node.operator, OPERATORS[node.operator]!), `${node.operator} is reversed`],
    ],
  (node, _, text) =>
    node.type === "UnaryExpression" &&
    "!-".includes(node.operator) && [[`(${text(node.argument)})`, `${node.operator} is dropped`]],
  (node, parent) =>
    "test" in parent &&
    parent.test === node &&
    /^(If|Conditional)/.test(parent.type) && [
      ["true", "the condition always holds"],
      ["false", "the condition never holds"],
    ],
  (node, parent) =>
    isValue(node, parent) &&
    node.type === "NumericLiteral" && [[`(${node.value + 1})`, `${node.value} becomes ${node.value + 1}`]],
  (node) => node.type === "BooleanLiteral" && [[String(!node.value), `${node.value} becomes ${!node.value}`]],
  (node, parent) =>
    isValue(node, parent) && node.type === "StringLiteral" && [[JSON.stringify(`${node.value}X`), "a text is changed"]],
  (node) =>
    node.type === "TemplateElement" && node.value.raw.trim() !== "" && [[`X${node.value.raw}`, "a text is changed"]],
  (node, parent) =>
    parent.type === "TemplateLiteral" && node.type !== "TemplateElement" && [['""', "a value is left out of a text"]],
  (node) => node.type === "RegExpLiteral" && [["/(?!)/g", "the pattern never matches"]],
  (node, parent) => {
    const isResult =
      parent.type === "ReturnStatement" ||
      (isFunction(parent) && parent.body === node && node.type !== "BlockStatement");
    return isResult && pathOf(node)?.join() !== "undefined" && [["undefined", "nothing is returned"]];
  },
  (node) => {
    const inner = node.type === "ExpressionStatement" && bare(node.expression);
    const isSuper = inner && inner.type === "CallExpression" && inner.callee.type === "Super";
    return (
      inner && !isSuper && /Call|Assignment|Await|Update|Yield/.test(inner.type) && [[";", "the statement is dropped"]]
    );
  },
  (node) =>
    /^(Throw|Break|Continue)Statement$/.test(node.type) && [
      [";", `the ${node.type.slice(0, -9).toLowerCase()} is dropped`],
    ],
  (node, parent) => {
    const name = parent.type === "NewExpression" && parent.callee === node && pathOf(node)?.at(-1);
    return name
      ? /Error$/.test(name) && [[name === "EvalError" ? "Error" : "EvalError", "another type of error is made"]]
      : false;
  },
  (node, parent) => {
    const isMember = parent.type === "MemberExpression" && parent.property === node && !parent.computed;
    return (
      isMember &&
      node.type === "Identifier" &&
      Object.hasOwn(METHODS, node.name) && [[METHODS[node.name]!, `${node.name} becomes ${METHODS[node.name]}`]]
    );
  },
  (node, _, text) => {
    const callee = node.type === "CallExpression" && node.callee.type === "MemberExpression" && node.callee;
    const name = callee && callee.property.type === "Identifier" && !callee.computed ? callee.property.name : "";
    return (
      callee &&
      callee.object.type !== "Super" &&
      DROPPED.test(name) && [[`(${text(callee.object)})`, `${name} is not called`]]
    );
  },
  (node, parent) =>
    parent.type === "ObjectExpression" && node.type !== "ObjectMethod" && [["...{}", "a property is dropped"]],
];

function isValue(node: t.Node, parent: t.Node): boolean {
  const isKey = "key" in parent && parent.key === node;
  return (
    !isKey &&
    !(
      parent.type === "CallExpression" &&
      (parent.callee.type === "Import" || pathOf(parent.callee)?.join() === "require")
    )
  );
}

/** With the edits that give each loop its fuel. */
export function breaksOf(program: t.Program, source: string): [breaks: Break[], fuel: Edit[]] {
  const [breaks, fuel]: [Break[], Edit[]] = [[], []];
  const text = (node: t.Node) => source.slice(node.start!, node.end!);
  const visit = (node: t.Node, parent: t.Node, isInFunction: boolean) => {
    if (NOT_VALUES.test(node.type) && !("declaration" in node) && !/^TS(Enum|Parameter)/.test(node.type)) return;
    // What a module exports, and does as it loads, is broken only through its values.
    const isOpen = isInFunction || /Literal$|^Binary/.test(node.type);
    const isSpecifier = "source" in parent && parent.source === node;
    for (const operator of isOpen && !isSpecifier ? ALL : []) {
      for (const [replacement, description] of operator(node, parent, text) || []) {
        const guarded =
          /^[(\w]/.test(replacement) && node.type !== "TemplateElement"
            ? `${startsStatement.has(node.start!) ? " void 0," : " "}${replacement} `
            : replacement;
        breaks.push({ edit: [node.start!, node.end!, guarded], description });
      }
    }
    if (node.type === "ExpressionStatement") startsStatement.add(node.start!);
    const isLoop = "body" in parent && parent.body === node && /^(For|While|DoWhile)/.test(parent.type);
    if (isLoop) fuel.push([node.start!, node.start!, `{${FUEL}();`]);
    for (const child of childrenOf(node)) visit(child, node, isInFunction || isFunction(node));
    if (isLoop) fuel.push([node.end!, node.end!, "}"]);
  };
  const startsStatement = new Set<number>();
  for (const statement of program.body) visit(statement, program, false);
  return [breaks, fuel];
}
