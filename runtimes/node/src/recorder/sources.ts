// The project's files with their probes. Each is instrumented once, and kept on disk.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { digestOf } from "../instrument/digests";
import { existsSync, parse, readFileSync, renameSync, stringify, writeFileSync } from "./natives";
import { patiently } from "./optimiser";

export interface Kept {
  root: string;
  cache: string;
  files: string[];
  /** Differs with anything else that the probes depend on. */
  runtime: string;
}

type Probed<Plan> = { code: string; plan: Plan };

export function parser(): typeof import("../instrumenter") {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it takes long to load
  return require("./instrumenter.cjs");
}

export class Sources<Plan extends { digest: string }> {
  /** By absolute path: those that a line has been put in front of. */
  readonly lowered = new Set<string>();
  protected readonly paths: Map<string, string>;
  protected readonly plans = new Map<string, Plan>();

  constructor(
    protected readonly settings: Kept,
    private readonly probe: (source: string, path: string) => Probed<Plan>,
    protected readonly refuse: (why: string, path: string) => void,
    /** Its probes hold the condition of `--through`, which may be a secret. */
    private readonly unkept?: string,
  ) {
    this.paths = new Map(settings.files.map((path) => [join(settings.root, path), path]));
  }

  /** Its absolute path, if it is one of the recorded files. */
  find(place: unknown): string | undefined {
    const file = this.fileOf(place);
    return file && this.paths.has(file) ? file : undefined;
  }

  /** The text to run. One that does not parse runs untouched. */
  instrumented(file: string, source: string): string {
    const path = this.paths.get(file)!;
    try {
      return this.kept(path, source).code;
    } catch (error) {
      this.refuse(`it does not parse (${(error as Error).message})`, path);
      return source;
    }
  }

  /** Another thread or process may have instrumented it, and a test runner may have kept that. */
  planOf(path: string, digest: string): Plan | undefined {
    const file = join(this.settings.root, path);
    if (this.plans.get(file)?.digest !== digest && this.paths.has(file)) this.kept(path, readFileSync(file, "utf8"));
    return this.plans.get(file)?.digest === digest ? this.plans.get(file) : undefined;
  }

  loaded(file: string): Plan | undefined {
    return this.plans.get(file);
  }

  protected fileOf(place: unknown): string | undefined {
    const text = typeof place === "string" || place instanceof URL ? String(place) : undefined;
    return text?.startsWith("file:///") ? fileURLToPath(text) : text;
  }

  private kept(path: string, source: string): Probed<Plan> {
    const file = join(this.settings.cache, `${digestOf([this.settings.runtime, path, source])}.json`);
    let found: Probed<Plan>;
    if (path === this.unkept) found = this.probe(source, path);
    else if (existsSync(file)) found = parse(readFileSync(file, "utf8"));
    else {
      found = patiently(() => this.probe(source, path));
      const partial = `${file}.${process.pid}.${process.hrtime.bigint()}`;
      writeFileSync(partial, stringify(found));
      renameSync(partial, file);
    }
    const whole = join(this.settings.root, path);
    if (this.plans.get(whole)?.digest !== found.plan.digest) this.plans.set(whole, found.plan);
    return found;
  }
}
