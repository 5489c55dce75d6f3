// Breaks one function, so that it does nothing.
import type * as t from "@babel/types";
import { edited } from "../instrument/edits";
import { bare, isTypeScript, pathOf } from "../instrument/syntax";

/** Undefined if it does nothing anyway. The old body stays, so that the types of other files hold. */
export function emptied(source: string, path: string, node: t.Function): string | undefined {
  const { body } = node;
  const leave = `;if(globalThis)return void 0${isTypeScript(path) ? " as never" : ""};`;
  const unchecked = isTypeScript(path) && !source.startsWith("#!") ? "// @ts-nocheck\n" : "";
  if (body.type !== "BlockStatement") {
    if (isNothing(body)) return undefined;
    const edits: [number, string][] = [
      [body.start!, `{${leave}return(`],
      [body.end!, ")}"],
    ];
    return (
      unchecked +
      edited(
        source,
        edits.map(([at, text]) => [at, at, text]),
      )
    );
  }
  const [first, ...rest] = body.body.slice(body.body.findIndex(callsSuper) + 1);
  const isIdle = !first || (!rest.length && first.type === "ReturnStatement" && isNothing(first.argument));
  return isIdle ? undefined : unchecked + edited(source, [[first.start!, first.start!, leave]]);
}

function callsSuper(node: t.Statement): boolean {
  const call = node.type === "ExpressionStatement" && node.expression;
  return call && call.type === "CallExpression" && call.callee.type === "Super";
}

function isNothing(node?: t.Node | null): boolean {
  return !node || pathOf(bare(node))?.join() === "undefined";
}
