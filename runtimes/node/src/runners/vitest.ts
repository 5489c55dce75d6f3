// Vitest's `runner`: the usual one, which also tells the session what it does.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { session, type Test } from "../suite/session";

interface Task {
  name: string;
  mode: string;
  filepath?: string;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[]; retryCount?: number };
}

interface Runner {
  config: { testNamePattern?: RegExp };
  importFile(file: string, source: string): unknown;
  onCollected?(files: Task[]): unknown;
  onBeforeRunTask(task: Task): unknown;
  onAfterRunTask(task: Task): unknown;
  onBeforeRunSuite(suite: Task): unknown;
  onAfterRunSuite(suite: Task): unknown;
}

const own = session();
const part = (name: string) => import(/* @vite-ignore */ join(realpathSync(own.run.runner), "dist", name));
const Usual: new () => Runner = (await part("index.js")).TestRunner ?? (await part("runners.js")).VitestTestRunner;

function* testsIn(suite: Task, titles: string[] = []): Generator<[Task, string[]]> {
  for (const task of suite.tasks ?? []) {
    if (task.tasks) yield* testsIn(task, [...titles, task.name]);
    else yield [task, [...titles, task.name]];
  }
}

export default class extends Usual {
  private readonly open = new Map<Task, Test>();

  override importFile(file: string, source: string): unknown {
    if (source === "collect") own.open(file);
    else own.serve();
    return super.importFile(file, source);
  }

  override onCollected(files: Task[]): unknown {
    for (const file of files) {
      const all = [...testsIn(file)];
      if (file.result?.state === "fail") {
        own.failFile(file.filepath!, file.result.errors?.[0]);
        continue;
      }
      const isLeftOut = (titles: string[]) =>
        [" ", " > "].every((joint) => this.config.testNamePattern?.test(titles.join(joint)) === false);
      const found = own.collected(
        file.filepath!,
        all.map(([, titles]) => ({ titles, isLeftOut: isLeftOut(titles) })),
      );
      all.forEach(([task], at) => this.open.set(task, found[at]!));
      if (all.length) this.skip(file);
    }
    return super.onCollected?.(files);
  }

  override onBeforeRunSuite(suite: Task): unknown {
    if (suite.filepath) own.serve(suite.filepath);
    return super.onBeforeRunSuite(suite);
  }

  override onBeforeRunTask(task: Task): unknown {
    if (this.open.has(task) && /^(run|queued)$/.test(task.mode)) own.begin(this.open.get(task)!);
    return super.onBeforeRunTask(task);
  }

  override onAfterRunTask(task: Task): unknown {
    const given = super.onAfterRunTask(task);
    this.end(task);
    return given;
  }

  /** A hook that fails takes the tests that did not get to run with it. */
  override onAfterRunSuite(suite: Task): unknown {
    const [error] = suite.result?.errors ?? [];
    const waiting = [...testsIn(suite)].filter(([task]) => this.open.get(task)?.isChosen);
    if (error || suite.filepath) for (const [task] of waiting) this.end(task, error);
    if (error && !waiting.length) own.failFile((suite.filepath ?? Reflect.get(suite, "file").filepath)!, error);
    return super.onAfterRunSuite(suite);
  }

  private end(task: Task, above?: unknown): void {
    const [test, { state, errors, retryCount } = { state: "skip" }] = [this.open.get(task), task.result];
    const status = state === "fail" || above ? "failed" : state === "pass" ? "passed" : "skipped";
    const error = status === "failed" ? (errors?.[0] ?? above) : undefined;
    if (test) own.end(test, { status, error, retried: Boolean(retryCount) });
    this.open.delete(task);
  }

  private skip(task: Task): boolean {
    const runs = task.tasks?.map((each) => this.skip(each)).includes(true) ?? this.open.get(task)!.isChosen;
    if (!runs) task.mode = "skip";
    return runs;
  }
}
