// The `observer` that a scenario talks to while it is replayed or tried against a fault.
import { types } from "node:util";
import { isObject } from "../values/format";
import { Snapshot, type Surroundings } from "../values/snapshot";
import { crashOf } from "./crashes";
import type { Meter } from "./meter";
import { Reader, type Reading } from "./readings";

const ROOM = 6000;
const STREAMS = { log: "@stdout", info: "@stdout", warn: "@stderr", error: "@stderr" } as const;

export class Observer {
  /** With the fields of the core's `Replay`. */
  readonly report: Record<string, unknown> = {};
  readonly failedChecks: number[] = [];
  private variables: Record<string, unknown> = {};
  private methods: Record<string, string[]> = {};
  private earlier: Reading[] = [];
  private reached: string[] = [];
  private state = "";
  private printed = new Map<keyof typeof STREAMS, unknown[][]>();

  constructor(
    private readonly meter: Meter,
    private readonly surroundings: Surroundings,
    private readonly reads: boolean,
    private readonly root: string,
  ) {}

  before(variables: Record<string, unknown>, methods: Record<string, string[]>, folder = ""): void {
    [this.variables, this.methods, this.reached, this.report.temp] = [variables, methods, this.meter.take(), folder];
    [this.earlier, this.state] = [this.read().readings, this.summary()];
    this.meter.take();
    for (const method of Object.keys(STREAMS) as (keyof typeof STREAMS)[]) {
      this.printed.set(method, []);
      console[method] = (...args) => void this.printed.get(method)!.push(args);
    }
  }

  /** A framework makes a reply of an error, so only the functions that it leaves can tell of it. */
  watchErrors(): void {
    this.meter.thrown = [];
  }

  returned(result: unknown): void {
    this.report.crash = crashOf(this.meter.thrown?.at(-1), this.root, false);
    const isIterator = types.isGeneratorObject(result) || types.isMapIterator(result) || types.isSetIterator(result);
    const taken = new Snapshot({ ...this.surroundings, text: (text) => text }, ROOM).take(result);
    Object.assign(this.report, { result: taken, returned_iterator: isIterator });
    this.after((reader) => reader.read("@result", result, this.methods["@result"]));
  }

  threw(error: unknown): void {
    const { type } = new Snapshot(this.surroundings, 0).error(error);
    Object.assign(this.report, {
      raised: type,
      crash: crashOf(error, this.root, true),
      raised_on_purpose: isObject(error) && this.meter.madeOnPurpose.has(error),
    });
    this.after((reader) => reader.readError(error));
  }

  /** One part of a request's reply. A text that no test may hold is marked with a NUL. */
  probe(number: number, read: () => unknown): void {
    const text = (own: string, name?: string) => (this.surroundings.text(own, name) === own ? own : "\0");
    try {
      const [snapshot, probed] = [new Snapshot({ ...this.surroundings, text }, ROOM), (this.report.probed ??= {})];
      const value = snapshot.take(read());
      if (!snapshot.isCut) Object.assign(probed, { [number]: value });
    } catch {
      return;
    }
  }

  /** Notes a failed check and goes on, so that each check gets the credit for the faults that it catches. */
  check(number: number, check: () => void): void {
    try {
      check();
    } catch {
      this.failedChecks.push(number);
    }
  }

  private after(readOutcome: (reader: Reader) => void): void {
    const byAct = this.meter.take();
    const [reached, changes] = [[...this.reached, ...byAct], this.summary() !== this.state];
    Object.assign(this.report, { reached, reached_by_act: byAct, calls: this.meter.calls, changes });
    if (!this.reads) return;
    const printed = [...this.printed].map(([method, calls]) => [method, calls.slice()] as const);
    const reader = this.read();
    for (const [method, calls] of printed) reader.readCalls(STREAMS[method], method, calls);
    readOutcome(reader);
    const earlier = new Map(this.earlier.map((each) => [JSON.stringify(each.subject), each]));
    for (const reading of reader.readings) {
      reading.before = earlier.get(JSON.stringify(reading.subject))?.value;
      earlier.delete(JSON.stringify(reading.subject));
    }
    const gone = [...earlier.values()].filter(({ subject }) => subject.name === "@files");
    this.report.readings = [...reader.readings, ...gone.map(({ subject }) => ({ subject, value: null }))];
  }

  private read(): Reader {
    const reader = new Reader(this.surroundings, this.variables);
    if (!this.reads) return reader;
    if (this.report.temp) reader.readFiles(this.report.temp as string);
    for (const [name, value] of Object.entries(this.variables)) reader.read(name, value, this.methods[name]);
    return reader;
  }

  private summary(): string {
    return JSON.stringify(new Snapshot({ ...this.surroundings, text: (text) => text }, ROOM).take(this.variables));
  }
}
