// Refuses what would reach beyond the sandbox. Native code can pass it.
import children from "node:child_process";
import dgram from "node:dgram";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import { basename, dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { intercept, interceptInFs } from "../recorder/natives";

/** The arguments that each function changes. */
const WRITES: Record<string, number[]> = {
  ...Object.fromEntries(
    "appendFile chmod chown createWriteStream lchown lutimes mkdir mkdtemp open rm rmdir truncate unlink utimes writeFile"
      .split(" ")
      .map((name) => [name, [0]]),
  ),
  copyFile: [1],
  cp: [1],
  link: [0, 1],
  rename: [0, 1],
  symlink: [1],
};

/** The code under test may swallow the error, so each is kept too. */
export const refusals: string[] = [];

function refuse(what: string): never {
  refusals.push(`the sandbox stopped it from ${what}`);
  throw new Error(refusals.at(-1));
}

function real(path: string): string {
  return fs.existsSync(path) || path === dirname(path)
    ? fs.realpathSync(path)
    : join(real(dirname(path)), basename(path));
}

export function guardFiles(writable: string): void {
  for (const [name, places] of Object.entries(WRITES)) {
    interceptInFs(name, (args, call) => {
      const flags = args[1];
      const onlyReads =
        name === "open" &&
        (typeof flags === "number" ? !(flags & 3) : typeof flags !== "string" || !/[wa+]/.test(flags));
      for (const given of onlyReads ? [] : places.map((at) => args[at])) {
        const path = given instanceof URL ? fileURLToPath(given) : Buffer.isBuffer(given) ? given.toString() : given;
        if (typeof path !== "string" || path === "/dev/null") continue;
        if (!`${real(resolve(path))}${sep}`.startsWith(writable + sep)) refuse(`writing to ${basename(path)}`);
      }
      return call();
    });
  }
  syncBuiltinESMExports();
}

export function guardNetwork(): void {
  intercept(net.Socket.prototype, "connect", () => refuse("using the network"));
  intercept(dgram.Socket.prototype, "send", () => refuse("using the network"));
}

export function guardProcesses(): void {
  intercept(net.Server.prototype, "listen", () => refuse("using the network"));
  intercept(children.ChildProcess.prototype, "spawn", () => refuse("starting a process"));
  for (const name of ["spawnSync", "execSync", "execFileSync"])
    intercept(children, name, () => refuse("starting a process"));
  for (const name of ["exit", "abort", "kill"]) intercept(process, name, () => refuse("ending a process"));
  syncBuiltinESMExports();
}
