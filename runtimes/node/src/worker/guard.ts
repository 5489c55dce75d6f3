// Refuses what would reach beyond the sandbox. Native code can pass it.
import children from "node:child_process";
import dgram from "node:dgram";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import { basename, dirname, join, resolve, sep } from "node:path";
import { intercept, interceptInFs, pathsWritten, WRITING } from "../recorder/natives";

/** The code under test may swallow the error, so each is kept too. */
export const refusals: string[] = [];

/** Those that this process has started. A test may talk to them. */
export const servers = new Set<net.Server>();

const LOOPBACK = "127.0.0.1";

function isOwnServer(args: unknown[]): boolean {
  const [first, second] = args.flat();
  const { port, host, path } =
    typeof first === "object" ? Object(first) : { port: first, host: second, path: undefined };
  const isHere = !path && (typeof host !== "string" || [LOOPBACK, "localhost", "::1"].includes(host));
  return isHere && [...servers].some((server) => Object(server.address()).port === Number(port));
}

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
  for (const name of WRITING) {
    interceptInFs(name, (args, call) => {
      for (const path of pathsWritten(name, args).filter((each) => each !== "/dev/null")) {
        if (!`${real(resolve(path))}${sep}`.startsWith(writable + sep)) refuse(`writing to ${basename(path)}`);
      }
      return call();
    });
  }
  syncBuiltinESMExports();
}

export function guardNetwork(): void {
  intercept(net.Server.prototype, "listen", (_, listen, self) => (servers.add(self as net.Server), listen()));
  intercept(net.Socket.prototype, "connect", (args, connect) =>
    isOwnServer(args) ? connect() : refuse("using the network"),
  );
  intercept(dgram.Socket.prototype, "send", () => refuse("using the network"));
}

/** A runner starts Node, which gets this guard too, and the programs of its packages, such as esbuild. */
export function guardRunnersProcesses(): void {
  const check = (program: unknown) => {
    const file = String(program);
    const isOfTheRunner = [process.execPath, "node"].includes(file) || file.split(sep).includes("node_modules");
    if (!isOfTheRunner) refuse("starting a process");
  };
  intercept(children.ChildProcess.prototype, "spawn", ([options], start) => (check(Object(options).file), start()));
  for (const name of ["spawnSync", "execFileSync"]) intercept(children, name, ([file], run) => (check(file), run()));
  intercept(children, "execSync", () => refuse("starting a process"));
  intercept(process, "kill", ([pid, signal], kill) =>
    pid === process.pid || signal === 0 ? kill() : refuse("ending a process"),
  );
  syncBuiltinESMExports();
}

export function guardProcesses(): void {
  intercept(net.Server.prototype, "listen", ([port, host], listen) =>
    port === 0 && host === LOOPBACK ? listen() : refuse("using the network"),
  );
  intercept(children.ChildProcess.prototype, "spawn", () => refuse("starting a process"));
  for (const name of ["spawnSync", "execSync", "execFileSync"])
    intercept(children, name, () => refuse("starting a process"));
  for (const name of ["exit", "abort", "kill"]) intercept(process, name, () => refuse("ending a process"));
  syncBuiltinESMExports();
}
