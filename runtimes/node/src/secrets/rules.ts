// The redaction rules that every language shares. A pattern is compiled when it is first used.
import rules from "../../../redaction/rules.json";

export type Span = [start: number, end: number];
type Name = keyof typeof rules.patterns;

export const { name_hints: NAME_HINTS, name_kinds: NAME_KINDS, shortest_substring: SHORTEST_SUBSTRING } = rules;
export const COMMON_WORDS = new Set(rules.common_words);
export const SHAPES = rules.shapes.map((shape) => ({
  ...shape,
  pattern: (shape.word_start ? rules.patterns.word_start : "") + shape.pattern,
}));

const compiled = new Map<string, RegExp>();

export function regex(source: string, flags = ""): RegExp {
  const key = `${flags}/${source}`;
  if (!compiled.has(key)) compiled.set(key, new RegExp(source, flags));
  return compiled.get(key)!;
}

function exec(name: Name, flags: string, text: string, from: number): RegExpExecArray | null {
  const pattern = regex(rules.patterns[name], flags);
  pattern.lastIndex = from;
  return pattern.exec(text);
}

/** Right at `from`. */
export const match = (name: Name, text: string, from = 0) => exec(name, "yd", text, from);
export const search = (name: Name, text: string, from = 0) => exec(name, "g", text, from);
export const everyMatch = (name: Name, text: string) => [...text.matchAll(regex(rules.patterns[name], "gd"))];

export function snakeCase(name: string): string {
  const words = name.replace(regex(rules.patterns.word_break, "dg"), "_");
  return words.toLowerCase().replace(/[\d_]+$|^_+/g, "");
}
