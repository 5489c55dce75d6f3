// What a runner's adapter talks to: it says which tests to run, and is told how they end.
import { relative, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { crc32 } from "node:zlib";
import { milliseconds, stringify } from "../recorder/natives";
import type { Journal } from "./journal";
import { TRACKER } from "./marks";
import { weigh } from "./memory";
import type { Trails } from "./trails";

export const CONTEXTS = "TESTCARVE_NODE_CONTEXTS";

const TIMED_OUT = /Exceeded timeout of|(Test|Hook) timed out|Timeout of \d+ms exceeded|test timed out after/;
const LONGEST_DETAIL = 8000;
const realEnvironment = process.env;

export interface Plan {
  /** Null for a test that does not run. */
  ranks: Record<string, number | null>;
  /** The files whose other tests run; null for all. */
  new_in: string[] | null;
  shard: [number, number];
  /** The shard of each test whose duration is known. */
  places: Record<string, number>;
}

export interface Found {
  titles: string[];
  line?: number;
  /** By the user's own options. */
  isLeftOut?: boolean;
}

export interface Test {
  id: string;
  path: string;
  isChosen: boolean;
}

export interface Ending {
  status: "passed" | "failed" | "skipped";
  error?: unknown;
  retried?: boolean;
}

export interface Run {
  root: string;
  memory: boolean;
  /** The folder of the runner's package. */
  runner: string;
  /** The files of tests that need not be loaded. */
  spared: string[];
}

export function session(): Session {
  return Reflect.get(process, TRACKER).session();
}

export class Session {
  /** A runner's copy of `process.env`, if tests see one. */
  environment?: NodeJS.ProcessEnv;
  private ambient = "suite";
  private readonly running = new Map<string, { started: number; weighed?: () => number }>();
  private readonly taken = new Map<string, number>();

  constructor(
    readonly run: Run,
    private readonly plan: Plan,
    private readonly trails: Trails,
    private readonly journal: Journal,
  ) {}

  /** A test may parse the arguments of its process. Ours come last, and the first of them names an adapter. */
  hideArguments(argv: string[] = []): void {
    const at = argv.findIndex((word) => word.includes(__dirname));
    if (at >= 0) argv.splice(at);
  }

  pathOf(file: string): string {
    return relative(this.run.root, file).replaceAll(sep, "/");
  }

  /** What happens outside the tests is now that file's doing, or without one the suite's. */
  serve(file?: string): void {
    this.ambient = file ? `collect:${this.pathOf(file)}` : "suite";
    this.move();
    this.journal.write();
  }

  /** A runner may load one file several times, as for each of its projects. */
  open(file: string): void {
    this.taken.clear();
    this.serve(file);
  }

  collected(file: string, found: Found[]): Test[] {
    const [path, { ranks, new_in, shard, places }] = [this.pathOf(file), this.plan];
    const all = found.map(({ titles, line, isLeftOut }) => {
      const plain = Buffer.from([path, ...titles].join("::")).toString();
      const nth = this.taken.set(plain, (this.taken.get(plain) ?? 0) + 1).get(plain)!;
      const id = nth > 1 ? `${plain} (${nth})` : plain;
      // What made the file fail as a whole may be any of its tests.
      const isWanted =
        typeof ranks[path] === "number" ||
        (Object.hasOwn(ranks, id) ? ranks[id] !== null : (new_in?.includes(path) ?? true));
      const isInShard = shard[1] === 1 || (places[id] ?? (crc32(id) % shard[1]) + 1) === shard[0];
      const isChosen = isWanted && !isLeftOut && isInShard;
      return { id, path, isChosen, isLeftOut, row: [id, line ?? 0, path, titles.join(" > ")] };
    });
    const own = all.filter(({ isLeftOut }) => !isLeftOut);
    this.journal.write({
      r: "collected",
      tests: own.map(({ row }) => row),
      chosen: own.flatMap(({ isChosen }, at) => (isChosen ? at : [])),
      others: all.flatMap(({ id, isLeftOut }) => (isLeftOut ? id : [])),
      whole_files: true,
    });
    return all;
  }

  begin({ id, isChosen }: Test): void {
    if (!isChosen || this.running.has(id)) return;
    this.journal.write({ r: "began", id });
    this.running.set(id, { weighed: this.run.memory ? weigh() : undefined, started: milliseconds() });
    this.move();
  }

  end(test: Test, { status, error, retried }: Ending): void {
    const { id, path } = test;
    if (!test.isChosen) return;
    const { started = milliseconds(), weighed } = this.running.get(id) ?? {};
    const [seconds, peak_bytes] = [(milliseconds() - started) / 1000, weighed?.()];
    if (!this.running.has(id)) this.trails.move(this.ambient, [`test:${id}`]);
    this.trails.link(`context:collect:${path}`);
    // What a skipped test would run is unknown, so any edit of its file may be what lets it run.
    if (status === "skipped") this.trails.link(`edited:${path}`);
    this.running.delete(id);
    this.move();
    const told = this.told(error);
    const isLate = status === "failed" && TIMED_OUT.test(told.error);
    this.journal.write({
      r: "ended",
      result: { id, status: isLate ? "timed-out" : status, seconds, peak_bytes, retried, ...told },
    });
  }

  /** It did not load, or failed outside its tests. */
  failFile(file: string, error: unknown): void {
    const path = this.pathOf(file);
    this.collected(file, []);
    const result = { id: path, status: "infrastructure-error", group: path, name: path, ...this.told(error) };
    this.journal.write({ r: "ended", result });
  }

  private told(error: unknown): { error: string; detail: string } {
    const { name, message, stack, matcherResult } = Object(error);
    const kind = matcherResult ? "AssertionError" : name;
    const headline = typeof message === "string" ? `${kind ?? "Error"}: ${message}` : String(error ?? "");
    const [summary, detail] = [headline, typeof stack === "string" ? stack : headline].map((text) =>
      this.journal.redacted(stripVTControlCharacters(text).replaceAll(this.run.root, "").slice(0, LONGEST_DETAIL)),
    );
    const lines = summary!.split("\n").filter((line) => line.trim());
    return { error: lines.slice(0, 3).join(" ").replace(/\s+/g, " ").slice(0, 300), detail: detail! };
  }

  private move(): void {
    const running = [...this.running.keys()].map((id) => `test:${id}`);
    const contexts = stringify(this.trails.move(this.ambient, running));
    for (const each of [realEnvironment, process.env, this.environment]) if (each) each[CONTEXTS] = contexts;
  }
}
