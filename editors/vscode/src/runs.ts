// Shows each run in the Testing view, whoever has started it.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { attempt, messageOf, pick, withoutIcons } from "./messages";
import type { Frame, Result, RunEnded, Subject } from "./protocol";
import { Suite } from "./suite";

const failures = new WeakMap<vscode.TestItem, { folder: Folder; test: string; frames: Frame[] }>();

class Runs {
  private current?: vscode.TestRun;
  private asked: vscode.TestRun[] = [];

  constructor(
    private readonly folder: Folder,
    readonly suite: Suite,
  ) {
    const { controller } = suite;
    const { Run } = vscode.TestRunProfileKind;
    const runPicked = (request: vscode.TestRunRequest) => {
      const tests = picked(request, controller);
      if (tests.length || !request.exclude?.length) return folder.execute("runTests", { tests });
    };
    controller.createRunProfile("Run", Run, (request) => this.ask(request, () => runPicked(request)), true);
    controller.createRunProfile("Run Affected", Run, (request) =>
      this.ask(request, () => folder.execute("runAffected", {})),
    );
    controller.refreshHandler = () => attempt(() => folder.execute("refresh", {}));
  }

  start(): void {
    const run = this.asked.shift() ?? this.suite.controller.createTestRun(new vscode.TestRunRequest());
    const cancel = () => this.current === run && attempt(() => this.folder.execute("cancelRun", {}));
    this.current = run;
    if (run.token.isCancellationRequested) void cancel();
    else run.token.onCancellationRequested(cancel);
  }

  print(text: string): void {
    this.current?.appendOutput(text.replace(/\r?\n/g, "\r\n"));
  }

  end({ summary, results, frames }: RunEnded): void {
    if (!this.current) return;
    for (const result of results) this.report(this.current, result, frames[result.id] ?? []);
    this.print(`\n${summary}\n`);
    this.current.end();
    this.current = undefined;
  }

  private async ask(request: vscode.TestRunRequest, start: () => unknown): Promise<void> {
    const run = this.suite.controller.createTestRun(request);
    this.asked.push(run);
    await attempt(start);
    if (this.asked.includes(run)) run.end();
    this.asked = this.asked.filter((each) => each !== run);
  }

  private report(run: vscode.TestRun, result: Result, frames: Frame[]): void {
    const [item, milliseconds] = [this.suite.item(result.id), result.seconds * 1000];
    if (result.status === "passed") run.passed(item, milliseconds);
    else if (result.status === "failed") run.failed(item, this.message(result, frames), milliseconds);
    else if (["timed-out", "infrastructure-error"].includes(result.status))
      run.errored(item, this.message(result, frames));
    else run.skipped(item); // what did not run is never green
  }

  private message({ id, status, error, detail }: Result, frames: Frame[]): vscode.TestMessage {
    const headline = status === "failed" ? error : `${status.replace("-", " ")}: ${error}`;
    const message = new vscode.TestMessage(`${headline}\n\n${detail}`.trim());
    message.stackTrace = frames.map(
      (each) =>
        new vscode.TestMessageStackFrame(
          each.function,
          this.folder.file(each.path),
          new vscode.Position(each.line - 1, 0),
        ),
    );
    const own = message.stackTrace[frames.findIndex((each) => id.startsWith(`${each.path}::`))];
    if (own?.uri && own.position) message.location = new vscode.Location(own.uri, own.position);
    const offered = frames.filter((each) => each.number);
    if (offered.length) message.contextValue = "testcarve.hasFrames";
    failures.set(this.suite.item(id), { folder: this.folder, test: id, frames: offered });
    return message;
  }
}

export function showRuns(folders: Folders): vscode.Disposable[] {
  const all = new Map<Folder, Runs>();
  const of = (folder: Folder): Runs => {
    const { index, name } = folder.workspace;
    // The id is part of a filter, as in `@testcarve:cached-pass`.
    const id = all.size ? `testcarve-${index}-${name.replace(/\W/g, "")}` : "testcarve";
    const runs = all.get(folder) ?? new Runs(folder, new Suite(folder, id, `testcarve: ${name}`));
    all.set(folder, runs);
    return runs;
  };
  const remove = (folder: Folder) => {
    all.get(folder)?.suite.controller.dispose();
    all.delete(folder);
  };
  const list = async (folder: Folder) => {
    if (!folder.isServed) return remove(folder);
    const tests = await folder.execute("tests", {});
    if (folder.isServed) of(folder).suite.show(tests);
  };
  return [
    folders.on("changed", (folder) => list(folder).catch((error) => folder.output.warn(messageOf(error)))),
    folders.on("runStarted", (folder) => of(folder).start()),
    folders.on("runOutput", (folder, { text }) => all.get(folder)?.print(text)),
    folders.on("runEnded", (folder, ended) => all.get(folder)?.end(ended)),
    folders.onRemoved(remove),
  ];
}

export async function chooseFrame(test: vscode.TestItem): Promise<{ folder: Folder; subject: Subject }> {
  const failure = failures.get(test);
  if (!failure) throw new Error("that failure is from an earlier window. Run the test again.");
  const items = failure.frames.map((frame) => ({
    label: withoutIcons(frame.function),
    description: withoutIcons(`${frame.path}:${frame.line}`),
    frame: frame.number ?? undefined,
  }));
  const { frame } = await pick(items, "Which frame should get a test of its own?");
  return { folder: failure.folder, subject: { failure: { test: failure.test, frame } } };
}

/** None means all. */
function picked({ include, exclude }: vscode.TestRunRequest, controller: vscode.TestController): string[] {
  const within = (items: vscode.TestItemCollection) => [...items].map(([, item]) => item);
  const leaves = (item: vscode.TestItem): string[] =>
    exclude?.includes(item) ? [] : item.children.size ? within(item.children).flatMap(leaves) : [item.id];
  return exclude?.length ? (include ?? within(controller.items)).flatMap(leaves) : (include ?? []).map(({ id }) => id);
}
