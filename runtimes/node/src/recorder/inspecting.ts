// Talks to the inspector of this very thread.
import type { Debugger, Session } from "node:inspector";

let session: Session | undefined;

/** In this thread, and so at once. `hear` is told of the scripts that it brings up. */
export function post<T>(
  method: string,
  parameters: object,
  hear?: (script: Debugger.ScriptParsedEventDataType) => void,
): T {
  if (!session) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- most programs never need it
    session = new (require("node:inspector") as typeof import("node:inspector")).Session();
    session.connect();
  }
  let answer: unknown;
  if (hear) session.on("Debugger.scriptParsed", ({ params }) => hear(params));
  session.post(method, parameters, (error, result) => (answer = error ?? result));
  session.removeAllListeners("Debugger.scriptParsed");
  if (answer instanceof Error) throw answer;
  return answer as T;
}

/** Node says that it waits for the debugger if it is ended while a session is open. */
export function disconnect(): void {
  session?.disconnect();
  session = undefined;
}

/** V8 refuses while a function that would change is running or waiting. */
export function replaceScript(scriptId: string, scriptSource: string): boolean {
  return post<{ status: string }>("Debugger.setScriptSource", { scriptId, scriptSource }).status === "Ok";
}

/** The work gets the address of each script, by its id. */
export function withDebugger<T>(work: (scripts: Map<string, string>) => T): T {
  const scripts = new Map<string, string>();
  post("Debugger.enable", {}, ({ scriptId, url }) => scripts.set(scriptId, url));
  try {
    return work(scripts);
  } finally {
    post("Debugger.disable", {});
  }
}

export function sourceOf(scriptId: string): string {
  return post<{ scriptSource: string }>("Debugger.getScriptSource", { scriptId }).scriptSource;
}
