// What the probes of a running function talk to. instrument/probing.ts writes the calls; their names are short because
// they are repeated in every function.
import type { Plan, Site } from "../instrument/plan";
import { isObject } from "../values/format";
import type { Call } from "./call";
import type { Session } from "./session";
import { rethrown } from "./stacks";

const ALL_BITS = 2 ** 30 - 1;

/** The variable of an instrumented file. A frame's `h` and `q` answer true to switch their probe off for the call. */
export class ProbedFile {
  /** For each function, how many more calls go by before the session is asked whether to record one. */
  private readonly left: Int32Array;
  /** And how many there will have been by then. */
  private readonly due: Float64Array;
  /** The probes that unrecorded calls still fire: of branches not yet taken, and of sites that reach outside. */
  readonly watched: Int32Array;
  readonly all: Int32Array;
  idle: IdleFrame;
  /** The functions that are no longer counted, each with the probes that it has kept. */
  shed = new Map<number, Set<number>>();

  constructor(
    readonly session: Session,
    readonly plan: Plan,
  ) {
    [this.left, this.due] = [new Int32Array(plan.functions.length), new Float64Array(plan.functions.length)];
    [this.watched, this.all] = [new Int32Array(plan.masks), new Int32Array(plan.masks).fill(ALL_BITS)];
    plan.probes.forEach((probe, at) => this.watch(at, "spot" in probe || probe.site.kind !== "member"));
    this.idle = new IdleFrame(this);
  }

  /** Enter a function. */
  e(index: number): IdleFrame | Frame {
    return --this.left[index]! < 0 ? this.consider(index) : this.idle;
  }

  /** A function that has shed its other probes takes a branch. */
  l(probe: number): void {
    this.idle.h(probe);
  }

  count(index: number): number {
    return this.due[index]! - this.left[index]!;
  }

  /** So many of its next calls are only counted. */
  rest(index: number, calls: number): void {
    const count = this.count(index);
    this.left[index] = Math.min(calls, ALL_BITS);
    this.due[index] = count + this.left[index];
  }

  isWatched(probe: number): boolean {
    const { mask, bit } = this.plan.probes[probe]!;
    return Boolean(this.watched[mask]! & bit);
  }

  watch(probe: number, isOn: boolean): void {
    const { mask, bit } = this.plan.probes[probe]!;
    this.watched[mask] = isOn ? this.watched[mask]! | bit : this.watched[mask]! & ~bit;
  }

  private consider(index: number): IdleFrame | Frame {
    this.rest(index, 0);
    return this.session.keeps(this, index) ? new Frame(this, index) : this.idle;
  }

  /** A class has been made. */
  k(index: number, made: object, read?: (instance: object) => unknown[]): void {
    this.session.world.addClass(this.plan.classes[index]!, made, read);
  }

  siteAt(probe: number): Site {
    return (this.plan.probes[probe] as { site: Site }).site;
  }
}

/** What the unrecorded calls that are running have met: a new branch, or what `--through` or `--target` asks for. */
export interface Late {
  branch?: string;
  room: number;
}

/** All unrecorded calls in a file share one. It is `on` only if a new branch was taken while they ran. */
export class IdleFrame {
  on = false;
  readonly w: Int32Array;
  late?: Late;
  private thrown?: [unknown];

  constructor(private readonly file: ProbedFile) {
    this.w = file.watched;
  }

  h(probe: number): boolean {
    const { session } = this.file;
    if (this.file.isWatched(probe)) session.safely(() => session.recordLate(session.reach(this.file, probe)));
    return true;
  }

  q(probe: number, root?: unknown): void {
    const { session } = this.file;
    if (session.current) session.safely(() => session.current!.effects.ask(probe, this.file.siteAt(probe), root));
  }

  g(probe: number, value: unknown, args: unknown[]): void {
    const { session } = this.file;
    if (session.current)
      session.safely(() => session.current!.effects.answer(probe, this.file.siteAt(probe), value, args));
  }

  t(error: unknown): void {
    this.thrown = [error];
    if (isObject(error)) rethrown.add(error);
  }

  /** Its arguments may have changed by now, which a replay will show. */
  x(result: unknown, index: number, self: unknown, args: ArrayLike<unknown>): void {
    const [{ session }, late, thrown] = [this.file, this.late!, this.thrown];
    [this.on, this.thrown] = [--late.room > 0, undefined];
    if (late.room < 0) return;
    session.safely(() => {
      const call = session.open(this.file, index, undefined, false);
      call.isLate = true;
      if (late.branch) call.novel.push(late.branch);
      else session.want(call);
      call.begin(self, Array.from(args));
      if (thrown) call.throw(thrown[0]);
      else call.return(result, false, false);
      call.settle(true);
    });
  }

  b(): void {}
  c(): void {}
  d(): void {}
  p(): void {}
  r(): void {}
  y(): void {}
}

/** Of a call that is being recorded. */
export class Frame {
  on = true;
  readonly w: Int32Array;
  call?: Call;
  /** The serials of the closures that it has made, by function. */
  readonly closures = new Map<number, number>();
  private below?: Call;
  private isPaused = false;
  private readonly session: Session;

  constructor(
    readonly file: ProbedFile,
    readonly index: number,
  ) {
    [this.w, this.session] = [file.all, file.session];
  }

  /** Arguments. `outer` is the frame that made this function. */
  a(self: unknown, args: ArrayLike<unknown>, outer?: unknown): void {
    const { session, file, index } = this;
    session.safely(() => {
      const maker = outer instanceof Frame ? outer : undefined;
      const closure = maker?.closures.get(index) ?? 0;
      // What the event loop calls belongs to the call that set it up, while that is waiting.
      const adopter = !closure && maker?.call && !maker.call.isWritten ? maker.call : undefined;
      if (!session.current) session.settle(adopter);
      const parent = session.current ?? adopter;
      const call = session.open(file, index, parent, !parent && session.isCalledFromOutside());
      call.closure = closure;
      [this.call, this.below, session.current] = [call, session.current, call];
      session.enter(this);
      call.begin(self, Array.from(args));
    });
    this.on = this.call !== undefined;
  }

  /** Hit a branch. */
  h(probe: number): boolean {
    if (this.isPaused) this.r();
    const { spot } = this.file.plan.probes[probe] as { spot: string };
    this.call?.branches.add(Number(spot));
    if (this.file.isWatched(probe)) this.session.safely(() => this.session.reach(this.file, probe));
    return true;
  }

  /** A question: before the call at a site. */
  q(probe: number, root?: unknown): boolean | undefined {
    return this.session.safely(() => {
      if (!this.call?.effects.ask(probe, this.file.siteAt(probe), root)) return this.session.hasWasted();
      this.file.watch(probe, true);
      return false;
    });
  }

  /** It passes the line of `--through`, or the condition for that has thrown. */
  u(...failure: unknown[]): void {
    this.session.safely(() => this.session.pass(this.call, failure));
  }

  /** Got an answer. */
  g(probe: number, value: unknown, args: unknown[]): void {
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

  /** It throws. */
  t(error: unknown): void {
    this.r();
    if (isObject(error)) rethrown.add(error);
    this.session.safely(() => this.call!.throw(error));
  }

  /** Exit. */
  x(result: unknown, _: number, self: unknown): void {
    const { session, file, index } = this;
    const isAbandoned = this.isPaused && this.call!.plan.drive.endsWith("iterate");
    this.r();
    session.safely(() => {
      this.call!.made(self, result);
      this.call!.return(result, isAbandoned, file.plan.functions[index + 1]?.outer === index);
      session.leave(this);
    });
    session.current = this.below;
    this.below = undefined;
  }
}
