// Reads a promise through the inspector. A `then` would count as handling its rejection.
import type { Runtime, Session } from "node:inspector";

export type Settled = { isRejected: boolean; value: unknown };

const BOX = "$testcarveBox";
const box: { value?: unknown } = {};
let session: Session | undefined;

function post<T>(method: string, parameters: object): T {
  let answer: unknown;
  session!.post(method, parameters, (error, result) => (answer = error ?? result)); // in this thread, at once
  if (answer instanceof Error) throw answer;
  return answer as T;
}

function connect(): void {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- most programs never need it
  session = new (require("node:inspector") as typeof import("node:inspector")).Session();
  session.connect();
  Object.defineProperty(process, BOX, { value: box, configurable: true });
}

/** Nothing while it is pending. */
export function peek(promise: object): Settled | undefined {
  if (!session) connect();
  box.value = promise;
  try {
    const named = { expression: `process.${BOX}.value`, objectGroup: BOX };
    const { objectId } = post<Runtime.EvaluateReturnType>("Runtime.evaluate", named).result;
    const { internalProperties = [] } = post<Runtime.GetPropertiesReturnType>("Runtime.getProperties", {
      objectId,
      ownProperties: true,
    });
    const [state, result] = ["State", "Result"].map(
      (name) => internalProperties.find((each) => each.name === `[[Promise${name}]]`)?.value,
    );
    if (state?.value === "pending" || !result) return undefined;
    const argument = {
      objectId: result.objectId,
      value: result.value,
      unserializableValue: result.unserializableValue,
    };
    const functionDeclaration = `(value) => { process.${BOX}.value = value; }`;
    post("Runtime.callFunctionOn", { objectId, functionDeclaration, arguments: [argument] });
    return { isRejected: state?.value === "rejected", value: box.value };
  } finally {
    box.value = undefined;
    post("Runtime.releaseObjectGroup", { objectGroup: BOX });
  }
}

/** Node says that it waits for the debugger if it is ended while a session is open. */
export function disconnect(): void {
  session?.disconnect();
  session = undefined;
}
