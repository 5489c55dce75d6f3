// The requests that a worker answers.
import { readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { HOOK } from "../instrument/plan";
import { Redactor } from "../redactor";
import type { Surroundings } from "../values/snapshot";
import { World } from "../values/world";
import { shiftClock } from "./clock";
import { equal } from "./expect";
import { FUEL } from "../outline/faults";
import { Framework } from "./framework";
import { guardFiles, guardNetwork, guardProcesses } from "./guard";
import { Meter } from "./meter";
import { Modules } from "./modules";
import { Observer } from "./observer";
import { OwnFramework, type Runner } from "./ownTests";
import { compile, type Compiled, Project } from "./project";
import { Reader } from "./readings";
import { revised, SEE } from "./revising";
import { failureOf, fireTimers, watchProcess } from "./running";
import { Survey } from "./survey";

interface Settings {
  sources: string[];
  shift_seconds: number;
  secret_names: string[];
}

/** Without a `source`, it is read from its `file`. */
interface Test {
  file: string;
  title: string;
  source?: string;
  seconds?: number;
  /** A test that a person has written is known by its number in the file, and has its real framework. */
  own?: [number, Runner];
}

export type Request = { seconds: number } & (
  | { do: "survey"; scripts: string[]; variables: Record<string, string> }
  | { do: "faults" }
  | { do: "replay"; test: Test; reads: boolean; twice: boolean }
  | { do: "list"; test: Test }
  | { do: "see"; test: Test }
  | { do: "in_turn"; tests: Test[] }
  | { do: "trial"; path: string; index: number; tests: Test[] }
);

const [MOST_TURNS, MOST_COMPILED] = [3_000_000, 2000];

class Jobs {
  private readonly world = new World();
  private readonly meter = new Meter(this.world);
  private readonly project: Project;
  private readonly redactor: Redactor;
  private readonly tests = new Map<string, Compiled>();
  private turns = 0;

  constructor(settings: Settings) {
    [this.project, this.redactor] = [
      new Project(process.cwd(), settings.sources),
      new Redactor("", settings.secret_names),
    ];
    const files = new Map<string, object>();
    const fileOf = (path: string) =>
      files.get(path) ?? files.set(path, this.meter.file(this.project.study(path).plan)).get(path);
    Object.defineProperty(process, HOOK, { value: fileOf });
    Object.defineProperty(globalThis, FUEL, { value: () => this.turn() });
  }

  async answer(request: Request): Promise<unknown> {
    switch (request.do) {
      case "survey":
        return new Survey().look(this.project, this.world, request.scripts, request.variables, request.seconds);
      case "faults":
        return this.project.faults();
      case "replay":
        return this.replay(request.test, request.reads, request.twice, request.seconds);
      case "list":
        return this.list(request.test, request.seconds);
      case "see":
        return this.see(request.test, request.seconds);
      case "in_turn":
        return this.inTurn(request.tests, request.seconds);
      case "trial":
        return this.trial(request.path, request.index, request.tests, request.seconds);
    }
  }

  /** A test that passes only the first time has left something behind in its modules. */
  private async replay(test: Test, reads: boolean, twice: boolean, seconds: number): Promise<object> {
    const [modules, started] = [new Modules(this.project), performance.now()];
    const [failure, { report, failedChecks }] = await this.run(test, modules, reads, seconds);
    const own = {
      reached: this.meter.take(),
      calls: this.meter.calls,
      ...report,
      seconds: (performance.now() - started) / 1000,
    };
    const [again, second] = twice && !failure ? await this.run(test, modules, false, seconds) : [];
    const leaks = Boolean(again) || (second?.failedChecks.length ?? 0) > failedChecks.length;
    return failure
      ? { failure: failure.replaceAll(`${this.project.root}/`, "") }
      : { ...own, failed_checks: failedChecks, leaks };
  }

  /** The tests in the file of this one. */
  private async list({ file, own }: Test, seconds: number): Promise<object> {
    const modules = new Modules(this.project);
    const framework = new OwnFramework(modules, own![1]);
    const failure = await failureOf(async () => {
      await framework.prepare();
      modules.load(join(this.project.root, file));
    }, seconds);
    framework.restore();
    return failure ? { failure: failure.replaceAll(`${this.project.root}/`, "") } : { tests: framework.listed() };
  }

  /** Each expected value that no longer holds, by its place, with what the check meets now. */
  private async see(test: Test, seconds: number): Promise<object> {
    const before = readFileSync(join(this.project.root, test.file), "utf8");
    const [[source, places], values] = [revised(before, test.file, test.title), [] as unknown[]];
    const reader = new Reader(this.surroundings(before), {});
    const see = (at: number, actual: unknown, expected: unknown) => {
      const taken = equal(actual, expected) ? undefined : [reader.spelt(actual)];
      if (taken) values.push([...places[at]!, taken[0] === undefined ? { t: "varying" } : taken[0]]);
    };
    Object.defineProperty(globalThis, SEE, { value: see, configurable: true });
    const [failure] = await this.run({ ...test, source }, new Modules(this.project), false, seconds);
    return { failure, values };
  }

  /** They share their modules, as in one file. */
  private async inTurn(tests: Test[], seconds: number): Promise<object> {
    const [modules, failures] = [new Modules(this.project), [] as (string | null)[]];
    for (const [at, test] of tests.entries()) {
      process.send!({ at });
      failures.push((await this.run(test, modules, false, seconds, true))[0] ?? null);
      modules.restore();
    }
    return { failures };
  }

  private async trial(path: string, index: number, tests: Test[], seconds: number): Promise<object | null> {
    let broken: Compiled;
    try {
      broken = this.project.broken(path, index);
    } catch {
      return null; // any test would fail on code that does not compile, which proves nothing
    }
    for (const [at, test] of tests.entries()) {
      process.send!({ at });
      const limit = Math.min(seconds, 2 + 10 * (test.seconds ?? 0));
      const [failure, { failedChecks }] = await this.run(test, new Modules(this.project, [path, broken]), false, limit);
      if (failure || failedChecks.length) return { test: at, checks: failure ? null : failedChecks };
    }
    return null;
  }

  private async run(
    test: Test,
    modules: Modules,
    reads: boolean,
    seconds: number,
    isFinal = false,
  ): Promise<[string | undefined, Observer]> {
    const file = join(this.project.root, test.file);
    const source = test.source ?? readFileSync(file, "utf8");
    const [framework, observer] = [
      test.own ? new OwnFramework(modules, test.own[1]) : new Framework(modules),
      new Observer(this.meter, this.surroundings(source), reads, this.project.root),
    ];
    modules.provided.testcarve = { observer };
    this.meter.take();
    this.meter.thrown = undefined;
    this.turns = this.meter.calls = 0;
    const failure = await failureOf(async () => {
      if (framework instanceof OwnFramework) await framework.prepare();
      if (this.tests.size > MOST_COMPILED) this.tests.clear();
      if (!this.tests.has(file + source)) this.tests.set(file + source, compile(source, file));
      modules.load(file, this.tests.get(file + source));
      await (framework instanceof OwnFramework ? framework.run(test.own![0]) : framework.run(test.title));
      if (isFinal) fireTimers();
    }, seconds);
    framework.restore();
    return [failure, observer];
  }

  /** No test may expect a path of the sandbox, or a secret that it was not given. */
  private surroundings(source: string): Surroundings {
    const base = dirname(dirname(this.project.root));
    const text = (value: string, name?: string) => {
      const isLocal = value.replaceAll(tmpdir(), "").includes(base);
      return isLocal || this.redactor.secretsIn(value, name).some((secret) => !source.includes(secret)) ? "" : value;
    };
    return { world: this.world, text, isSecretName: () => false };
  }

  private turn(): void {
    if (++this.turns > MOST_TURNS) throw new Error("it does not end");
  }
}

export function serve(settings: Settings): void {
  const jobs = new Jobs(settings);
  shiftClock(settings.shift_seconds * 1000);
  guardFiles(realpathSync(tmpdir()));
  guardNetwork();
  guardProcesses();
  watchProcess();
  process.on("message", async (request: Request) => process.send!({ reply: await jobs.answer(request) }));
}
