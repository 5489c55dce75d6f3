// The digests of the trace format.
import { createHash } from "node:crypto";

export const LINE_END = /\r\n|\r|\n/;

export function digestOf(lines: string[]): string {
  return createHash("sha256").update(lines.join("\n")).digest("hex").slice(0, 16);
}

export function linesOf(text: string): string[] {
  const lines = text.split(LINE_END);
  return lines.at(-1) ? lines : lines.slice(0, -1);
}
