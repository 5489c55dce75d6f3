// Says where an error was made, for a test that is to reproduce a failure.
import { types } from "node:util";
import { stored } from "../values/world";

const PLACE = /^ +at (?:async )?(?:.*? \()?(?:file:\/\/)?(\/.+?):(\d+):\d+\)?$/gm;

/** With the fields of the core's `Crash`. */
export function crashOf(error: unknown, root: string, escapes: boolean): object | undefined {
  if (!types.isNativeError(error)) return undefined;
  const own = [...String(error.stack).matchAll(PLACE)].filter(
    ([, file]) => file!.startsWith(`${root}/`) && !/\/node_modules\/|\/carved\.test\.mjs$/.test(file!),
  );
  return {
    name: error.constructor.name,
    message: stored(error, "message") ?? "",
    places: own.map(([, file, line]) => [file!.slice(root.length + 1), Number(line), ""]).reverse(),
    escapes_as: escapes ? "globalThis:Error" : "",
    builtin: "globalThis:Error",
  };
}
