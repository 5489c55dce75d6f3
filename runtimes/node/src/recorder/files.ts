// Notes how each file stood before a recorded call used it.
import { isUtf8 } from "node:buffer";
import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { cut, known, type Value } from "../values/format";
import { interceptInFs, readFileSync, statSync } from "./natives";
import type { Session } from "./session";
import { callers } from "./stacks";

const LARGEST = 200_000;
const NOT_DATA = /\/node_modules\/|^\/(proc|sys|dev)\//;

/** What each function does to the paths that it is given: r reads, l only looks, w may change. */
const USES: Record<string, string> = {
  readFile: "r",
  createReadStream: "r",
  open: "r",
  access: "l",
  exists: "l",
  lstat: "l",
  stat: "l",
  readdir: "l",
  appendFile: "w",
  createWriteStream: "w",
  mkdir: "w",
  rm: "w",
  rmdir: "w",
  unlink: "w",
  writeFile: "w",
  copyFile: "rw",
  rename: "ww",
};

export function watchFiles(session: Session): void {
  let isLooking = false;
  const note = (name: string, args: unknown[]) => {
    if (
      /^node:internal\/modules\/|\/node_modules\/(tsx|ts-node|jest-[\w-]+)\//.test(
        callers().find((each) => each !== "node:fs") ?? "",
      )
    )
      return;
    for (const [at, use] of [...USES[name]!].entries()) {
      const given = args[at] instanceof URL ? fileURLToPath(args[at]) : args[at];
      if (typeof given !== "string" || NOT_DATA.test(resolve(given))) continue;
      const writes = use === "w" || (name === "open" && typeof args[1] === "string" && /[wa+]/.test(args[1]));
      const effect = { kind: "file", target: resolve(given), via: isAbsolute(given) ? "" : process.cwd(), writes };
      session.current?.effects.add({ ...effect, answer: stateOf(effect.target, use !== "l", session) });
    }
  };
  for (const name of Object.keys(USES)) {
    interceptInFs(name, (args, call) => {
      if (isLooking || session.trace.isWriting || !session.current?.effects.hasRoom) return call();
      isLooking = true; // one function of `fs` calls another
      try {
        session.safely(() => note(name, args));
        return call();
      } finally {
        isLooking = false;
      }
    });
  }
}

function stateOf(file: string, isRead: boolean, session: Session): Value {
  try {
    const found = statSync(file);
    if (found.isDirectory()) return known("folder");
    if (!isRead || !found.isFile()) return known("file", found.size);
    if (found.size > LARGEST) return cut("a large file");
    const content = readFileSync(file);
    return isUtf8(content)
      ? session.redactor.text(content.toString())
      : { t: "bytes", latin1: session.redactor.text(content.toString("latin1")) };
  } catch (error) {
    return /^ENO/.test((error as NodeJS.ErrnoException).code ?? "") ? null : cut("it cannot be read");
  }
}
