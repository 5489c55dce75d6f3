// The values of the trace format. `undefined` is its null, and JavaScript's `null` is a known value.

export type Fields = [name: string, value: Value][];

export interface Tagged {
  t: string;
  [field: string]: unknown;
}

export type Value = null | boolean | number | string | Tagged;

export interface TypeRecord {
  name: string;
  origin: "project" | "library";
  form: "class" | "error";
  bases: string[];
}

export const cut = (reason: string): Tagged => ({ t: "cut", reason });
export const list = (items: Value[]): Tagged => ({ t: "items", kind: "list", items });
export const known = (kind: string, ...args: Value[]): Tagged => ({ t: "known", kind, args });

export function isObject(value: unknown): value is object {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** Whether it, or anything in it, has one of these tags. */
export function holds(value: unknown, ...tags: string[]): boolean {
  return (
    isObject(value) && (tags.includes((value as Tagged).t) || Object.values(value).some((part) => holds(part, ...tags)))
  );
}
