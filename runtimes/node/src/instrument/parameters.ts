// A function's parameters, and an expression for the arguments that it was given.
import type * as t from "@babel/types";
import type { Parameter } from "./plan";
import { keyOf, ownNodes } from "./syntax";

export function parametersOf(node: t.Function, text: string): [parameters: Parameter[], given: string] {
  const own = node.params
    .map((each) => (each.type === "TSParameterProperty" ? each.parameter : each))
    .filter((each) => !(each.type === "Identifier" && each.name === "this"));
  const parameters = own.map(described);
  if (node.type === "ArrowFunctionExpression") return [parameters, `[${own.map(rebuilt)}]`];
  const takesMore =
    text.includes("arguments") &&
    ownNodes(node, true).some((each) => each.type === "Identifier" && each.name === "arguments");
  if (takesMore && parameters.at(-1)?.kind !== "rest") parameters.push({ name: "more", kind: "rest", optional: true });
  // `arguments` costs an object in every call, so it is used only where the names do not tell.
  const isPlain =
    !takesMore && (own.every(({ type }) => type === "Identifier" || type === "RestElement") || own.some(asksOutside));
  return [parameters, isPlain ? `[${own.map(rebuilt)}]` : "arguments"];
}

/** Such a default is recorded as an argument, since a test would get another. */
function asksOutside(parameter: t.Node): boolean {
  return ownNodes(parameter).some(
    (each) => each.type === "Identifier" && /^(process|Date|performance)$/.test(each.name),
  );
}

function described(whole: t.Node, at: number): Parameter {
  const node = whole.type === "AssignmentPattern" ? whole.left : whole.type === "RestElement" ? whole.argument : whole;
  const name =
    node.type === "Identifier" ? node.name : `${node.type === "ArrayPattern" ? "items" : "options"}${at || ""}`;
  const annotation = node.type === "Identifier" && (node.typeAnnotation as t.TSTypeAnnotation)?.typeAnnotation;
  const reference = annotation && annotation.type === "TSTypeReference" ? annotation.typeName : undefined;
  const type = reference?.type === "Identifier" ? reference.name : undefined;
  return { name, kind: whole.type === "RestElement" ? "rest" : "positional", optional: true, type };
}

/** What a pattern has taken apart, put together again. */
function rebuilt(node: t.Node | null): string {
  switch (node?.type) {
    case "Identifier":
      return node.name;
    case "AssignmentPattern":
      return rebuilt(node.left);
    case "RestElement":
      return `...${rebuilt(node.argument)}`;
    case "ArrayPattern":
      return `[${node.elements.map(rebuilt)}]`;
    case "ObjectPattern":
      return `{${node.properties.map(rebuilt)}}`;
    case "ObjectProperty":
      return `${JSON.stringify(keyOf(node) ?? "")}:${rebuilt(node.value)}`;
    default:
      return "void 0";
  }
}
