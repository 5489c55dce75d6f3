// What a file's text says of the values that its functions take: their types, their defaults and what they are compared with.
import type * as t from "@babel/types";
import { bare, childrenOf, keyOf, ownNodes, pathOf } from "../instrument/syntax";

type Literal = string | number | boolean;

/** With the fields of the core's `Shape`. */
interface Shape {
  /** A type's, or one of `literal`, `union`, `tuple`, `object` and `varied`: its first part, with each key set to the others. Empty if it cannot be told. */
  name: string;
  parts?: Shape[];
  keys?: string[];
  value?: Literal;
}

const [ANY, UNDEFINED]: [Shape, Shape] = [{ name: "any" }, { name: "undefined" }];

const union = (...parts: Shape[]): Shape => ({ name: "union", parts });

function literalOf(whole: t.Node): Literal | undefined {
  const node = bare(whole);
  if (node.type === "UnaryExpression" && node.operator === "-" && node.argument.type === "NumericLiteral")
    return -node.argument.value;
  return /^(String|Numeric|Boolean)Literal$/.test(node.type) ? (node as t.StringLiteral).value : undefined;
}

function objectOf(members: t.TSTypeElement[]): Shape {
  const parts = members.map((each) => {
    const own = each.type === "TSPropertySignature" ? typeOf(each.typeAnnotation) : { name: "" };
    return "optional" in each && each.optional ? union(UNDEFINED, own) : own;
  });
  return { name: "object", parts, keys: members.map((each) => ("key" in each && keyOf(each)) || "") };
}

function typeOf(node?: t.Node | null): Shape {
  switch (node?.type) {
    case undefined:
      return ANY;
    case "TSTypeAnnotation":
    case "TSParenthesizedType":
    case "TSTypeOperator":
      return typeOf(node.typeAnnotation);
    case "TSNamedTupleMember":
      return typeOf(node.elementType);
    case "TSLiteralType":
      return { name: "literal", value: literalOf(node.literal) };
    case "TSUnionType":
      return union(...node.types.map(typeOf));
    case "TSArrayType":
      return { name: "Array", parts: [typeOf(node.elementType)] };
    case "TSTupleType":
      return { name: "tuple", parts: node.elementTypes.map(typeOf) };
    case "TSTypeLiteral":
      return objectOf(node.members);
    case "TSTypeReference":
      return { name: Object(node.typeName).name ?? "", parts: node.typeParameters?.params.map(typeOf) };
    default:
      return { name: /^TS(\w+)Keyword$/.exec(node!.type)?.[1]!.toLowerCase() ?? "" };
  }
}

/** The constants that a variable, or a member of one, is held against; and the members that are read of it. */
function usesOf(name: string, nodes: t.Node[]): [compared: Literal[], members: string[]] {
  const is = (node: t.Node) => pathOf(node)?.join(".") === name;
  const called = new Set(nodes.flatMap((node): t.Node[] => (node.type === "CallExpression" ? [node.callee] : [])));
  const others = nodes.flatMap((node): t.Node[] => {
    if (node.type === "SwitchStatement" && is(node.discriminant)) return node.cases.flatMap(({ test }) => test ?? []);
    const isComparison = node.type === "BinaryExpression" && /^(?:[=!]==?|[<>]=?)$/.test(node.operator);
    return isComparison && childrenOf(node).some(is) ? childrenOf(node) : [];
  });
  const members = nodes.flatMap((node) =>
    node.type === "MemberExpression" && is(node.object) && !called.has(node) ? (pathOf(node)?.at(-1) ?? []) : [],
  );
  return [others.flatMap((each) => literalOf(each) ?? []), [...new Set(members)].filter((each) => each !== "length")];
}

function parameterOf(whole: t.Node, nodes: t.Node[]): Shape {
  const given = whole.type === "TSParameterProperty" ? whole.parameter : whole;
  const [node, usual] = given.type === "AssignmentPattern" ? [given.left, given.right] : [given];
  const annotation = "typeAnnotation" in node ? node.typeAnnotation : undefined;
  const guessed = (name: string, hint?: Literal): Shape => {
    const [compared, keys] = usesOf(name, nodes);
    if (keys.length) return { name: "object", keys, parts: keys.map((key) => guessed(`${name}.${key}`)) };
    const like = hint ?? compared[0];
    return withCompared(like === undefined ? ANY : { name: typeof like }, compared);
  };
  const fields = node.type === "ObjectPattern" ? node.properties.filter((each) => each.type === "ObjectProperty") : [];
  let own: Shape = { name: "Array" };
  if (annotation) own = node.type === "Identifier" ? varied(typeOf(annotation), node.name, nodes) : typeOf(annotation);
  else if (node.type === "Identifier") own = guessed(node.name, usual && literalOf(usual));
  else if (node.type === "ObjectPattern")
    own = {
      name: "object",
      keys: fields.map((each) => keyOf(each) ?? ""),
      parts: fields.map(({ value }) => parameterOf(value, nodes)),
    };
  return usual || ("optional" in node && node.optional) ? union(UNDEFINED, own) : own;
}

function varied(type: Shape, name: string, nodes: t.Node[]): Shape {
  const [compared, keys] = usesOf(name, nodes);
  const others = keys.map((key) => union(...literalsFor(usesOf(`${name}.${key}`, nodes)[0])));
  return keys.length ? { name: "varied", keys, parts: [type, ...others] } : withCompared(type, compared);
}

function withCompared(shape: Shape, compared: Literal[]): Shape {
  return union(shape, ...literalsFor(compared.filter((each) => typeof each === shape.name)));
}

/** A whole number brings those on either side. */
function literalsFor(compared: Literal[]): Shape[] {
  return compared
    .flatMap((each): Literal[] => (Number.isInteger(each) ? [each, Number(each) + 1, Number(each) - 1] : [each]))
    .map((value) => ({ name: "literal", value }));
}

/** The parameters of each of the `functions`, and the types that the file declares. */
export function shapesOf(program: t.Program, functions: t.Function[]): object {
  const generic = functions.flatMap(({ typeParameters }): t.Node[] => Object(typeParameters).params ?? []);
  const types = [...generic, ...ownNodes(program)].flatMap((node): [string, Shape][] => {
    if (node.type === "TSTypeParameter") return [[node.name, typeOf(node.constraint)]];
    if (node.type === "TSTypeAliasDeclaration") return [[node.id.name, typeOf(node.typeAnnotation)]];
    return node.type === "TSInterfaceDeclaration" && !node.extends?.length
      ? [[node.id.name, objectOf(node.body.body)]]
      : [];
  });
  const parameters = functions.map((node) => {
    const [own, nodes] = [node.params.filter((each) => Object(each).name !== "this"), ownNodes(node, true)];
    return own.map((each) => parameterOf(each, nodes));
  });
  return { parameters, types: Object.fromEntries(types) };
}
