// Takes the probes' calls during a replay: what was reached, and which errors the project made itself.
import { type Exit, Gates, type Listener } from "../instrument/gates";
import type { Plan } from "../instrument/plan";
import { isObject } from "../values/format";
import type { World } from "../values/world";
import { refusals } from "./guard";

const MOST_STEPS = 30_000_000;

export class Meter {
  calls = 0;
  /** While it is set, it gets each error that leaves a function. */
  thrown?: unknown[];
  readonly madeOnPurpose = new WeakSet<object>();
  private reached = new Set<string>();
  private steps = 0;

  constructor(private readonly world: World) {}

  /** Since it was last taken. */
  take(): string[] {
    const reached = [...this.reached];
    [this.reached, this.steps] = [new Set(), 0];
    return reached;
  }

  /** The variable of an instrumented file. */
  file(plan: Plan): object {
    this.world.addFile(plan);
    const entries = plan.functions.map(({ id }) => `${id}@0`);
    const spots = plan.probes.map((probe) => ("spot" in probe ? `${plan.functions[probe.of]!.id}@${probe.spot}` : ""));
    const x: Exit = (outcome, _index, _self, _args, hasThrown) => hasThrown && this.thrown?.push(outcome);
    const watching = { on: true, x, c() {}, d() {}, p() {}, r() {}, y() {} };
    const entryOf = (index: number) => (self: unknown) => {
      this.calls++;
      this.step(entries[index]!);
      if (plan.functions[index]!.role === "constructor") this.world.addMade(plan.functions[index]!, self);
      return this.thrown && watching;
    };
    const listener: Listener<object> = { h: (_, probe) => this.step(spots[probe]!), q() {}, g() {} };
    return new Gates(plan, entryOf, listener, {
      k: (index: number, made: object, read?: () => unknown[]) => this.world.addClass(plan.classes[index]!, made, read),
      v: () => refusals.push("it reads process.argv, which in a test is the runner's"),
      m: (error: unknown) => (isObject(error) && this.madeOnPurpose.add(error), error),
    }).variable;
  }

  private step(spot: string): void {
    if (++this.steps > MOST_STEPS) throw new Error("it does not end");
    this.reached.add(spot);
  }
}
