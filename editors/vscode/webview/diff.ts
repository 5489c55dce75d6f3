// Colours a unified diff.
import { el } from "./dom";

const KINDS: [start: string, kind: string][] = [
  ["+++", "file"],
  ["---", "file"],
  ["@@", "place"],
  ["+", "added"],
  ["-", "removed"],
];

export function diffLines(diff: string): HTMLElement[] {
  const kind = (line: string) => KINDS.find(([start]) => line.startsWith(start))?.[1] ?? "";
  return diff.split("\n").map((line) => el("span", { className: kind(line) }, `${line}\n`));
}
