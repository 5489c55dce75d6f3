// Puts probes into the code that a running process has loaded, and takes them out again.
import { dirname, join } from "node:path";
import { watchFiles } from "./files";
import { disconnect, replaceScript, sourceOf, withDebugger } from "./inspecting";
import { readFileSync, setInterval } from "./natives";
import { watchOutgoing } from "./outgoing";
import { watchPrograms } from "./programs";
import { Session, type Settings } from "./session";
import { parser } from "./sources";

const [LOOK_MILLISECONDS, LOOKS_BETWEEN_TRIES] = [100, 50];

/** The globals through which the probes reach the session. */
const variables: string[] = [];

export interface Stay {
  /** The file of them, in the folder for the trace. */
  settings: string;
  salt: string;
  when: string;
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

/** Records while that `isWanted`. The promise tells when the trace is complete. */
export function stay(order: Stay, isWanted: () => boolean): Promise<void> {
  const settings: Settings = { ...JSON.parse(readFileSync(order.settings, "utf8")), switch: order.settings };
  const session = new Session(settings, dirname(order.settings), order.salt);
  session.hasKeptAll = false; // what made its objects was not seen
  const changed = probe(session, settings, order.when);
  watchFiles(session);
  watchPrograms(session);
  watchOutgoing(session);
  return new Promise((resolve) => {
    let looks = 0;
    const timer = setInterval(() => {
      if (!looks && isWanted()) return;
      if (!looks) {
        session.end();
        for (const name of variables.splice(0)) Reflect.deleteProperty(globalThis, name);
        resolve();
      }
      // Without their variables the probes are off. They go once none of their functions is waiting.
      if (looks++ % LOOKS_BETWEEN_TRIES) return;
      withDebugger(() => changed.forEach((source, script) => replaceScript(script, source) && changed.delete(script)));
      disconnect();
      if (!changed.size) clearInterval(timer);
    }, LOOK_MILLISECONDS).unref();
  });
}
