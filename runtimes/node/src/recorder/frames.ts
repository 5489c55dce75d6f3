// What the probes of a running function talk to. instrument/probing.ts writes the calls; their names are short because
// they are repeated in every function.
import type { Exit } from "../instrument/gates";
import { isObject } from "../values/format";
import type { Call } from "./call";
import type { Effects } from "./effects";
import type { ProbedFile } from "./probed";
import type { Session } from "./session";
import { rethrown } from "./stacks";

/** What the unrecorded calls that are running have met: a new branch, or what `--through` or `--target` asks for. */
export interface Late {
  branch?: string;
  /** How many more are recorded. The first closures are extra, since a test can seldom call one. */
  room: number;
  closures: number;
}

/** All unrecorded calls in a file share one. It is `on` only if a new branch was taken while they ran. */
export class IdleFrame {
  on = false;
  late?: Late;

  constructor(private readonly file: ProbedFile) {}

  h(probe: number): void {
    if (this.file.isWatched(probe)) this.reach(probe);
  }

  q(probe: number, root?: unknown): void {
    if (this.isAsked(probe)) this.tell((effects) => effects.ask(probe, this.file.siteAt(probe), root));
  }

  g(probe: number, value: unknown, args: unknown[]): void {
    if (this.isAsked(probe)) this.tell((effects) => effects.answer(probe, this.file.siteAt(probe), value, args));
  }

  /** Its arguments may have changed by now, which a replay will show. */
  x(...[outcome, index, self, args, hasThrown]: Parameters<Exit>): void {
    const [{ session }, late] = [this.file, this.late!];
    if (hasThrown && isObject(outcome)) rethrown.add(outcome);
    if (late.room <= 0) return void (this.on = false);
    if (this.file.plan.functions[index]!.role !== "closure" || late.closures-- <= 0) late.room--;
    session.takeDown(() => {
      const call = session.open(this.file, index, undefined, false);
      call.isLate = true;
      if (late.branch) call.novel.push(late.branch);
      else session.want(call);
      call.begin(self, Array.from(args));
      if (hasThrown) call.throw(outcome);
      else call.return(outcome, false, false);
      call.settle(true);
    });
  }

  /** For one call that cannot pause. While it runs, no other has to look at the stack to know that it has a caller. */
  outermost(): IdleFrame {
    const { session } = this.file;
    const x: Exit = (...ending) => {
      session.isInUnrecorded = false;
      if (this.on) this.x(...ending);
    };
    session.isInUnrecorded = true;
    return Object.assign(Object.create(this), { on: true, x });
  }

  b(): void {}
  c(): void {}
  d(): void {}
  p(): void {}
  r(): void {}
  y(): void {}

  private reach(probe: number): void {
    const { session } = this.file;
    session.safely(() => session.recordLate(session.reach(this.file, probe)));
  }

  /** What it asks of the outside belongs to the recorded call above it. */
  private isAsked(probe: number): boolean {
    return this.file.session.current !== undefined && this.file.isWatched(probe);
  }

  private tell(work: (effects: Effects) => unknown): void {
    const { session } = this.file;
    session.safely(() => work(session.current!.effects));
  }
}

/** Of a call that is being recorded. */
export class Frame {
  on = true;
  call?: Call;
  /** The serials of the closures that it has made, by function. */
  readonly closures = new Map<number, number>();
  /** The probes that have no more to say in this call. */
  private readonly done = new Set<number>();
  private below?: Call;
  private isPaused = false;
  private readonly session: Session;

  constructor(
    readonly file: ProbedFile,
    readonly index: number,
  ) {
    this.session = file.session;
  }

  /** `outer` is the frame that made this function. */
  begin(self: unknown, args: ArrayLike<unknown>, outer?: unknown): this {
    const { session, file, index } = this;
    session.takeDown(() => {
      const maker = outer instanceof Frame ? outer : undefined;
      const closure = maker?.closures.get(index) ?? 0;
      // What the event loop calls belongs to the call that set it up, while that is waiting.
      const adopter = !closure && maker?.call && !maker.call.isWritten ? maker.call : undefined;
      if (!session.current) session.settle(adopter);
      const parent = session.callerOf(file.plan.functions[index]!) ?? adopter;
      const call = session.open(file, index, parent, !parent && session.isCalledFromOutside());
      call.closure = closure;
      [this.call, this.below, session.current] = [call, session.current, call];
      session.enter(this);
      call.begin(self, Array.from(args));
    });
    this.on = this.call !== undefined;
    return this;
  }

  /** Hit a branch. */
  h(probe: number): void {
    if (this.done.has(probe)) return;
    if (this.isPaused) this.r();
    this.done.add(probe);
    this.call?.branches.add(Number((this.file.plan.probes[probe] as { spot: string }).spot));
    if (this.file.isWatched(probe))
      this.session.safely(() => this.session.recordCallers(this.session.reach(this.file, probe)));
  }

  /** A question: before the call at a site. */
  q(probe: number, root?: unknown): void {
    if (this.done.has(probe)) return;
    this.session.safely(() => {
      if (this.call?.effects.ask(probe, this.file.siteAt(probe), root)) this.file.watch(probe, true);
      else if (this.session.hasWasted()) this.done.add(probe);
    });
  }

  /** It passes the line of `--through`, or the condition for that has thrown. */
  u(...failure: unknown[]): void {
    this.session.safely(() => this.session.pass(this.call, failure));
  }

  /** Got an answer. */
  g(probe: number, value: unknown, args: unknown[]): void {
    if (this.done.has(probe)) return;
    if (this.isPaused) this.r();
    this.session.safely(() => this.call?.effects.answer(probe, this.file.siteAt(probe), value, args));
  }

  /** It calls back. What the callback does is no part of this call. */
  b(callback: unknown, args: unknown[]): void {
    this.session.safely(() => {
      for (let above = this.call?.parent; above; above = above.parent)
        if (above.callBack(callback, args)) return this.p();
    });
  }

  /** Caught. */
  c(error?: unknown): void {
    if (this.isPaused) this.r();
    if (error !== undefined) this.session.safely(() => this.call!.effects.fail(error));
  }

  /** Pause, as for an `await`. */
  p(): void {
    if (!this.isPaused) [this.isPaused, this.session.current] = [true, this.below];
  }

  /** Yield, or delegate to another generator. */
  y(value: unknown): void {
    this.session.safely(() => this.call!.yield(value));
    this.p();
  }

  d(): void {
    this.session.safely(() => this.call!.yield());
    this.p();
  }

  /** Resume. */
  r(): void {
    if (!this.isPaused) return;
    [this.isPaused, this.below, this.session.current] = [false, this.session.current, this.call];
    this.session.safely(() => this.session.settle(undefined, this.call));
  }

  /** Exit. */
  x(...[outcome, index, self, , hasThrown]: Parameters<Exit>): void {
    const [{ session, file }, result] = [this, hasThrown ? undefined : outcome];
    const isAbandoned = this.isPaused && this.call!.plan.drive.endsWith("iterate");
    this.r();
    if (hasThrown && isObject(outcome)) rethrown.add(outcome);
    if (hasThrown) session.safely(() => this.call!.throw(outcome));
    session.takeDown(() => {
      this.call!.made(self, result);
      this.call!.return(result, isAbandoned, file.plan.functions[index + 1]?.outer === index);
      session.leave(this);
    });
    session.current = this.below;
    this.below = undefined;
  }
}
