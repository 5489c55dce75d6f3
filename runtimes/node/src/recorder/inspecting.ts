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
