// Breaks one function, so that it does nothing.
import type * as t from "@babel/types";
import { type Edit, edited } from "../instrument/edits";
import { bare, isTypeScript, pathOf } from "../instrument/syntax";

/** Undefined if it does nothing anyway. The old body stays, so that the types of other files hold. */
export function emptied(source: string, path: string, node: t.Function): string | undefined {
  const { body } = node;
  const leave = `;if(globalThis)return void 0${isTypeScript(path) ? " as never" : ""};`;
  if (body.type !== "BlockStatement") {
    if (isNothing(body)) return undefined;
    const opening: Edit = [body.start!, body.start!, `{${leave}return(`];
    return unchecked(edited(source, [opening, [body.end!, body.end!, ")}"]]), path);
  }
  const [first, ...rest] = body.body.slice(body.body.findIndex(callsSuper) + 1);
  const isIdle = !first || (!rest.length && first.type === "ReturnStatement" && isNothing(first.argument));
  return isIdle ? undefined : unchecked(edited(source, [[first.start!, first.start!, leave]]), path);
}

/** A runner that checks types must not be what notices a break. */
export function unchecked(source: string, path: string): string {
  return isTypeScript(path) && !source.startsWith("#!") ? `// @ts-nocheck\n${source}` : source;
}

function callsSuper(node: t.Statement): boolean {
  const call = node.type === "ExpressionStatement" && node.expression;
  return call && call.type === "CallExpression" && call.callee.type === "Super";
}

function isNothing(node?: t.Node | null): boolean {
  return !node || pathOf(bare(node))?.join() === "undefined";
}
