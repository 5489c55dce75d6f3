// Loaded into a running process through its inspector. It puts probes into the code that is loaded, and takes them out.
import inspector from "node:inspector";
import { dirname, join } from "node:path";
import { watchFiles } from "./recorder/files";
import { disconnect, replaceScript, sourceOf, withDebugger } from "./recorder/inspecting";
import { appendFileSync, existsSync, readFileSync, setInterval } from "./recorder/natives";
import { watchOutgoing } from "./recorder/outgoing";
import { watchPrograms } from "./recorder/programs";
import { Session, type Settings } from "./recorder/session";
import { parser } from "./recorder/sources";

const [LOOK_MILLISECONDS, LOOKS_BETWEEN_TRIES] = [100, 50];

/** The globals through which the probes reach the session. */
const variables: string[] = [];

export interface Order {
  settings: string;
  salt: string;
  when: string;
  /** The process that waits for the recording. */
  visitor: number;
  /** The inspector was opened for this alone. */
  closes: boolean;
}

/** Returns the text that each changed script had. */
function probe(session: Session, settings: Settings, when: string): Map<string, string> {
  const [changed, through] = [new Map<string, string>(), settings.focus?.through];
  withDebugger((scripts) => {
    for (const [scriptId, url] of scripts) {
      const path = session.sources.pathOf(url);
      if (!path) continue;
      const file = join(settings.root, path);
      const source = sourceOf(scriptId);
      const refuse = (why: string) => session.notice(`${path} is not recorded, as ${why}`, path);
      if (source.replace(/^\ufeff/, "") !== readFileSync(file, "utf8").replace(/^\ufeff/, "")) {
        refuse("it was compiled as it loaded, or has changed since");
        continue;
      }
      const { plan, attempts } = parser().instrumentLoaded(source, path, path === through?.[0] ? through[1] : 0, when);
      const taken = attempts.find(({ text }) => replaceScript(scriptId, text));
      if (taken?.leftOut)
        session.notice(`the ${taken.leftOut} of ${path} are not recorded, as V8 will not replace them`);
      if (!taken) {
        refuse("V8 will not replace its functions");
        continue;
      }
      changed.set(scriptId, source);
      Object.defineProperty(globalThis, plan.variable, { value: session.load(plan), configurable: true });
      variables.push(plan.variable);
    }
  });
  return changed;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function stay(order: Order, folder: string): void {
  const settings: Settings = { ...JSON.parse(readFileSync(order.settings, "utf8")), switch: order.settings };
  const session = new Session(settings, folder, order.salt);
  session.hasKeptAll = false; // what made its objects was not seen
  const changed = probe(session, settings, order.when);
  const tell = (word: string) => existsSync(folder) && appendFileSync(join(folder, `${process.pid}.${word}`), "");
  watchFiles(session);
  watchPrograms(session);
  watchOutgoing(session);
  tell("joined");
  let looks = 0;
  const timer = setInterval(() => {
    if (!looks && existsSync(settings.switch!) && !existsSync(join(folder, "leave")) && isAlive(order.visitor)) return;
    if (!looks) {
      session.end();
      for (const name of variables.splice(0)) Reflect.deleteProperty(globalThis, name);
      tell("left");
    }
    // Without their variables the probes are off. They go once none of their functions is waiting.
    if (looks++ % LOOKS_BETWEEN_TRIES) return;
    withDebugger(() => changed.forEach((source, script) => replaceScript(script, source) && changed.delete(script)));
    disconnect();
    if (!changed.size) clearInterval(timer);
  }, LOOK_MILLISECONDS).unref();
}

export function begin(order: Order): void {
  const folder = dirname(order.settings);
  // The inspector may have interrupted the program anywhere.
  setImmediate(() => {
    try {
      if (order.closes) inspector.close();
      if (existsSync(order.settings)) stay(order, folder);
    } catch (error) {
      if (existsSync(folder))
        appendFileSync(join(folder, "failures.txt"), `cannot join process ${process.pid}: ${error}\n`);
    }
  });
}
