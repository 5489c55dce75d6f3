// One test of a preview, with its evidence.
import type { PreviewedTest } from "../src/protocol";
import { type Child, el, fill, list } from "./dom";

export class Card {
  readonly element: HTMLElement;
  private readonly box = el("input", { type: "checkbox", checked: true });
  private readonly outcome = el("span", {});
  private readonly failure = el("pre", { className: "problem", hidden: true });

  constructor(readonly test: PreviewedTest) {
    const [path, ...name] = test.id.split("::");
    const confidence = el("span", { className: `badge ${test.confidence}` }, test.confidence);
    const observed = test.observed.map(({ inputs, outputs }) =>
      el("li", {}, el("code", {}, inputs), el("code", { className: "outputs" }, outputs)),
    );
    const title = el("label", { title: "Accept or reject" }, this.box, el("strong", {}, name.join(".")));
    this.element = el(
      "article",
      {},
      el("header", {}, title, this.outcome, el("span", { className: "path" }, path)),
      el("pre", {}, test.code),
      this.failure,
      el(
        "dl",
        {},
        ...fact("Reason", test.reason),
        ...fact("Confidence", el("span", {}, confidence, ` ${test.evidence}`)),
        ...fact("Observed", observed.length > 0 && el("ul", {}, ...observed)),
        ...fact("Stand-ins", test.stand_ins.length > 0 && list(test.stand_ins)),
        ...fact("Risks", test.risks.length > 0 && list(test.risks)),
      ),
    );
  }

  get isAccepted(): boolean {
    return this.box.checked;
  }

  accept(isAccepted: boolean): void {
    this.box.checked = isAccepted;
  }

  /** Undefined if it did not run, and null if it passed. */
  showRun(failure: string | null | undefined): void {
    const word = failure ? "failed" : "passed";
    fill(this.outcome, failure !== undefined && el("span", { className: `badge ${word}` }, word));
    this.failure.textContent = failure ?? "";
    this.failure.hidden = !failure;
  }
}

function fact(name: string, content: Child): Child[] {
  return content ? [el("dt", {}, name), el("dd", {}, content)] : [];
}
