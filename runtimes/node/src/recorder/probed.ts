// A file's probes while it is recorded: where each one leads, and when it is switched off.
import { type Exit, Gates } from "../instrument/gates";
import type { Plan, Site } from "../instrument/plan";
import { Frame, IdleFrame, type Late } from "./frames";
import { neverInlined } from "./optimiser";
import type { Session } from "./session";

/** After so many, a probe is taken to be in a long loop. */
const MOST_FIRINGS = 20_000;
const STRIDE = 2 ** 10;

export class ProbedFile {
  readonly gates: Gates<Frame | IdleFrame>;
  private idle = new IdleFrame(this);
  /** For each function, the count from which on the session is asked whether to record a call. */
  private readonly due: Float64Array;
  private readonly counts: Float64Array;
  private readonly fired: Float64Array;
  /** The probes that matter in an unrecorded call: of branches not yet taken, and of sites that reach outside. */
  private readonly watched: boolean[];
  private readonly probesOf: number[][];
  private readonly countStride = neverInlined(() => this.session.sampler.countStride(STRIDE));

  constructor(
    readonly session: Session,
    readonly plan: Plan,
  ) {
    [this.due, this.fired] = [new Float64Array(plan.functions.length), new Float64Array(plan.probes.length)];
    this.counts = new Float64Array(plan.functions.length);
    this.watched = plan.probes.map((probe) => "spot" in probe || probe.site.kind !== "member");
    this.probesOf = plan.functions.map(() => []);
    plan.probes.forEach(({ of }, at) => this.probesOf[of]!.push(at));
    const fire = (frame: Frame | IdleFrame | undefined, probe: number) => {
      if (++this.fired[probe]! === MOST_FIRINGS) this.quieten(plan.probes[probe]!.of);
      return frame ?? this.idle;
    };
    const consider = neverInlined((index: number, self: unknown, args: ArrayLike<unknown>, outer: unknown) => {
      if (session.sampler.keeps(this, index)) return new Frame(this, index).begin(self, args, outer);
      return session.isInUnrecorded || plan.functions[index]!.drive !== "plain" ? this.idle : this.idle.outermost();
    });
    this.gates = new Gates<Frame | IdleFrame>(
      plan,
      (index) => (self, args, outer) =>
        ++this.counts[index]! < this.due[index]! ? this.idle : consider(index, self, args, outer),
      {
        h: neverInlined((frame, probe) => fire(frame, probe).h(probe)),
        q: neverInlined((frame, probe, root) => fire(frame, probe).q(probe, root)),
        g: neverInlined((frame, probe, value, args) => fire(frame, probe).g(probe, value, args)),
      },
      {
        k: (index: number, made: object, read?: () => unknown[]) =>
          session.world.addClass(plan.classes[index]!, made, read),
      },
    );
  }

  count(index: number): number {
    return this.counts[index]!;
  }

  /** So many of its next calls are not recorded. */
  rest(index: number, calls: number): void {
    this.due[index] = this.count(index) + calls + 1;
  }

  /** None of its later calls is, unless it takes a new branch. */
  close(index: number): void {
    const { counts } = this;
    this.gates.close(index, () => void (++counts[index]! & (STRIDE - 1) || this.countStride()));
    this.quieten(index);
  }

  isWatched(probe: number): boolean {
    return this.watched[probe]!;
  }

  watch(probe: number, isOn: boolean): void {
    const { of } = this.plan.probes[probe]!;
    this.watched[probe] = isOn;
    if (!isOn && this.gates.isClosed(of)) this.gates.switchOff(of, probe);
  }

  siteAt(probe: number): Site {
    return (this.plan.probes[probe] as { site: Site }).site;
  }

  /**
   * Its unrecorded calls that are running keep the old idle frame, and are recorded as they end. A closed function has
   * none, so it is lent one if it `isRunning`.
   */
  recordLate(late: Late, isRunning?: (index: number) => boolean): void {
    const { idle, gates } = this;
    [idle.on, idle.late, this.idle] = [true, late, new IdleFrame(this)];
    const x: Exit = (outcome, index, ...rest) => {
      gates.lend(index);
      idle.x(outcome, index, ...rest);
    };
    for (const index of isRunning ? this.plan.functions.keys() : []) {
      if (gates.isClosed(index) && isRunning!(index)) gates.lend(index, { on: true, x });
    }
  }

  /** All at once, since V8 compiles the function anew after each change. */
  private quieten(index: number): void {
    for (const probe of this.probesOf[index]!) {
      if (!this.watched[probe] && (this.fired[probe] || this.gates.isClosed(index))) this.gates.switchOff(index, probe);
    }
  }
}
