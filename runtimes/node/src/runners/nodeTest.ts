// Follows the process of one file under `node --test`.
import { intercept } from "../recorder/natives";
import type { Session, Test } from "../suite/session";
import { type Entry, findTestClass, titlesOf } from "./nodeTestEntries";

const WHOLE_FILE = "(the file)";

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
  findTestClass(follow);

  own.open(file);
  process.on("uncaughtExceptionMonitor", (error) => (crash = error));
  process.on("exit", (status) => {
    if (status && !hasFailed) own.failFile(file, crash ?? `its process ended with status ${status}`);
    else if (!tests.size) own.end(own.collected(file, [{ titles: [WHOLE_FILE] }])[0]!, { status: "passed" });
  });
}
