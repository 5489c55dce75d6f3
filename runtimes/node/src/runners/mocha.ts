// Given to Mocha with --require. All files of tests load into one process, so none is spared.
import type { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { intercept } from "../recorder/natives";
import { type Ending, session, type Test } from "../suite/session";

interface Runnable {
  type: "test" | "hook";
  title: string;
  file?: string;
  parent: Suite;
  titlePath(): string[];
  fullTitle(): string;
  retriedTest?(): Runnable | undefined;
}

interface Suite extends EventEmitter {
  root: boolean;
  file?: string;
  tests: Runnable[];
  suites: Suite[];
}

interface Runner extends EventEmitter {
  suite: Suite;
  _grep: RegExp;
  _invert?: boolean;
}

const own = session();
const loaded = createRequire(__filename)(own.run.runner);
const Mocha = loaded.default ?? loaded;

own.hideArguments(process.argv);

const suitesIn = (suite: Suite): Suite[] => [suite, ...suite.suites.flatMap(suitesIn)];
const testsIn = (suite: Suite) => suitesIn(suite).flatMap(({ tests }) => tests);

function follow(runner: Runner): void {
  const waiting = new Map<Runnable, Test>();
  // A test is over only after its `afterEach` hooks, which come after its own events.
  let current: { test: Test; ending: Ending } | undefined;
  const finish = (file?: string) => {
    if (current) own.end(current.test, current.ending);
    current = undefined;
    own.serve(file);
  };
  const start = (runnable: Runnable, status: Ending["status"]) => {
    const test = waiting.get(runnable);
    if (!test) return;
    finish(runnable.file);
    waiting.delete(runnable);
    own.begin(test);
    current = { test, ending: { status } };
  };
  const settle = (ending: Partial<Ending>) => current && Object.assign(current.ending, ending);

  runner.prependListener("start", () => {
    const all = testsIn(runner.suite);
    for (const file of new Set(all.map((each) => each.file ?? ""))) {
      const tests = all.filter((each) => (each.file ?? "") === file);
      const isLeftOut = (test: Runnable) => runner._grep.test(test.fullTitle()) === Boolean(runner._invert);
      const found = tests.map((test) => ({ titles: test.titlePath(), isLeftOut: isLeftOut(test) }));
      own.collected(file, found).forEach((test, at) => test.isChosen && waiting.set(tests[at]!, test));
    }
    for (const suite of suitesIn(runner.suite)) suite.tests = suite.tests.filter((each) => waiting.has(each));
  });
  runner.on("test", (test: Runnable) => start(test, "skipped"));
  runner.on("pending", (test: Runnable) => start(test, "skipped"));
  runner.on("retry", () => settle({ retried: true }));
  runner.on("pass", () => settle({ status: "passed" }));
  runner.on("hook", (hook: Runnable) => {
    if (/^"(before|after) all"/.test(hook.title)) finish(hook.parent.root ? undefined : hook.parent.file);
  });
  runner.on("fail", (failed: Runnable, error: unknown) => {
    const stopped = failed.type === "hook" ? testsIn(failed.parent).filter((each) => waiting.has(each)) : [];
    if (!settle({ status: "failed", error }) && !stopped.length && failed.file) own.failFile(failed.file, error);
    for (const test of stopped) {
      start(test, "failed");
      settle({ error });
    }
  });
  runner.on("end", () => finish());
}

intercept(Mocha.prototype, "loadFilesAsync", (_, load, self) => {
  let loading: string | undefined;
  (self as { suite: Suite }).suite.on("pre-require", (_, file: string) => own.open((loading = file)));
  return (load() as Promise<unknown>).catch((error) => {
    if (loading) own.failFile(loading, error);
    throw error;
  });
});
intercept(Mocha.Runner.prototype, "run", (_, run, self) => {
  own.serve();
  follow(self as Runner);
  return run();
});
