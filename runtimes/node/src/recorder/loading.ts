// Hands the instrumented text to whatever reads a file in order to run it.
//
// Node, tsx, ts-node, Jest and Vitest all read through `fs` before they transform. So the probes go into the text that the
// user wrote, and no loader is displaced. Any other reader, such as a bundler or the program itself, gets the file as it is.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { intercept } from "./natives";
import type { Sources } from "./sources";
import { callers, places } from "./stacks";

const LOADERS = /^node:internal\/modules\/|node_modules\/(tsx|ts-node|jest-runtime|@jest\/transform)\//;
const VITE = /node_modules\/(rolldown-)?vite\//;
const TS_NODE = Symbol.for("ts-node.register.instance");

/** The innermost of these files that does its own reading, if that is in order to run what it reads. */
export function isLoader(stack: string[]): string | undefined {
  const reader = stack.find((each) => !each.includes("graceful-fs")) ?? "";
  return LOADERS.test(reader) || (process.env.VITEST && VITE.test(reader)) ? reader : undefined;
}

/** Vitest keeps what it has transformed under a digest of the text, which must differ with the probes. */
function keyingCache(): string | undefined {
  const [file, , name] = places()[0] ?? [];
  return name === "readFileConcurrently" && file?.includes("node_modules/vitest/") ? file : undefined;
}

export function interceptLoading(sources: Sources<{ digest: string }>, areProbesTyped: boolean): void {
  const replacing = (place: unknown): ((content: unknown) => unknown) | undefined => {
    const file = sources.find(place);
    const reader = file && (isLoader(callers()) ?? keyingCache());
    if (!reader) return undefined;
    // These two check types.
    const isChecked =
      !areProbesTyped && /\.[cm]?tsx?$/.test(file) && (TS_NODE in process || /jest|ts-node/.test(reader));
    return (content) => {
      const code = (isChecked ? "// @ts-nocheck\n" : "") + sources.instrumented(file, String(content));
      if (isChecked && content?.toString().startsWith("#!")) return content;
      if (isChecked) sources.lowered.add(file);
      return typeof content === "string" ? code : Buffer.from(code);
    };
  };
  intercept(fs, "readFileSync", ([place], read) => {
    const replace = replacing(place);
    return replace ? replace(read()) : read();
  });
  intercept(fs.promises, "readFile", ([place], read) => {
    const replace = replacing(place);
    return replace ? (read() as Promise<unknown>).then(replace) : read();
  });
  syncBuiltinESMExports();
}
