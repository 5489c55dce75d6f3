// Reads what a test could assert about a value, through public names only.
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { types } from "node:util";
import { holds, isObject, known, list, type Value } from "../values/format";
import { isPlain, Snapshot, type Surroundings } from "../values/snapshot";
import { prototypesOf, stored } from "../values/world";
import { mockCalls } from "./framework";

type Path = { how: string; key?: string | number }[];

export interface Reading {
  subject: { t: "var"; name: string; path: Path };
  value: Value;
  before?: Value;
}

const [DEEPEST, MOST_READINGS, FEW, MOST_ITEMS, LITERAL_ROOM, LARGEST_FILE] = [3, 60, 3, 100, 300, 20_000];
const UNSPELT = ["instance", "foreign", "closure", "cut", "same"];

export class Reader {
  readonly readings: Reading[] = [];
  private name = "";
  private room = 0;

  /** The text that the `surroundings` give back differs if no test may hold it. */
  constructor(
    private readonly surroundings: Surroundings,
    private readonly variables: Record<string, unknown>,
  ) {}

  read(name: string, value: unknown, methods: string[] = []): void {
    [this.name, this.room] = [name, MOST_READINGS];
    const mocks =
      isObject(value) && isPlain(value)
        ? Object.keys(value).filter((key) => mockCalls.has(stored(value, key) as object))
        : [];
    const holder = isObject(value) && Object.keys(this.variables).find((each) => this.variables[each] === value);
    if (mockCalls.has(value as object)) this.calls([], mockCalls.get(value as object)!);
    else if (mocks.length)
      for (const key of mocks) this.calls([{ how: "field", key }], mockCalls.get(stored(value, key) as object)!);
    else if (holder && holder !== name) this.add([], { t: "var", name: holder });
    else if (isObject(value) || name === "@result") {
      this.value(value, [], 0);
      for (const key of methods)
        this.accessor(
          value as object,
          [{ how: "method", key }],
          () => Reflect.get(value as object, key).call(value),
          1,
        );
    }
  }

  readError(error: unknown): void {
    [this.name, this.room] = ["@error", MOST_READINGS];
    if (!isObject(error)) return;
    if (stored(error, "message")) this.literal([{ how: "text" }], stored(error, "message"));
    for (const key of this.publicNames(error))
      if (key !== "message" && key !== "stack") this.literal([{ how: "field", key }], stored(error, key));
  }

  readCalls(name: string, method: string, calls: unknown[][]): void {
    [this.name, this.room] = [name, MOST_READINGS];
    if (calls.length) this.calls([{ how: "field", key: method }], calls);
  }

  readFiles(folder: string): void {
    for (const entry of (readdirSync(folder, { recursive: true }) as string[]).sort().slice(0, MOST_ITEMS)) {
      [this.name, this.room] = ["@files", MOST_READINGS];
      const [path, found] = [[{ how: "index", key: entry.replaceAll(sep, "/") }], statSync(join(folder, entry))];
      const content = found.isFile() && found.size <= LARGEST_FILE && readFileSync(join(folder, entry));
      if (!content || !this.literal(path, isUtf8(content) ? content.toString() : content))
        this.add(path, known(found.isFile() ? "file" : "folder"));
    }
  }

  private add(path: Path, value: Value): void {
    if (this.room-- > 0) this.readings.push({ subject: { t: "var", name: this.name, path }, value });
  }

  /** Undefined if no test can hold it. */
  spelt(value: unknown, key?: unknown): Value | undefined {
    let isWithheld = false;
    const text = (own: string, name?: string) => ((isWithheld ||= this.surroundings.text(own, name) !== own), own);
    const taken = new Snapshot({ ...this.surroundings, text }, LITERAL_ROOM).take(
      value,
      typeof key === "string" ? key : undefined,
    );
    return isWithheld || holds(taken, ...UNSPELT) ? undefined : taken;
  }

  private literal(path: Path, value: unknown): boolean {
    const taken = this.spelt(value, path.at(-1)?.key);
    if (taken !== undefined) this.add(path, taken);
    return taken !== undefined;
  }

  private calls(path: Path, calls: unknown[][]): void {
    if (calls.length <= MOST_ITEMS)
      this.add(
        [...path, { how: "calls" }],
        list(calls.map((args) => known("call", ...args.map((each) => this.argument(each))))),
      );
  }

  /** With a matcher for each part that no test can hold, such as a signal among options. */
  private argument(value: unknown, key?: string, depth = 0): Value {
    const holder = isObject(value) && Object.keys(this.variables).find((each) => this.variables[each] === value);
    const taken = this.spelt(value, key);
    if (taken !== undefined || holder) return taken !== undefined ? taken : { t: "var", name: holder };
    const keys = isObject(value) && depth < DEEPEST && (Array.isArray(value) || isPlain(value)) && Object.keys(value);
    if (!keys || keys.length > MOST_ITEMS) return { t: "varying" };
    const entries = keys.map((each) => [each, this.argument(Reflect.get(value, each), each, depth + 1)] as const);
    return Array.isArray(value) ? list(entries.map(([, item]) => item)) : { t: "table", entries };
  }

  private value(value: unknown, path: Path, depth: number): void {
    if (
      this.literal(path, value) ||
      !isObject(value) ||
      typeof value === "function" ||
      depth > DEEPEST ||
      this.room <= 0
    )
      return;
    const kind = this.surroundings.world.kindOf(value);
    if (kind.origin === "project") return this.instance(value, path, depth);
    if (Array.isArray(value)) return this.items(value, path, depth);
    if (types.isMap(value) || types.isSet(value)) return this.add([...path, { how: "field", key: "size" }], value.size);
    if (!isPlain(value)) return;
    this.literal([...path, { how: "items", key: "keys" }], Object.keys(value));
    for (const key of Object.keys(value)
      .filter((each) => !each.startsWith("_"))
      .slice(0, 12)) {
      this.accessor(value, [...path, { how: "index", key }], () => Reflect.get(value, key), depth + 1);
    }
  }

  private items(items: unknown[], path: Path, depth: number): void {
    this.add([...path, { how: "length" }], items.length);
    if (items.length <= (depth ? 1 : FEW))
      return items.forEach((item, key) => this.value(item, [...path, { how: "index", key }], depth + 1));
    if (items.length > MOST_ITEMS || !items.every(isObject)) return;
    for (const key of this.publicNames(items[0]!)) {
      this.accessor(
        items,
        [...path, { how: "each" }, { how: "field", key }],
        () => items.map((item) => Reflect.get(item, key)),
        DEEPEST + 1,
      );
    }
  }

  private instance(value: object, path: Path, depth: number): void {
    const { world } = this.surroundings;
    const defines = (name: PropertyKey) =>
      isObject(Reflect.get(value, name)) && world.functionOf(Reflect.get(value, name));
    this.add([...path, { how: "type" }], { t: "named", name: world.kindOf(value).name });
    if (defines("toString")) this.accessor(value, [...path, { how: "text" }], () => String(value), DEEPEST + 1);
    for (const key of this.publicNames(value))
      this.accessor(value, [...path, { how: "field", key }], () => Reflect.get(value, key), depth + 1);
    if (depth || !defines(Symbol.iterator) || "next" in value) return;
    const all = () => {
      const items = [];
      for (const item of value as Iterable<unknown>) if (items.push(item) > MOST_ITEMS) throw new RangeError();
      return items;
    };
    this.accessor(value, [...path, { how: "items" }], all, depth + 1);
  }

  /** Its fields, and the getters of the project's classes. */
  private publicNames(value: object): string[] {
    const { world } = this.surroundings;
    const getters = [...prototypesOf(value)].flatMap((prototype) =>
      Object.entries(Object.getOwnPropertyDescriptors(prototype)).flatMap(([name, { get }]) =>
        get && world.functionOf(get) ? name : [],
      ),
    );
    const hidden = world.kindOf(value).lineage.flatMap(({ plan }) => plan.hidden);
    return [...new Set([...Object.keys(value), ...getters])].filter(
      (name) => /^[A-Za-z$][\w$]*$/.test(name) && !hidden.includes(name),
    );
  }

  /** One that throws, or changes its object, is no way to look at it. */
  private accessor(owner: object, path: Path, get: () => unknown, depth: number): void {
    const isStored = stored(owner, path.at(-1)!.key ?? "") !== undefined && path.at(-1)!.how !== "method";
    const state = () => (isStored ? "" : JSON.stringify(new Snapshot(this.surroundings, LITERAL_ROOM).take(owner)));
    try {
      const [before, value] = [state(), get()];
      if (state() === before && value !== owner && !mockCalls.has(value as object)) this.value(value, path, depth);
    } catch {
      return;
    }
  }
}
