// Which calls are recorded.
//
// A short run is recorded whole. After that a function has an allowance, which goes further for calls from outside the
// project or from the entry script. Once it has been called often, it is closed.
import type { FunctionPlan } from "../instrument/plan";
import type { Call } from "./call";
import { allowForProbes } from "./optimiser";
import type { ProbedFile } from "./probed";
import type { Session, Settings } from "./session";

const [CHEAP_CALLS, CHEAP_BYTES, MOST_CHEAP, MOST_CONSIDERED] = [1000, 700_000, 100, 1000];
const ALLOWANCES = { outer: 30, inner: 4, cut: 2 };
const BYTES_OF_A_CALL = 5000; // a bigger one counts as several
const [MOST_OF_A_REQUEST, MOST_AWAITED] = [100, 1_000_000];

export class Sampler {
  /** Those that count against `record.max_events`. */
  calls = 0;
  hasClosed = false;
  private counted = 0;
  /** The closed functions that are still counted. */
  private readonly closed: [ProbedFile, index: number][] = [];
  private readonly kept = new Map<FunctionPlan, typeof ALLOWANCES>();

  constructor(
    private readonly session: Session,
    private readonly settings: Settings,
  ) {}

  /** Whether to record the call that is beginning. */
  keeps(file: ProbedFile, index: number): boolean {
    const { session } = this;
    const [plan, count, exchange] = [file.plan.functions[index]!, file.count(index), session.requests.current];
    const kept = this.keptOf(plan);
    if (session.trace.isOver) return this.close(file, index);
    if (this.calls >= this.settings.max_events || session.trace.size > this.settings.max_bytes) {
      const text = "the recording reached record.max_events or record.max_megabytes; later calls were only counted";
      session.safely(() => session.notice(text));
      return this.close(file, index);
    }
    if (session.focus?.needs(plan, count)) return true;
    if (count <= MOST_AWAITED && this.settings.armed.includes(plan.id)) return true;
    if (count > MOST_CONSIDERED) return this.close(file, index);
    if (exchange?.isWhole && exchange.calls++ < MOST_OF_A_REQUEST) return true;
    const isCheap = this.calls < CHEAP_CALLS && session.trace.size < CHEAP_BYTES && count <= MOST_CHEAP;
    const mayBeOuter = kept.outer < ALLOWANCES.outer && count <= MOST_CHEAP * 2;
    const place = mayBeOuter && session.safely(() => session.isOuter(plan)) ? "outer" : "inner";
    // An inner call that is too big to keep whole costs the most, and hardly ever becomes a test.
    const isOfUse = place === "outer" || kept.cut < ALLOWANCES.cut;
    const isKept = isCheap || (isOfUse && kept[place] < ALLOWANCES[place]);
    if (isKept) kept[place]++;
    else session.hasKeptAll = false;
    return isKept;
  }

  /** Counting costs a small function a tenth of its time. All stop at once, since V8 then compiles them anew. */
  countStride(calls: number): void {
    if ((this.counted += calls) <= this.settings.max_counted) return;
    allowForProbes();
    for (const [file, index] of this.closed.splice(0)) file.gates.stopCounting(index);
  }

  /** It has been written. */
  charge({ plan, isOuter }: Call, bytes: number, isCut: boolean): void {
    const kept = this.keptOf(plan);
    kept.cut += Number(isCut);
    kept[isOuter ? "outer" : "inner"] += Math.floor(bytes / BYTES_OF_A_CALL);
  }

  /** Whether its calls are recorded only in case one takes a new branch. */
  isOnWatch(file: ProbedFile, index: number): boolean {
    return file.count(index) > MOST_CHEAP && this.settings.armed.includes(file.plan.functions[index]!.id);
  }

  /** A recording with a focus may yet want its calls. */
  private close(file: ProbedFile, index: number): false {
    const { session } = this;
    session.hasKeptAll = false;
    if (session.focus && !session.trace.isOver) file.rest(index, Infinity);
    else {
      file.close(index);
      this.hasClosed = true;
      if (file.count(index) > MOST_CONSIDERED) this.closed.push([file, index]);
      this.countStride(0);
    }
    return false;
  }

  private keptOf(plan: FunctionPlan): typeof ALLOWANCES {
    return this.kept.get(plan) ?? this.kept.set(plan, { outer: 0, inner: 0, cut: 0 }).get(plan)!;
  }
}
