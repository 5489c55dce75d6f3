// The variable of an instrumented file, which has a gate for each function.
//
// A gate's switches are properties of its prototypes. None ever gets another value: a nearer prototype hides it instead. So V8's
// optimiser takes them for constants, leaves out the code behind them, and compiles the function anew when one comes or goes.
import type { Plan } from "./plan";

/** With more properties, V8 would keep a prototype as a table, and look each up every time. */
const GATES_OF_A_PROTOTYPE = 500;

/** What a gate's function calls. instrument/probing.ts writes the calls, and `frame` is what `e` gave. */
export interface Listener<Frame> {
  /** Hit a branch. */
  h(frame: Frame | undefined, probe: number): void;
  /** A question: before the call at a site. */
  q(frame: Frame | undefined, probe: number, root?: unknown): void;
  /** Got an answer. */
  g(frame: Frame | undefined, probe: number, value: unknown, args: unknown[]): void;
}

/** A gate's `e`, which hears that its function is entered. `outer` is the frame that made the function. */
export type Entry<Frame> = (self: unknown, args: ArrayLike<unknown>, outer?: Frame) => Frame | undefined;

/** A frame's `x`, which hears that its function returns or throws the `outcome`. */
export type Exit = (outcome: unknown, index: number, self: unknown, args: ArrayLike<unknown>, hasThrown?: true) => void;

type Switches = Record<string, unknown>;

export class Gates<Frame> {
  readonly variable: object;
  /** Each function's prototypes, of which the `nearest` hides the `middle`, and that what was on at first. */
  private readonly nearest: Switches[];
  private readonly middle: Switches[];

  /** The variable also gets the `members`. */
  constructor(plan: Plan, entryOf: (index: number) => Entry<Frame>, listener: Listener<Frame>, members: object) {
    const shared = Object.assign(Object.create(null), listener);
    const first = plan.functions.map((_, at): Switches => Object.assign(Object.create(shared), { e: entryOf(at) }));
    plan.probes.forEach(({ of }, at) => (first[of]![`p${at}`] = true));
    this.middle = first.map((each) => Object.create(each));
    this.nearest = this.middle.map((each) => Object.create(each));
    let holder = Object.assign(Object.create(null), members);
    this.nearest.forEach((switches, at) => {
      if (at % GATES_OF_A_PROTOTYPE === 0) holder = Object.create(holder);
      holder[`g${at}`] = Object.create(switches);
    });
    this.variable = Object.create(holder);
  }

  /** For good. */
  switchOff(index: number, probe: number): void {
    this.nearest[index]![`p${probe}`] &&= undefined;
  }

  /** From now on its calls have no frame, and only `count` hears of them. */
  close(index: number, count: () => undefined): void {
    if (!this.isClosed(index)) this.middle[index]!.e = count;
  }

  isClosed(index: number): boolean {
    return Object.hasOwn(this.middle[index]!, "e");
  }

  stopCounting(index: number): void {
    this.nearest[index]!.e &&= undefined;
  }

  isCounted(index: number): boolean {
    return this.nearest[index]!.e !== undefined;
  }

  /** Gives the calls of a closed function a frame to end in, or takes it away. */
  lend(index: number, frame?: object): void {
    delete this.nearest[index]!.l;
    if (frame) this.nearest[index]!.l = frame;
  }
}
