// What the probes of a running function talk to. instrument/probing.ts writes the calls; their names are short because
// they are repeated in every function.
import type { Plan, Site } from "../instrument/plan";
import { isObject } from "../values/format";
import type { Call } from "./call";
import type { Session } from "./session";
import { rethrown } from "./stacks";

/** The variable of an instrumented file. */
export class ProbedFile {
  readonly counts: Float64Array;
  /** For each function, the count at which the session is next asked whether to record. */
  readonly next: Float64Array;
  /** The probes that unrecorded calls still fire: of branches not yet taken, and of sites that reach outside. */
  readonly watched: Uint8Array;
  readonly all: Uint8Array;
  idle: IdleFrame;

  constructor(
    readonly session: Session,
    readonly plan: Plan,
  ) {
    [this.counts, this.next] = [new Float64Array(plan.functions.length), new Float64Array(plan.functions.length)];
    this.watched = Uint8Array.from(plan.probes, (probe) => Number("spot" in probe || probe.site.kind !== "member"));
    this.all = new Uint8Array(plan.probes.length).fill(1);
    this.idle = new IdleFrame(this);
  }

  /** Enter a function. */
  e(index: number): IdleFrame | Frame {
    return ++this.counts[index]! < this.next[index]!
      ? this.idle
      : this.session.keeps(this, index)
        ? new Frame(this, index)
        : this.idle;
  }

  /** A class has been made. */
  k(index: number, made: object, read?: (instance: object) => unknown[]): void {
    this.session.world.addClass(this.plan.classes[index]!, made, read);
  }

  siteAt(probe: number): Site {
    return (this.plan.probes[probe] as { site: Site }).site;
  }
}

/** All unrecorded calls in a file share one. It is `on` only if a new branch was taken while they ran. */
export class IdleFrame {
  on = false;
  readonly w: Uint8Array;
  late?: { branch: string; room: number };
  private thrown?: [unknown];

  constructor(private readonly file: ProbedFile) {
    this.w = file.watched;
  }

  h(probe: number): void {
    const { session } = this.file;
    session.safely(() => session.recordLate(session.reach(this.file, probe)));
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
    const [{ session, plan }, late, thrown] = [this.file, this.late!, this.thrown];
    [this.on, this.thrown] = [--late.room > 0, undefined];
    if (late.room < 0) return;
    session.safely(() => {
      const call = session.open(plan.functions[index]!, undefined, false);
      call.isLate = true;
      call.novel.push(late.branch);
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
  w: Uint8Array;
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
      const call = session.open(file.plan.functions[index]!, parent, !parent && session.isCalledFromOutside());
      call.closure = closure;
      [this.call, this.below, session.current] = [call, session.current, call];
      session.enter(this);
      call.begin(self, Array.from(args));
    });
    if (!this.call) [this.on, this.w] = [false, new Uint8Array()];
  }

  /** Hit a branch. */
  h(probe: number): void {
    if (this.isPaused) this.r();
    const { spot } = this.file.plan.probes[probe] as { spot: string };
    this.call!.branches.add(Number(spot));
    if (this.file.watched[probe]) this.session.safely(() => this.session.reach(this.file, probe));
    this.switchOff(probe);
  }

  /** A frame in a long loop must not go on paying for a probe. */
  private switchOff(probe: number): void {
    if (this.w === this.file.all) this.w = this.w.slice();
    this.w[probe] = 0;
  }

  /** A question: before the call at a site. */
  q(probe: number, root?: unknown): void {
    this.session.safely(() => {
      if (this.call!.effects.ask(probe, this.file.siteAt(probe), root)) this.file.watched[probe] = 1;
      else if (this.session.hasWasted()) this.switchOff(probe);
    });
  }

  /** Got an answer. */
  g(probe: number, value: unknown, args: unknown[]): void {
    if (this.isPaused) this.r();
    this.session.safely(() => this.call!.effects.answer(probe, this.file.siteAt(probe), value, args));
  }

  /** It calls back. What the callback does is no part of this call. */
  b(callback: unknown, args: unknown[]): void {
    this.session.safely(() => {
      for (let above = this.call!.parent; above; above = above.parent)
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
  x(result: unknown): void {
    const { session, file, index } = this;
    const isAbandoned = this.isPaused && this.call!.plan.drive.endsWith("iterate");
    this.r();
    session.safely(() => {
      this.call!.return(result, isAbandoned, file.plan.functions[index + 1]?.outer === index);
      session.leave(this);
    });
    session.current = this.below;
    this.below = undefined;
  }
}
