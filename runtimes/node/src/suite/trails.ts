// Notes what each context uses: a test, a module as it loads, a file of tests outside its tests, or the whole suite.
import type { Arc } from "../outline/coverage";
import type { Journal } from "./journal";
import { LOADED, LOADING, type Marks } from "./marks";

const MOST_LOOKED_BACK = 200;

interface Entered {
  symbol: string;
  names: Set<string>;
}

export class Trails {
  /** What is blamed while no test runs. */
  private ambient = ["suite"];
  private running: string[] = [];
  private loading: string[] = [];
  private contexts = this.ambient;
  private readonly numbers = new Map<string, number>();
  private readonly files = new Map<string, (probe: number) => void>();
  /** Since the contexts last changed. */
  private readonly touched = new Set<Uint8Array>();
  private entered: Entered[] = [];
  private latest?: Entered;
  private links = new Set<number>();
  private fresh: [node: string, user: string][] = [];
  private arcs: Record<string, Arc[]> = {};

  /** A program that a test started has `inherited` its contexts. It may be killed, so it writes at once. */
  constructor(
    private readonly journal: Journal,
    private inherited?: string[],
  ) {
    if (inherited) this.ambient = this.contexts = inherited;
  }

  /** What a file's probes call. */
  file(marks: Marks): (probe: number) => void {
    const { path, digest, arcs, hasTests } = marks;
    if (this.files.has(path + digest)) return this.files.get(path + digest)!;
    const units = marks.units.map(({ name, names }) => ({ symbol: `${path}::${name}`, names: new Set(names) }));
    const seen = new Uint8Array(units.length + arcs.length);
    const first = (probe: number) => {
      if (probe === LOADING) return this.load(path, hasTests);
      if (probe === LOADED) return this.unload(path);
      seen[probe] = 1;
      this.touched.add(seen);
      if (probe < units.length) this.enter(units[probe]!);
      else (this.arcs[path] ??= []).push(arcs[probe - units.length]!);
      if (this.inherited) this.flush();
    };
    const hit = (probe: number) => {
      if (probe < 0 || !seen[probe]) first(probe);
      if (probe >= 0 && probe < units.length) this.latest = units[probe];
    };
    return this.files.set(path + digest, hit).get(path + digest)!;
  }

  link(node: string, user = ""): void {
    const key = `${node}\0${user}`;
    if (!this.numbers.has(key)) {
      this.numbers.set(key, this.numbers.size);
      this.fresh.push([node, user]);
    }
    this.links.add(this.numbers.get(key)!);
    if (this.inherited) this.flush();
  }

  /** A module is loaded once, so the later tests of the file use it too. */
  linkForAll(node: string): void {
    const { running } = this;
    this.link(node);
    if (!running.length) return;
    this.change({ running: [] });
    this.link(node);
    this.change({ running });
  }

  get isIdle(): boolean {
    return this.contexts[0] === "suite";
  }

  has(node: string): boolean {
    return this.links.has(this.numbers.get(`${node}\0`) ?? -1);
  }

  /** Returns the contexts for a program that is started from now on. */
  move(ambient: string, running: string[]): string[] {
    this.inherited = undefined;
    this.change({ ambient: [ambient], running, loading: [] });
    return this.contexts;
  }

  flush(): void {
    for (const context of this.contexts) {
      if (this.links.size) this.journal.add({ r: "trail", context, new: this.fresh.splice(0), links: [...this.links] });
      if (Object.keys(this.arcs).length) this.journal.add({ r: "covered", context, arcs: this.arcs });
    }
    [this.links, this.arcs] = [new Set(), {}];
    if (this.inherited) this.journal.write();
  }

  /** Its caller is taken to be the latest function that names it, or else the latest of all. */
  private enter(unit: Entered): void {
    const name = unit.symbol.replace(/\.constructor$|#\d+$/g, "").replace(/.*[.:]/, "");
    const candidates = [...this.entered.slice(-MOST_LOOKED_BACK), ...(this.latest ? [this.latest] : [])];
    const caller = candidates.findLast(({ names }) => names.has(name)) ?? this.latest;
    this.link(`call:${unit.symbol}`, caller?.symbol);
    this.entered.push(unit);
  }

  private load(path: string, hasTests: boolean): void {
    this.linkForAll(`module:${path}`);
    if (!this.inherited && !hasTests) this.change({ loading: [...this.loading, path] });
  }

  private unload(path: string): void {
    if (this.loading.includes(path)) this.change({ loading: this.loading.slice(0, this.loading.indexOf(path)) });
  }

  private change(state: { ambient?: string[]; running?: string[]; loading?: string[] }): void {
    this.flush();
    Object.assign(this, state);
    const own = [...this.running, ...this.loading.slice(-1).map((path) => `import:${path}`)];
    this.contexts = own.length ? own : this.ambient;
    for (const seen of this.touched) seen.fill(0);
    this.touched.clear();
    [this.entered, this.latest] = [[], undefined];
  }
}
