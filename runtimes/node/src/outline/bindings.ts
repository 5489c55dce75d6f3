// The statements of a module that only bind names, and the modules that a piece of code asks for.
import type * as t from "@babel/types";
import { bare, childrenOf, isFunction, keyOf, namesBound, pathOf } from "../instrument/syntax";
import { textIn } from "./calls";

const INERT = /Literal$|^(Identifier|TemplateElement|ObjectProperty|SpreadElement)$/;
const COMBINING = /^(Array|Object|Member|Unary|Binary|Logical|Conditional)Expression$/;
const MAKERS = /^(Map|Set|WeakMap|WeakSet|RegExp|Symbol|Symbol\.for|Object\.(freeze|create))$/;
const LOADERS = /^(require|(jest|vi)\.(mock|doMock|(require|import)(Actual|Mock)))$/;

/** A name, and what it stands for: code, or the words of an import. */
export type Binding = [name: string, value: t.Node | string];

/** Undefined if the statement may do more, or if other modules can see what it binds. */
export function bindingsOf(statement: t.Node): Binding[] | undefined {
  if (statement.type === "FunctionDeclaration") return [[statement.id!.name, statement]];
  if (statement.type === "ImportDeclaration") {
    return statement.specifiers.map((each) => {
      const exported = each.type === "ImportSpecifier" ? keyOf({ key: each.imported }) : each.type;
      return [each.local.name, `${statement.source.value} ${exported}`];
    });
  }
  if (statement.type !== "VariableDeclaration") return undefined;
  const found = statement.declarations.map((each) => {
    const specifier = each.init && specifierOf(bare(each.init));
    if (specifier && each.id.type === "ObjectPattern" && each.id.properties.every(isRenaming)) {
      return each.id.properties.map((part): Binding => [namesBound(part)[0]!, `${specifier} ${keyOf(part)}`]);
    }
    const isPlain = each.id.type === "Identifier" && (!each.init || specifier || isInert(each.init));
    return isPlain ? [[namesBound(each.id)[0]!, each] as Binding] : undefined;
  });
  return found.every((each) => each !== undefined) ? found.flat() : undefined;
}

function isRenaming(part: t.Node): part is t.ObjectProperty {
  return part.type === "ObjectProperty" && part.value.type === "Identifier" && !part.computed;
}

function isInert(whole: t.Node): boolean {
  const node = bare(whole);
  if (isFunction(node)) return true;
  const isMade = "callee" in node && MAKERS.test(pathOf(node.callee)?.join(".") ?? "");
  return (isMade || INERT.test(node.type) || COMBINING.test(node.type)) && childrenOf(node).every(isInert);
}

export function specifierOf(node: t.Node): string | undefined {
  if (node.type === "TSExternalModuleReference") return node.expression.value;
  if (node.type !== "CallExpression") return "source" in node ? textIn(node.source) : undefined;
  const isLoading = node.callee.type === "Import" || LOADERS.test(pathOf(node.callee)?.join(".") ?? "");
  return isLoading ? textIn(node.arguments[0]) : undefined;
}
