// What a file of tests imports and declares, so that more can be added to it.
import type * as t from "@babel/types";
import { Lines } from "../instrument/edits";
import { childrenOf, keyOf, namesBound, pathOf } from "../instrument/syntax";
import { styleOf } from "./styling";

type Import = [specifier: string, exported: string, local: string];

const MARK = /\/\/ carved ([0-9a-f]{6})\w*\s*$/;

function importsOf(statement: t.Node): Import[] {
  if (statement.type === "ImportDeclaration" && statement.importKind !== "type") {
    return statement.specifiers.flatMap((each): Import[] => {
      const exported =
        each.type === "ImportSpecifier"
          ? keyOf({ key: each.imported })!
          : each.type === "ImportDefaultSpecifier"
            ? "default"
            : "*";
      const isValue = !("importKind" in each && each.importKind === "type");
      return isValue ? [[statement.source.value, exported, each.local.name]] : [];
    });
  }
  return (statement.type === "VariableDeclaration" ? statement.declarations : []).flatMap(({ id, init }): Import[] => {
    const from = init?.type === "CallExpression" && pathOf(init.callee)?.join() === "require" && init.arguments[0];
    if (!from || from.type !== "StringLiteral") return [];
    if (id.type === "Identifier") return [[from.value, "default", id.name]];
    return childrenOf(id).flatMap((each): Import[] =>
      each.type === "ObjectProperty" && each.value.type === "Identifier"
        ? [[from.value, keyOf(each) ?? "", each.value.name]]
        : [],
    );
  });
}

function namesOf(statement: t.Node): string[] {
  if (statement.type === "ImportDeclaration") return statement.specifiers.map(({ local }) => local.name);
  if (statement.type === "VariableDeclaration") return statement.declarations.flatMap(({ id }) => namesBound(id));
  if ("declaration" in statement && statement.declaration) return namesOf(statement.declaration);
  return "id" in statement && statement.id ? namesBound(statement.id) : [];
}

function* testsIn(node: t.Node, source: string): Generator<{ title: string; key: string }> {
  const [title] =
    node.type === "CallExpression" && /^(it|test)$/.test(pathOf(node.callee)?.join() ?? "") ? node.arguments : [];
  if (title?.type === "StringLiteral") {
    yield { title: title.value, key: MARK.exec(source.slice(Math.max(0, node.start! - 200), node.start!))?.[1] ?? "" };
  }
  for (const child of childrenOf(node)) yield* testsIn(child, source);
}

export function layoutOf(program: t.Program, source: string): object {
  const isImport = (each: t.Node) => each.type === "ImportDeclaration" || importsOf(each).length > 0;
  const firstOther = program.body.findIndex((each) => !isImport(each));
  const last =
    program.body.slice(0, firstOther < 0 ? undefined : firstOther).at(-1) ??
    program.directives.at(-1) ??
    program.interpreter;
  const lines = new Lines(source);
  return {
    is_module: program.sourceType === "module",
    names: program.body.flatMap(namesOf),
    imports: program.body.flatMap(importsOf),
    imports_end: last ? lines.at(last.end!) : program.body[0] ? lines.at(program.body[0].start!) - 1 : 0,
    tests: [...testsIn(program, source)],
    style: styleOf(program, source),
  };
}
