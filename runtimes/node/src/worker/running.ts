// Runs one test to its end, and clears away what it leaves in the process.
import type { Server } from "node:http";
import { intercept } from "../recorder/natives";
import { refusals, servers } from "./guard";

const { setTimeout, setInterval, clearTimeout } = globalThis;
const [LOOK_MILLISECONDS, IDLE_MICROSECONDS, IDLE_LOOKS] = [40, 1500, 4];
const IN_VAIN = "it waits for something that never happens";
/** Each with what it is to do. */
const timers = new Map<NodeJS.Timeout, () => unknown>();

let fail: (error: unknown) => void = () => {};

export function watchProcess(): void {
  for (const name of ["setTimeout", "setInterval"]) {
    intercept(globalThis, name, ([work, , ...given], start) => {
      const timer = start() as NodeJS.Timeout;
      timers.set(timer, () => Reflect.apply(work as () => unknown, timer, given));
      return timer;
    });
  }
  process.on("uncaughtException", (error) => fail(error));
  process.on("unhandledRejection", (error) => fail(error));
  process.on("beforeExit", () => fail(IN_VAIN));
}

const isPending = (timer: NodeJS.Timeout) => timer.hasRef() && !Reflect.get(timer, "_destroyed");

/** A real runner would still be there when they run out, and blame the file for an error. */
export function fireTimers(): void {
  for (const [timer, work] of [...timers]) if (isPending(timer)) work();
}

/** An open server keeps `beforeExit` from telling of a request that is never answered. */
function watchForIdling(): NodeJS.Timeout {
  let [used, looks] = [process.cpuUsage(), 0];
  return setInterval(() => {
    const { user, system } = process.cpuUsage(used);
    const isDue = [...timers.keys()].some(isPending);
    looks = servers.size && !isDue && user + system < IDLE_MICROSECONDS ? looks + 1 : 0;
    used = process.cpuUsage();
    if (looks === IDLE_LOOKS) fail(IN_VAIN);
  }, LOOK_MILLISECONDS).unref();
}

/** Why it failed, if it did. */
export async function failureOf(test: () => Promise<void>, seconds: number): Promise<string | undefined> {
  const [folder, environment, variables, usual] = [process.cwd(), process.env, { ...process.env }, { ...console }];
  const limit = setTimeout(() => fail(`it takes more than ${seconds} s`), seconds * 1000).unref();
  const watch = watchForIdling();
  refusals.length = 0;
  process.channel!.unref(); // so that `beforeExit` tells at once of a test that waits in vain
  const failure = await new Promise<string | undefined>((resolve) => {
    fail = (error) => {
      process.channel!.ref();
      resolve(
        error instanceof Error
          ? `${error.name}: ${error.message.split("\n")[0]}`
          : typeof error === "string"
            ? error
            : "it throws",
      );
    };
    // A rejection that nobody handles is reported a turn later.
    test().then(() => setImmediate(resolve, undefined), fail);
  });
  fail = () => {};
  process.channel!.ref();
  for (const timer of [limit, watch, ...timers.keys()]) clearTimeout(timer);
  for (const server of servers) (server.close() as Server).closeAllConnections?.();
  servers.clear();
  timers.clear();
  process.chdir(folder);
  for (const name of Object.keys(environment)) if (!(name in variables)) delete environment[name];
  process.env = Object.assign(environment, variables);
  Object.assign(console, usual);
  return refusals[0] ?? failure;
}
