// Keeps only the calls that `--through` and `--target` ask for, with the earlier calls that their tests will need.
import type { FunctionPlan } from "../instrument/plan";
import { isObject, type Tagged } from "../values/format";
import { stringify } from "./natives";

/** With the fields of the core's `Focus`. */
export interface Wanted {
  through: [path: string, line: number] | null;
  targets: [place: string, name: string][];
}

export interface Written {
  id: number;
  symbol: string;
  parent?: number;
  [field: string]: unknown;
}

const [MOST_RECENT, MOST_CHANGES, MOST_OF_A_METHOD] = [2000, 10_000, 10_000];

export class Focus {
  /** Those that have led to a wanted call. */
  private readonly callers = new Set<FunctionPlan>();
  private readonly recent = new Set<Written>();
  /** Each with the objects that it made or changed. */
  private readonly changes = new Map<Written, Set<number>>();
  private readonly distinct = new Set<string>();

  constructor(private readonly wanted: Wanted) {}

  isTarget({ id }: FunctionPlan): boolean {
    const [path, name] = [id.slice(0, id.indexOf("::")), id.slice(id.indexOf("::") + 2)];
    return this.wanted.targets.some(
      ([place, own]) => (!place || `${path}/`.startsWith(`${place}/`)) && (!own || `${name}.`.startsWith(`${own}.`)),
    );
  }

  /** Whether it must be recorded from its start, as it may turn out to be wanted or to be a part of a history. */
  needs(plan: FunctionPlan, count: number): boolean {
    const [path, line = 0] = this.wanted.through ?? [];
    const hasLine = plan.id.startsWith(`${path}::`) && plan.first_line <= line && line <= plan.last_line;
    const mayChange = plan.role !== "function" && plan.role !== "getter" && count <= MOST_OF_A_METHOD;
    return hasLine || mayChange || this.callers.has(plan) || this.isTarget(plan);
  }

  addCaller(plan: FunctionPlan): void {
    this.callers.add(plan);
  }

  /** The records to write now that this call has ended. */
  take(call: Written, isWanted: boolean): Written[] {
    const mark = isWanted && stringify([call.symbol, call.receiver, call.args, call.result, call.raised], withoutIds);
    if (!mark || this.distinct.has(mark)) return this.hold(call);
    this.distinct.add(mark);
    const [family, objects] = [new Set([call.id]), objectsIn([call.receiver, call.args])];
    const needed = [...this.changes].reverse().flatMap(([earlier, changed]) => {
      if (![...changed].some((each) => objects.has(each))) return [];
      objectsIn([earlier.receiver, earlier.args], objects);
      family.add(earlier.id);
      return earlier;
    });
    // What the calls inside them asked of the outside counts as theirs.
    for (const inner of [...this.recent].sort((one, other) => one.id - other.id)) {
      if (family.has(inner.parent!) && !family.has(inner.id)) needed.push(inner);
      if (family.has(inner.parent!)) family.add(inner.id);
    }
    for (const each of needed) {
      this.recent.delete(each);
      this.changes.delete(each);
    }
    return [...needed.map((each) => ({ ...each, supporting: true })), call];
  }

  private hold(call: Written): Written[] {
    const changed = objectsIn([call.receiver_after, call.args_after, call.result]);
    if (changed.size) this.changes.set(call, changed);
    this.recent.add(call);
    if (this.recent.size > MOST_RECENT) this.recent.delete(this.recent.values().next().value!);
    if (this.changes.size > MOST_CHANGES) this.changes.delete(this.changes.keys().next().value!);
    return [];
  }
}

const withoutIds = (key: string, value: unknown) => (key === "id" || key === "whole_history" ? undefined : value);

function objectsIn(value: unknown, found = new Set<number>()): Set<number> {
  if (!isObject(value)) return found;
  const { t, id } = value as Tagged;
  if (t === "instance" || t === "closure") found.add(id as number);
  for (const part of Object.values(value)) objectsIn(part, found);
  return found;
}
