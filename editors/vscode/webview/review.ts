// A preview: accept or reject each test, run them, write them, and take them back.
import type { Accepted, Preview } from "../src/protocol";
import { Card } from "./card";
import { diffLines } from "./diff";
import { el, fill, list, tests } from "./dom";
import { ask, work } from "./editor";

const GUESSED =
  "No run has been recorded of this, so these inputs are made up from its signature. They show what the code does now, and add no confidence that this is right.";

export class Review {
  readonly element: HTMLElement;
  private readonly cards: Card[];
  private readonly bar = el("fieldset", { className: "bar" });
  private readonly choices: HTMLFieldSetElement;
  private readonly diff = el("pre", { className: "diff" });

  constructor(private readonly preview: Preview) {
    const { summary, notices, skipped, is_guessed } = preview;
    this.cards = preview.tests.map((test) => new Card(test));
    this.choices = el("fieldset", { onchange: () => void this.narrow() }, ...this.cards.map((card) => card.element));
    const hasTests = this.cards.length > 0;
    this.element = el(
      "section",
      {},
      el("p", { className: "summary" }, summary.join(" · ")),
      ...[...(is_guessed && hasTests ? [GUESSED] : []), ...notices].map((each) =>
        el("p", { className: "notice" }, each),
      ),
      hasTests && this.bar,
      this.choices,
      skipped.length > 0 &&
        el("details", { open: !hasTests }, el("summary", {}, `Skipped (${skipped.length})`), list(skipped)),
      hasTests && el("details", { open: true }, el("summary", {}, "Diff"), this.diff),
    );
    this.showDiff(preview.diff);
    this.offerChoices();
  }

  private get accepted(): Accepted {
    return { preview: this.preview.preview, tests: this.cards.filter((c) => c.isAccepted).map((c) => c.test.id) };
  }

  private offerChoices(note = "Nothing is written before you apply."): void {
    const { length } = this.accepted.tests;
    const areAll = length === this.cards.length;
    const toggle = () => {
      this.cards.forEach((card) => card.accept(!areAll));
      void this.narrow();
    };
    this.choices.inert = false;
    fill(
      this.bar,
      el("button", { disabled: !length, onclick: () => work(() => this.apply()) }, `Apply ${tests(length)}`),
      el("button", { className: "secondary", disabled: !length, onclick: () => work(() => this.run(), true) }, "Run"),
      el("button", { className: "secondary", onclick: toggle }, areAll ? "Reject all" : "Accept all"),
      el("span", {}, note),
    );
  }

  private async narrow(): Promise<void> {
    this.offerChoices();
    const asked = this.accepted;
    const { diff } = await ask("narrow", asked).catch((error: Error) => ({ diff: error.message }));
    if (String(asked.tests) === String(this.accepted.tests)) this.showDiff(diff);
  }

  private async run(): Promise<void> {
    const failures = await ask("tryOut", this.accepted);
    this.cards.forEach((card) => card.showRun(failures[card.test.id]));
    const [failed, all] = [Object.values(failures).filter(Boolean).length, Object.keys(failures).length];
    this.offerChoices(failed ? `${failed} of ${tests(all)} failed.` : `${tests(all)} passed in a scratch copy.`);
  }

  private async apply(): Promise<void> {
    const written = await ask("apply", this.accepted);
    const note = el("span", {}, `Wrote ${tests(written.tests.length)} to`);
    const run = async () => (note.textContent = `${(await ask("runTests", written)).summary} in`);
    const undo = async () => {
      await ask("undo", this.accepted);
      this.offerChoices("Undone: the files are as they were.");
    };
    this.choices.inert = true;
    fill(
      this.bar,
      el("button", { onclick: () => work(run, true) }, "Run in the project"),
      el("button", { className: "secondary", onclick: () => work(undo) }, "Undo"),
      note,
      ...written.files.map((path) =>
        el("button", { className: "link", onclick: () => work(() => ask("open", { path })) }, path),
      ),
    );
  }

  private showDiff(diff: string): void {
    fill(this.diff, ...diffLines(diff));
  }
}
