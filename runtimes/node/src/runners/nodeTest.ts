// Follows the process of one file under `node --test`.
//
// node:test has no hook for leaving out a test, and tells reporters of one only after it has run. But each test is an
// async resource, which leads to their class.
import { createHook } from "node:async_hooks";
import { intercept } from "../recorder/natives";
import type { Session, Test } from "../suite/session";

const WHOLE_FILE = "(the file)";

interface Entry {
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
function titlesOf(entry: Entry): string[] | undefined {
  const titles = [entry.name];
  for (let above = entry.parent; above?.parent; above = above.parent) {
    if (!isSuite(above)) return undefined;
    titles.unshift(above.name);
  }
  return entry.parent && entry.constructor.name === "Test" ? titles : undefined;
}

export function followNodeTest(own: Session): void {
  const file = process.argv[1]!;
  if (own.run.spared.includes(own.pathOf(file))) process.exit(0);
  const [tests, ended] = [new Map<Entry, Test>(), new Set<Entry>()];
  let [crash, hasFailed]: [unknown, boolean] = [undefined, false];

  const find = (entry: Entry) => {
    const titles = titlesOf(entry);
    const isLeftOut = entry.filtered || /does not match pattern/.test(String(Reflect.get(entry, "message")));
    if (titles && !tests.has(entry))
      tests.set(entry, own.collected(file, [{ titles, line: entry.loc?.line, isLeftOut }])[0]!);
    return tests.get(entry);
  };
  const follow = (prototype: object) => {
    intercept(prototype, "run", (_, run, self) => {
      const [entry, test] = [self as Entry, find(self as Entry)];
      if (test?.isChosen) own.begin(test);
      else if (test) Object.assign(entry, { fn() {} }).skip();
      return run();
    });
    intercept(prototype, "postRun", (_, report, self) => {
      const [entry, test] = [self as Entry, find(self as Entry)];
      const status = entry.skipped || entry.isTodo ? "skipped" : entry.passed ? "passed" : "failed";
      const failure = entry.error?.failureType === "cancelledByParent" ? entry.parent?.error : entry.error;
      const error = status === "failed" ? (failure?.cause ?? failure ?? entry.error) : undefined;
      if (test && !ended.has(entry)) own.end(test, { status, error });
      ended.add(entry);
      if (test) hasFailed ||= test.isChosen && status === "failed";
      else crash ??= error;
      return report();
    });
  };
  const hook = createHook({
    init(_, type, __, resource) {
      if (type !== "Test" || resource.constructor.name !== "Test") return;
      hook.disable();
      follow(Object.getPrototypeOf(resource));
    },
  }).enable();

  own.open(file);
  process.on("uncaughtExceptionMonitor", (error) => (crash = error));
  process.on("exit", (status) => {
    if (status && !hasFailed) own.failFile(file, crash ?? `its process ended with status ${status}`);
    else if (!tests.size) own.end(own.collected(file, [{ titles: [WHOLE_FILE] }])[0]!, { status: "passed" });
  });
}
