// Keeps stack traces as they would have been: without our frames, and with the columns of the user's text.
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { linesOf } from "../instrument/digests";
import type { Plan } from "../instrument/plan";
import { isObject } from "../values/format";
import { stored } from "../values/world";
import { existsSync, readFileSync } from "./natives";
import type { Sources } from "./sources";

type Prepare = (error: Error, frames: NodeJS.CallSite[]) => unknown;

const PLACE = /(?<=^ +at (?:async )?(?:[^(\n]* \()?)((?:file:\/\/)?\/.+?):(\d+):(\d+)(?=\)?$)/gm;
const OWN_NAME = /^( +at (?:async )?)(?:\S+\.)?\$t[rv] \((.*)\)$/gm;
const { captureStackTrace } = Error;
/** How many frames are looked at. Ours count too, and are often more than six. */
const NEAR = 16;

/** The errors that a probe has caught and thrown again. */
export const rethrown = new WeakSet<object>();

/** The files of the frames on the stack that are not ours, innermost first. */
export function callers(most = NEAR): string[] {
  return captured(most, filesOf);
}

/** Whether a function of such a file is running below the innermost one. A module's top level is no function. */
export function hasCallerIn(isOfInterest: (file: string) => boolean): boolean {
  const isTopLevel = (frame: NodeJS.CallSite) =>
    frame.getEnclosingLineNumber() === 1 && frame.getEnclosingColumnNumber() === 1 && !frame.getFunctionName();
  return captured<NodeJS.CallSite>(NEAR, framesOf)
    .slice(1)
    .some((each) => isOfInterest(each.getFileName()!) && !isTopLevel(each));
}

/** It costs twice as much as `callers`. */
export function places(most = NEAR): [file: string, line: number, name: string | null][] {
  return captured(most, placesOf);
}

function captured<T>(most: number, prepare: Prepare): T[] {
  const [holder, limit, usual] = [{ stack: [] }, Error.stackTraceLimit, Error.prepareStackTrace];
  [Error.prepareStackTrace, Error.stackTraceLimit] = [prepare, most];
  try {
    captureStackTrace(holder);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    [Error.prepareStackTrace, Error.stackTraceLimit] = [usual, limit];
  }
}

const framesOf: Prepare = (_, frames) => frames.filter((each) => (each.getFileName() || __filename) !== __filename);

const filesOf: Prepare = (_, frames) =>
  frames.map((each) => each.getFileName()).filter((file) => file && file !== __filename);

const placesOf: Prepare = (_, frames) =>
  frames
    .map((each) => [each.getFileName(), each.getLineNumber(), each.getFunctionName()])
    .filter(([file]) => file && file !== __filename);

export function keepStacks(sources: Sources<Plan>): void {
  const usual: Prepare =
    Error.prepareStackTrace ?? ((error, frames) => [Error.prototype.toString.call(error), ...frames].join("\n    at "));
  const wrappers = new WeakSet([framesOf, filesOf, placesOf]);
  let depth = 0; // a library's formatter may call the one that it replaced

  const wrapped = (prepare: Prepare): Prepare => {
    const wrapper: Prepare = function (this: unknown, error, all) {
      const frames = all.filter((each) => each.getFileName() !== __filename);
      depth++;
      try {
        const stack = prepare.call(this, error, frames);
        return typeof stack === "string" && depth === 1 ? restored(stack, sources) : stack;
      } finally {
        depth--;
      }
    };
    wrappers.add(wrapper);
    return wrapper;
  };
  let current = wrapped(usual);
  Object.defineProperty(Error, "prepareStackTrace", {
    configurable: true,
    get: () => current,
    set: (prepare) =>
      (current = wrappers.has(prepare) ? prepare : wrapped(typeof prepare === "function" ? prepare : usual)),
  });
  process.on("uncaughtExceptionMonitor", (error, origin) => {
    const isFatal = !process.listenerCount("uncaughtException") && !process.hasUncaughtExceptionCaptureCallback();
    if (isFatal && isObject(error)) showOwnLine(error, origin === "uncaughtException", sources);
  });
}

function restored(stack: string, sources: Sources<Plan>): string {
  return stack.replace(OWN_NAME, "$1$2").replace(PLACE, (whole, place: string, given: string, shifted: string) => {
    const file = sources.find(place.replace(/\?.*/, ""));
    const plan = file && sources.loaded(file);
    if (!plan) return whole;
    const line = Number(given) - Number(sources.lowered.has(file));
    let column = Number(shifted) - 1;
    for (const [, at, length] of plan.shifts.filter(([own]) => own === line)) {
      if (column > at) column = Math.max(at, column - length);
    }
    return `${place}:${line}:${column + 1}`;
  });
}

/** Above a crash, Node prints the line that threw, which would be a probe's. */
function showOwnLine(error: object, wasThrown: boolean, sources: Sources<Plan>): void {
  const stack = "stack" in error && stored(error, "message") !== undefined ? error.stack : undefined;
  const [, place, number, column] = (typeof stack === "string" && [...stack.matchAll(PLACE)][0]) || [];
  if (!place || !(rethrown.has(error) || sources.find(place))) return;
  const file = place.startsWith("file:") ? fileURLToPath(place) : place;
  const line = existsSync(file) ? linesOf(readFileSync(file, "utf8"))[Number(number) - 1] : undefined;
  if (line === undefined) return;
  const before = line.slice(0, Number(column) - 1);
  const margin = (wasThrown ? before.replace(/\bthrow\s*$/, "") : before).replace(/[^\t]/g, " ");
  try {
    runInNewContext("throw error", { error }); // which marks it as having its line
  } catch {
    Reflect.set(error, "stack", `${place}:${number}\n${line}\n${margin}^\n\n${stack}`);
  }
}
