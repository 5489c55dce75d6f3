// One thread's recording: which calls are under way, and what has been written.
import { basename } from "node:path";
import { isMainThread } from "node:worker_threads";
import type { FunctionPlan, Plan } from "../instrument/plan";
import { Redactor } from "../redactor";
import type { Value } from "../values/format";
import { Snapshot } from "../values/snapshot";
import { World } from "../values/world";
import { Call } from "./call";
import { CompiledSources } from "./compiled";
import type { Effects } from "./effects";
import { Focus, type Wanted, type Written } from "./focus";
import type { Frame } from "./frames";
import { setInterval } from "./natives";
import { disconnect } from "./inspecting";
import { patiently } from "./optimiser";
import { ProbedFile } from "./probed";
import { Requests } from "./requests";
import { RunningTests } from "./runningTests";
import { Sampler } from "./sampling";
import { type Kept, parser } from "./sources";
import { hasCallerIn, places } from "./stacks";
import { Trace } from "./trace";

export interface Settings extends Kept {
  secret_names: string[];
  max_events: number;
  max_bytes: number;
  max_counted: number;
  focus?: Wanted;
  /** The functions whose rare branches an earlier recording was too late for. */
  armed: string[];
  /** A file whose removal ends the recording. */
  switch?: string;
}

const [MOST_LATE, MOST_ABOVE, MOST_WAITING, MOST_LOOKED_AT, MOST_IDLE_QUESTIONS] = [6, 30, 200, 6, 2000];
const SAVING_MILLISECONDS = 500;

export class Session {
  readonly redactor: Redactor;
  readonly trace: Trace;
  readonly sources: CompiledSources;
  readonly world = new World((type) => {
    this.lineages.set(type.name, [type.name, ...type.bases]);
    this.trace.append({ r: "type", ...type });
  });
  readonly lineages = new Map<string, string[]>();
  readonly foreign = new WeakSet<object>();
  /** Every name that the loaded files read as a property. */
  readonly members = new Set<string>();
  readonly focus?: Focus;
  readonly tests: RunningTests;
  readonly sampler: Sampler;
  readonly requests = new Requests(this);
  /** The innermost recorded call that is running. */
  current?: Call;
  hasKeptAll = true;
  /** Whether an unrecorded call is known to be running. */
  isInUnrecorded = false;
  private readonly files = new Map<string, ProbedFile>();
  private readonly frames = new Set<Frame>();
  /** Calls that have ended, but for a promise or a callback. */
  private readonly waiting = new Set<Call>();
  private readonly unwritten = new Set<Call>();
  private readonly places = new Map<FunctionPlan, [ProbedFile, index: number]>();
  private readonly closures = new WeakSet<object>();
  private readonly notices = new Set<string>();
  private script?: string;
  private saving?: NodeJS.Timeout;
  private ticks = 0;
  private depth = 0;
  private idleQuestions = 0;
  private hasBegun = false;

  constructor(
    private readonly settings: Settings,
    folder: string,
    salt: string,
    when = "",
  ) {
    const through = settings.focus?.through;
    this.sources = new CompiledSources(
      settings,
      (source, path) => parser().instrument(source, path, path === through?.[0] ? through[1] : 0, when),
      (why, path) => this.notice(`${path} ran unrecorded: ${why}`, path),
      through?.[0],
    );
    this.redactor = new Redactor(salt, settings.secret_names);
    this.trace = new Trace(folder, this.redactor, settings.switch);
    this.sampler = new Sampler(this, settings);
    this.tests = new RunningTests(settings.root);
    this.focus = settings.focus && new Focus(settings.focus);
    if (isMainThread) this.begin();
  }

  get hasFiles(): boolean {
    return this.files.size > 0 && !this.trace.isOver;
  }

  tick(): number {
    return ++this.ticks;
  }

  /** While the program goes on. */
  end(): void {
    this.safely(() => this.save(true));
    clearInterval(this.saving);
    this.requests.end();
    this.trace.isOver = true;
  }

  /** A fault of the recorder must not become the program's. */
  safely<T>(work: () => T): T | undefined {
    this.depth++;
    try {
      return work();
    } catch (error) {
      const isStackFull = error instanceof RangeError && error.message.includes("call stack");
      if (!isStackFull && this.depth === 1)
        this.safely(() => this.notice(`the recorder failed, and some calls may be missing: ${error}`));
      return undefined;
    } finally {
      this.depth--;
    }
  }

  /** Safely, for the values at either end of a call. */
  takeDown(work: () => void): void {
    this.safely(() => patiently(work));
  }

  notice(text: string, path = ""): void {
    this.begin();
    if (!this.notices.has(text)) this.trace.append({ r: "notice", text, path });
    this.notices.add(text);
  }

  /** Gives the file's variable. */
  load(plan?: Plan): object | undefined {
    if (!plan) return undefined;
    if (this.files.get(plan.path)?.plan.digest === plan.digest) return this.files.get(plan.path)!.gates.variable;
    if (!this.files.size) this.start();
    const script = this.sources.pathOf(process.argv[1]) === plan.path;
    if (script) this.script = plan.path;
    this.trace.append({ r: "source", path: plan.path, module: plan.path, digest: plan.digest, script });
    this.trace.append(...plan.functions.filter(({ id }) => id).map((each) => ({ r: "symbol", ...each })));
    for (const target of plan.variables) {
      const answer = this.snapshot(0).take(process.env[target], target);
      this.trace.append({
        r: "setup",
        path: plan.path,
        effect: { at: this.tick(), kind: "environment", target, answer },
      });
    }
    this.world.addFile(plan);
    for (const name of plan.members) this.members.add(name);
    return this.files.set(plan.path, new ProbedFile(this, plan)).get(plan.path)!.gates.variable;
  }

  open(file: ProbedFile, index: number, parent: Call | undefined, isOutermost: boolean): Call {
    const [plan, exchange] = [file.plan.functions[index]!, this.requests.current];
    const call = new Call(this, plan, parent, isOutermost, exchange?.flow ?? this.flowOfTheTest() ?? "main");
    if (exchange && (isOutermost || !parent || parent.flow !== call.flow)) exchange.handler = plan.id;
    this.places.set(plan, [file, index]);
    if (!this.focus && !this.sampler.isOnWatch(file, index)) this.sampler.calls++;
    this.unwritten.add(call);
    return call;
  }

  /** To any other file the entry script is a collaborator, so what that does is no part of the file's calls. */
  callerOf(plan: FunctionPlan): Call | undefined {
    let caller = this.current;
    while (caller && this.isInScript(plan) && !this.isInScript(caller.plan)) caller = caller.parent;
    return caller;
  }

  enter(frame: Frame): void {
    const call = frame.call!;
    this.frames.add(frame);
    if (frame.file.count(frame.index) === 1) this.recordCallers(this.reached(`${call.plan.id}@0`));
    if (!this.focus?.isTarget(call.plan)) return;
    // No test can call a private function or a closure, so its callers are kept with it.
    if (call.plan.private || call.plan.role === "closure" || !call.isOutermost) this.pass(call, []);
    else this.want(call);
  }

  /** The call and all its callers are wanted, unless there is a `failure` of `--when`. */
  pass(call: Call | undefined, failure: unknown[]): void {
    if (failure.length) {
      const type = this.snapshot(0).error(failure[0]).type as string;
      return this.notice(`--when threw ${type.replace(/.*:/, "")}, which counts as false`);
    }
    for (let above = call; above; above = above.parent) this.want(above);
    if (!this.hasKeptAll) this.recordLate();
  }

  want(call: Call): void {
    const [[file, index], exchange] = [this.places.get(call.plan)!, this.requests.current];
    call.isWanted = true;
    if (exchange) exchange.isWanted = true;
    this.focus!.addCaller(call.plan);
    file.rest(index, 0);
  }

  leave(frame: Frame): void {
    this.frames.delete(frame);
    this.waiting.add(frame.call!);
    frame.call!.settle();
    if (!frame.call!.parent) this.settle();
    if (this.waiting.size > MOST_WAITING) this.waiting.values().next().value!.settle(true);
  }

  write(call: Call, record: Written): void {
    this.waiting.delete(call);
    this.unwritten.delete(call);
    if (!call.novel.length && this.sampler.isOnWatch(...this.places.get(call.plan)!))
      return void (this.hasKeptAll = false);
    const [records, before] = [this.focus?.take(record, call.isWanted) ?? [record], this.trace.size];
    if (this.focus) this.sampler.calls += records.length;
    if (records.length) this.trace.append(...records);
    this.sampler.charge(call, this.trace.size - before, record.quality === "truncated");
  }

  /** Looks at the promises of the latest calls, before the program can change what they gave. */
  settle(but?: Call, running?: Call): void {
    running?.effects.settle(true);
    for (const call of [...this.waiting].slice(-MOST_LOOKED_AT).reverse()) if (call !== but) call.settle();
  }

  /** The branch, which has been taken for the first time. */
  reach(file: ProbedFile, probe: number): string {
    const { of, spot } = file.plan.probes[probe] as { of: number; spot: string };
    file.watch(probe, false);
    return this.reached(`${file.plan.functions[of]!.id}@${spot}`);
  }

  /** A recorded call has taken the branch. If no outer call has it too, it may be one that no test can make. */
  recordCallers(branch: string): void {
    for (let call = this.current; call; call = call.parent) if (call.isOuter && !this.isInScript(call.plan)) return;
    if (!this.hasKeptAll) this.recordLate(branch);
  }

  /** The unrecorded calls that are running are recorded as they end. */
  recordLate(branch?: string): void {
    if (branch && this.focus) return;
    const late = { branch, room: MOST_LATE, closures: MOST_LATE };
    const stack = this.sampler.hasClosed
      ? places(MOST_ABOVE).map(([file, ...rest]) => [this.sources.pathOf(file), ...rest] as const)
      : [];
    for (const [path, file] of this.files) {
      const own = stack.filter(([each]) => each === path);
      // A compiler may have moved the lines.
      const isRunning = (index: number) => {
        const { id, first_line, last_line } = file.plan.functions[index]!;
        return own.some(
          ([, line, name]) => (first_line <= line && line <= last_line) || id.split(/[:.]/).at(-1) === name,
        );
      };
      file.recordLate(late, own.length ? isRunning : undefined);
    }
  }

  latestWaiting(): Call | undefined {
    this.settle();
    return [...this.unwritten].findLast((call) => call.isWaiting && !this.trace.isOver);
  }

  /** Whether a long call has asked so often in vain that it should stop. */
  hasWasted(): boolean {
    return ++this.idleQuestions > MOST_IDLE_QUESTIONS;
  }

  /** Most unrecorded calls leave no frame, so only the stack can tell. */
  isCalledFromOutside(but?: string): boolean {
    const isOwn = (file: string, path = this.sources.pathOf(file) ?? "") => path !== but && this.files.has(path);
    return this.hasKeptAll || !(this.isInUnrecorded || hasCallerIn(isOwn));
  }

  /** Whether the call that is beginning comes straight from the entry script, or from outside the project. */
  isOuter(plan: FunctionPlan): boolean {
    if (this.current && !this.isOfScript(plan, this.current)) return false;
    return this.isCalledFromOutside(this.isInScript(plan) ? undefined : this.script);
  }

  /** Whether the entry script has called another file. */
  isOfScript(plan: FunctionPlan, caller?: Call): boolean {
    return caller !== undefined && this.isInScript(caller.plan) && !this.isInScript(plan);
  }

  /** With what only a run shows, such as that a function without `async` is to be awaited. */
  revise(plan: FunctionPlan, found: Partial<FunctionPlan>): void {
    this.trace.append({ r: "symbol", ...Object.assign(plan, found) });
  }

  /** An enum's members are plain values, so only the parameter's `type` tells. */
  memberOf(type: string | undefined, value: unknown): Value | undefined {
    const { plan } = (type && [...this.files.values()].find(({ plan }) => Object.hasOwn(plan.enums, type))) || {};
    const [name] = plan?.enums[type!]!.find(([, own]) => own === value) ?? [];
    return name && { t: "member", type: `${plan!.path}:${type}`, names: [name] };
  }

  snapshot(room: number, effects?: Effects, hasWholeHistory = this.hasKeptAll, of?: FunctionPlan): Snapshot {
    const { world, redactor } = this;
    const meet = (value: object, isForeign: boolean) => {
      if (!isForeign) return this.attribute(value);
      this.foreign.add(value);
      effects?.look(value);
    };
    const [text, isSecretName] = [redactor.text.bind(redactor), redactor.isSecretName.bind(redactor)];
    const script = of && !this.isInScript(of) ? this.script : undefined;
    return new Snapshot({ world, text, isSecretName, meet, hasWholeHistory, script }, room);
  }

  /** A closure that is seen for the first time was made by the latest running call of the function around it. */
  private attribute(closure: object): void {
    if (this.closures.has(closure)) return;
    this.closures.add(closure);
    const [plan, index] = this.world.placeOf(closure)!;
    const maker = [...this.frames].findLast(
      (each) => each.file.plan === plan && each.index === plan.functions[index]!.outer,
    );
    maker?.closures.set(index, this.world.serialOf(closure));
  }

  private isInScript({ id }: FunctionPlan): boolean {
    return id.startsWith(`${this.script}::`);
  }

  private flowOfTheTest(): string | undefined {
    const { id } = this.tests;
    return id && `test:${this.redactor.text(id)}`;
  }

  private reached(branch: string): string {
    if (this.focus) return branch;
    this.requests.current?.novel.push(branch);
    this.trace.append({ r: "reached", branch });
    for (let call = this.current; call; call = call.parent) if (!call.isWritten) call.novel.push(branch);
    return branch;
  }

  private begin(): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    this.redactor.learnEnvironment(process.env);
    const argv = process.argv
      .slice(1)
      .map((each, at, all) => this.redactor.text(each, all[at - 1]?.match(/^--[\w-]+$/)?.[0]));
    const { root } = this.settings;
    const about = { runtime: process.versions.node, executable: process.execPath, root, cwd: process.cwd(), argv };
    this.trace.append({ r: "header", format: 1, language: "javascript", ...about });
  }

  private start(): void {
    this.begin();
    this.trace.append({ r: "flow", id: "main", kind: "command", label: basename(process.argv[1] ?? "node") });
    this.saving = setInterval(() => this.safely(() => this.save(false)), SAVING_MILLISECONDS).unref();
    process.on("exit", () => this.safely(() => this.save(true)));
  }

  private save(final: boolean): void {
    for (const call of final ? this.unwritten : this.waiting) call.settle(final);
    const counts = [...this.files.values()].flatMap((file) =>
      file.plan.functions.map(({ id }, at) => [id, file.count(at)]),
    );
    const at_least = [...this.files.values()].flatMap(({ plan, gates }) =>
      plan.functions.flatMap(({ id }, at) => (gates.isCounted(at) ? [] : id)),
    );
    this.trace.replaceCounts({
      r: "counts",
      calls: Object.fromEntries(counts.filter(([, count]) => count)),
      final,
      at_least,
    });
    if (final) disconnect();
  }
}
