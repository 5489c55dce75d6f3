// The page's way to the extension, and the line that shows how a request is going.
import type { Commands } from "../src/protocol";
import { el, fill } from "./dom";

interface Requests extends Commands {
  open: [{ path: string }, void];
  cancel: [object, void];
}

interface Reply {
  id?: number;
  answer?: unknown;
  error?: string;
  progress?: string;
}

const editor = acquireVsCodeApi();
const waiting = new Map<number, (reply: Reply) => void>();
const stage = el("span", {});
let last = 0;

export const activity = el("div", { className: "activity", role: "status" });

addEventListener("message", ({ data }: MessageEvent<Reply>) => {
  if (data.progress) stage.textContent = data.progress;
  waiting.get(data.id ?? 0)?.(data);
});

export async function ask<Name extends keyof Requests>(
  name: Name,
  parameters: Requests[Name][0],
): Promise<Requests[Name][1]> {
  const id = ++last;
  editor.postMessage({ id, name, parameters });
  const { answer, error } = await new Promise<Reply>((resolve) => waiting.set(id, resolve));
  waiting.delete(id);
  if (error !== undefined) throw new Error(error);
  return answer;
}

/** Meanwhile, everything that could start other work is disabled. */
export async function work(action: () => Promise<unknown>, canCancel = false): Promise<void> {
  const lock = (disabled: boolean) =>
    document.querySelectorAll("fieldset").forEach((each) => (each.disabled = disabled));
  const cancel = el("button", { className: "secondary", onclick: () => void ask("cancel", {}) }, "Cancel");
  stage.textContent = "";
  lock(true);
  fill(activity, el("progress", {}), stage, canCancel && cancel);
  try {
    await action();
    fill(activity);
  } catch (error) {
    fill(activity, el("p", { className: "problem", role: "alert" }, (error as Error).message));
  } finally {
    lock(false);
  }
}
