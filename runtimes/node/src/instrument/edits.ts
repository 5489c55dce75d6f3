// Puts text into a source without moving any of it to another line.
import { LINE_END } from "./digests";
import type { Plan } from "./plan";

export type Edit = [start: number, end: number, text: string];

/** Edits at one place keep their order. */
export function edited(source: string, edits: Edit[]): string {
  let [text, done] = ["", 0];
  for (const [start, end, added] of edits.toSorted((one, other) => one[0] - other[0])) {
    text += source.slice(done, start) + added;
    done = Math.max(done, end);
  }
  return text + source.slice(done);
}

export class Lines {
  private readonly starts: number[];

  constructor(source: string) {
    this.starts = [0, ...Array.from(source.matchAll(new RegExp(LINE_END, "g")), (end) => end.index + end[0].length)];
  }

  /** From 1. */
  at(offset: number): number {
    let [low, high] = [0, this.starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.starts[middle]! <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  }

  shifts(edits: Edit[]): Plan["shifts"] {
    return edits
      .toSorted((one, other) => one[0] - other[0])
      .map(([start, end, text]) => [
        this.at(start),
        start - this.starts[this.at(start) - 1]!,
        text.length - (end - start),
      ]);
  }
}
