// The variable of an instrumented file, which has a gate for each function.
//
// A gate's switches are properties that its prototype either lacks or has had ever since they were added. V8's optimiser
// takes both for constants, leaves out the code behind them, and compiles the function anew when one comes or goes.
import type { Plan } from "./plan";

/** With more properties, V8 would keep a prototype as a table, and look each up every time. */
const GATES_OF_A_PROTOTYPE = 500;

export const STRIDE = 1024;

/** What a gate's function calls. instrument/probing.ts writes the calls, and `frame` is what `e` gave. */
export interface Listener<Frame> {
  /** Enter a function. */
  e(index: number): Frame;
  /** A function has been called another `STRIDE` times. */
  s(): void;
  /** Hit a branch. */
  h(frame: Frame | undefined, probe: number): void;
  /** A question: before the call at a site. */
  q(frame: Frame | undefined, probe: number, root?: unknown): void;
  /** Got an answer. */
  g(frame: Frame | undefined, probe: number, value: unknown, args: unknown[]): void;
}

export class Gates {
  readonly variable: object;
  private readonly switches: Record<string, unknown>[];
  private readonly gates: { c: number }[];

  /** The variable also gets the `members`. */
  constructor(plan: Plan, listener: Listener<unknown>, members: object) {
    const shared = Object.assign(Object.create(null), listener);
    this.switches = plan.functions.map(() => Object.create(shared));
    this.gates = this.switches.map((each) => Object.assign(Object.create(each), { c: 0 }));
    let holder = Object.assign(Object.create(null), members);
    this.gates.forEach((gate, at) => {
      if (at % GATES_OF_A_PROTOTYPE === 0) holder = Object.create(holder);
      holder[`g${at}`] = gate;
    });
    this.variable = Object.create(holder);
  }

  count(index: number): number {
    return this.gates[index]!.c;
  }

  /** For good. */
  switchOff(index: number, probe: number): void {
    this.switches[index]![`p${probe}`] ??= true;
  }

  /** From now on, its calls are only counted. */
  close(index: number): void {
    this.switches[index]!.k ??= true;
  }

  isClosed(index: number): boolean {
    return this.switches[index]!.k === true;
  }

  stopCounting(index: number): void {
    this.switches[index]!.n ??= true;
  }

  isCounted(index: number): boolean {
    return this.switches[index]!.n === undefined;
  }

  /** Gives the calls of a closed function a frame to end in, or takes it away. */
  lend(index: number, frame?: object): void {
    delete this.switches[index]!.l;
    if (frame) this.switches[index]!.l = frame;
  }
}
