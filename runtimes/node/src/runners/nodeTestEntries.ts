// node:test has no hook for leaving out a test, and tells reporters of one only after it has run. But each test is an
// async resource, which leads to their class.
import { createHook } from "node:async_hooks";

export interface Entry {
  name: string;
  parent: Entry | null;
  loc?: { line: number };
  fn: () => unknown;
  passed: boolean;
  skipped: boolean;
  isTodo: boolean;
  filtered?: boolean;
  error?: { cause?: unknown; failureType?: string } | null;
  skip(): void;
}

const isSuite = (entry: Entry) => entry.constructor.name === "Suite";

/** Undefined unless it is a test in nothing but suites. One that a test makes as it runs is a part of that. */
export function titlesOf(entry: Entry): string[] | undefined {
  const titles = [entry.name];
  for (let above = entry.parent; above?.parent; above = above.parent) {
    if (!isSuite(above)) return undefined;
    titles.unshift(above.name);
  }
  return entry.parent && entry.constructor.name === "Test" ? titles : undefined;
}

/** `follow` gets its prototype before any test runs. */
export function findTestClass(follow: (prototype: object) => void): void {
  const hook = createHook({
    init(_, type, __, resource) {
      if (type !== "Test" || resource.constructor.name !== "Test") return;
      hook.disable();
      follow(Object.getPrototypeOf(resource));
    },
  }).enable();
}
