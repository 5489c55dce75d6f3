// The page of a model's reply: first as it streams, then each suggestion that was verified.
import type { Note } from "../src/protocol";
import { diffLines } from "./diff";
import { el, fill, list } from "./dom";
import { activity, ask, work } from "./editor";

const reply = el("pre", { className: "reply" });
const raw = el("details", { open: true }, el("summary", {}, "The reply, not verified"), reply);
const result = el("div", {});
const bars = new Map<number, HTMLElement>();

addEventListener("message", ({ data }: MessageEvent<{ text?: string; decided?: number; isAccepted?: boolean }>) => {
  if (data.text) reply.append(data.text);
  bars.get(data.decided ?? 0)?.replaceChildren(data.isAccepted ? "Accepted" : "Rejected");
});

function card({ note, title, path, line, why, evidence, warnings, diff }: Note): HTMLElement {
  const bar = el(
    "fieldset",
    { className: "choice" },
    el("button", { onclick: () => work(() => ask("acceptNote", { note })) }, "Accept"),
    el("button", { className: "secondary", onclick: () => work(() => ask("rejectNote", { note })) }, "Reject"),
  );
  bars.set(note, bar);
  return el(
    "article",
    {},
    el("header", {}, el("strong", {}, title), el("span", { className: "path" }, `${path}:${line}`)),
    diff && el("pre", { className: "diff" }, ...diffLines(diff.trimEnd())),
    ...[why, evidence].map((text) => text && el("p", {}, text)),
    ...warnings.map((text) => el("p", { className: "notice" }, text)),
    bar,
  );
}

async function begin(): Promise<void> {
  const { prompt, summary, notes = [], rejected = [], notices = [] } = await ask("ai", { task: "" });
  const reasons = rejected.map(({ title, reason, round }) => `${title} (round ${round}): ${reason}`);
  raw.open = false;
  raw.hidden = !reply.textContent;
  fill(
    result,
    el(
      "p",
      { className: "summary" },
      prompt ? "This would be sent first. Nothing was." : `${notes.length} kept; ${summary}`,
    ),
    prompt && el("pre", { className: "reply" }, prompt),
    ...notices.map((text) => el("p", { className: "notice" }, text)),
    ...notes.map(card),
    reasons.length > 0 &&
      el("details", { open: !notes.length }, el("summary", {}, `Not kept (${reasons.length})`), list(reasons)),
  );
}

fill(document.body, activity, result, raw);
void work(begin, true);
