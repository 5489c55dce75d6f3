// Reads a promise through the inspector. A `then` would count as handling its rejection.
import type { Runtime } from "node:inspector";
import { post } from "./inspecting";

export type Settled = { isRejected: boolean; value: unknown };

const BOX = "$testcarveBox";
const box: { value?: unknown } = {};

/** Nothing while it is pending. */
export function peek(promise: object): Settled | undefined {
  if (Reflect.get(process, BOX) !== box) Object.defineProperty(process, BOX, { value: box, configurable: true });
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
