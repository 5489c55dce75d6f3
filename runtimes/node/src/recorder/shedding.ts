// Takes the probes out of functions that are called very often, but for those of branches that were never taken.
//
// A probe that is off still keeps V8 from inlining its function, so only new text can give the speed back. V8 replaces
// a function in place, as for a debugger's live edit, unless it is on the stack.
import { join } from "node:path";
import type { Plan } from "../instrument/plan";
import type { ProbedFile } from "./frames";
import { disconnect, replaceScript, sourceOf, withDebugger } from "./inspecting";
import { readFileSync } from "./natives";
import { parser, type Sources } from "./sources";
import { places } from "./stacks";

/** The calls of one function after which it is time to look, and those that make any other worth it too. */
export const [HOT, WARM] = [100_000, 500];
const [MOST_ROUNDS, MOST_WAITS, LEAST_CALLS, CALLS_FOR_A_PROBE] = [12, 40, 2_000_000, 1000];
const TRIED = /^2[0-4]\./;

export class Shedder {
  private rounds = TRIED.test(process.versions.node) ? MOST_ROUNDS : 0;
  private waits = 0;
  /** The outermost function that is called again and again. As it is entered, few others are on the stack. */
  private awaited?: [ProbedFile, index: number];
  /** The text that each file runs with, or null if V8 has another, as after a compiler. */
  private readonly texts = new Map<ProbedFile, string | null>();

  constructor(
    private readonly root: string,
    private readonly sources: Sources<Plan>,
    private readonly files: Map<string, ProbedFile>,
  ) {}

  get isWaiting(): boolean {
    return this.awaited !== undefined;
  }

  /** A function is being entered. Says whether to be told again if it goes on being called. */
  notice(file: ProbedFile, index: number): boolean {
    const isAwaited = this.awaited?.[0] === file && this.awaited[1] === index;
    if (!this.rounds || !(isAwaited || (this.mayShed(file, index, HOT) && this.isWorthIt(file))))
      return this.rounds > 0;
    if (this.awaited && !isAwaited && ++this.waits < MOST_WAITS) return true;
    const running = this.running();
    const outermost = running.findLast(([own, at]) => own.count(at) > 2);
    if (!this.awaited && outermost && running.some(([own, at]) => own !== file || at !== index)) {
      this.awaited = outermost;
      outermost[0].rest(outermost[1], 0);
      return true;
    }
    [this.awaited, this.waits] = [undefined, 0];
    this.shed(running);
    return true;
  }

  /** Innermost first. */
  private running(): [ProbedFile, number][] {
    return places().flatMap(([place, line]) => {
      const file = this.files.get(this.sources.find(place)?.slice(this.root.length) ?? "");
      const around = file?.plan.functions.flatMap((each, at): [ProbedFile, number][] =>
        each.first_line <= line && line <= each.last_line ? [[file, at]] : [],
      );
      return around?.reverse() ?? [];
    });
  }

  /** Its probes have cost a good part of what a new text does, which is a collection of garbage and a compilation. */
  private isWorthIt(file: ProbedFile, leeway = 1): boolean {
    const calls = file.plan.functions.reduce((sum, _, at) => sum + (file.shed.has(at) ? 0 : file.count(at)), 0);
    return calls * leeway > LEAST_CALLS + CALLS_FOR_A_PROBE * file.plan.probes.length;
  }

  private mayShed(file: ProbedFile, index: number, calls: number): boolean {
    const isPlain = file.plan.functions[index]!.drive === "plain";
    if (file.count(index) < calls || file.shed.has(index) || !isPlain || this.texts.get(file) === null) return false;
    // What it asks of the outside belongs to the recorded calls above it.
    return !file.plan.probes.some((probe, at) => probe.of === index && "site" in probe && file.isWatched(at));
  }

  private shed(running: [ProbedFile, number][]): void {
    const wanted = [...this.files.values()].flatMap((file) => {
      const isFree = (at: number) => !running.some(([own, index]) => own === file && index === at);
      const indexes = [...file.plan.functions.keys()].filter((at) => this.mayShed(file, at, WARM) && isFree(at));
      return indexes.length && this.isWorthIt(file, 3) ? [[file, indexes] as const] : [];
    });
    this.rounds--;
    if (!wanted.length) return;
    withDebugger((scripts) => {
      const ids = new Map([...scripts].map(([id, url]) => [this.sources.find(url), id]));
      for (const [file, indexes] of wanted) this.replace(file, indexes, ids.get(join(this.root, file.plan.path)));
    });
    disconnect();
  }

  private replace(file: ProbedFile, indexes: number[], script?: string): void {
    const { plan } = file;
    const source = readFileSync(join(this.root, plan.path), "utf8");
    const before = this.texts.get(file) ?? this.sources.instrumented(join(this.root, plan.path), source);
    this.texts.set(file, null);
    if (!script || sourceOf(script) !== before) return;
    const kept = new Set([...plan.probes.keys()].filter((at) => file.isWatched(at)));
    const spansLines = (at: number) => plan.functions[at]!.last_line - plan.functions[at]!.first_line > 1;
    for (const more of [indexes, indexes.filter(spansLines)]) {
      const shed = new Map([...file.shed, ...more.map((at) => [at, kept] as const)]);
      const { code, shifts } = parser().lightened(source, plan.path, shed);
      if (!replaceScript(script, code)) continue;
      [file.shed, plan.shifts] = [shed, shifts];
      return void this.texts.set(file, code);
    }
  }
}
