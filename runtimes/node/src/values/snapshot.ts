// Takes a value as the trace format has it. It calls no getter, proxy, iterator or method of the program's.
import { types } from "node:util";
import { cut, type Fields, isObject, known, list, type Tagged, type Value } from "./format";
import { type Kind, prototypesOf, stored, type World } from "./world";

const [DEEPEST, LONGEST_TEXT, CHARACTERS_A_NODE] = [14, 50_000, 50];
const [{ keys, getOwnPropertyDescriptor, getPrototypeOf }, { apply }, { isArray }] = [Object, Reflect, Array];
const { getTime } = Date.prototype;
const [eachEntry, eachMember] = [Map.prototype.forEach, Set.prototype.forEach];
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype);

const builtIn = <T>(prototype: object, name: PropertyKey, value: object): T =>
  apply(getOwnPropertyDescriptor(prototype, name)!.get!, value, []);

export interface Surroundings {
  world: World;
  /** Gives a text as it may be written. */
  text(value: string, name?: string): string;
  isSecretName(name?: string): boolean;
  /** Hears of a collaborator, or of a closure. */
  meet?(value: object, isForeign: boolean): void;
  hasWholeHistory?: boolean;
  /** A file whose functions and objects count as collaborators, as no test can load it. */
  script?: string;
}

export function isPlain(value: object): boolean {
  const [prototype, above] = prototypesOf(value);
  return !types.isProxy(value) && !above && (!prototype || stored(prototype, "hasOwnProperty") !== undefined);
}

/** Values that one snapshot takes may share their containers. */
export class Snapshot {
  isCut = false;
  private containers = new Map<object, Tagged>();
  private readonly instances = new Set<object>();
  private labels = 0;

  constructor(
    private readonly around: Surroundings,
    private room: number,
  ) {}

  take(value: unknown, name?: string, depth = 0): Value {
    this.room--;
    switch (typeof value) {
      case "undefined":
        return null;
      case "boolean":
        return value;
      case "number":
        if (Object.is(value, -0)) return { t: "number", text: "-0" };
        if (!Number.isFinite(value)) return { t: "number", text: value > 0 ? "inf" : value < 0 ? "-inf" : "nan" };
        return this.around.isSecretName(name) && value > 99 ? Number(this.around.text(String(value), name)) : value;
      case "bigint":
        return known("bigint", String(value));
      case "string":
        return this.text(value, name);
      case "symbol":
        return Symbol.keyFor(value) ? known("symbol", this.text(value.description!)) : this.cut("a symbol");
      default:
        return value === null ? known("null") : this.object(value as object, name, depth);
    }
  }

  error(value: unknown, depth = 0): Tagged {
    if (!isObject(value) || types.isProxy(value))
      return { t: "error", type: "globalThis:Thrown", args: [this.take(value)] };
    const kind = this.around.world.kindOf(value);
    const fields = this.apart(() =>
      this.fields(value, depth).filter(([name]) => name !== "message" && name !== "stack"),
    );
    const type = kind.form === "error" ? kind.name : "globalThis:Thrown";
    return { t: "error", type, args: [this.take(stored(value, "message"))], fields };
  }

  private cut(reason: string): Tagged {
    this.isCut = true;
    return cut(reason);
  }

  private text(whole: string, name?: string): Value {
    if (whole.length > LONGEST_TEXT) return this.cut("a long text");
    this.room -= whole.length / CHARACTERS_A_NODE;
    const text = this.around.text(whole, name);
    if (text.isWellFormed()) return text;
    return { t: "text", parts: text.split(/(\p{Cs})/u).map((part, at) => (at % 2 ? part.charCodeAt(0) : part)) };
  }

  private object(value: object, name: string | undefined, depth: number): Value {
    if (types.isProxy(value)) return this.foreign(value, "library:Proxy");
    if (typeof value === "function") return this.function(value);
    const first = this.containers.get(value);
    if (first) return { t: "same", label: (first.label ||= ++this.labels) };
    const kind = this.around.world.kindOf(value);
    if (kind.form === "error") return depth > DEEPEST ? this.cut("too deep") : this.error(value, depth + 2);
    if (kind.origin === "project" && this.isOfTheScript(kind.name)) return this.foreign(value, kind.name);
    if (kind.origin === "project") return this.instance(value, kind, depth);
    const isUsual = isArray(value) || getPrototypeOf(value) === Object.prototype;
    if (!isUsual && !types.isMap(value) && !types.isSet(value)) {
      const whole = this.known(value, kind.name, name) ?? (isPlain(value) ? undefined : this.foreign(value, kind.name));
      if (whole) return whole;
    }
    if (this.room < 0 || depth > DEEPEST) return this.cut(this.room < 0 ? "too big" : "too deep");
    const node: Tagged = { t: "" };
    this.containers.set(value, node);
    return Object.assign(node, this.container(value, name, depth + 1));
  }

  private container(value: object, name: string | undefined, depth: number): Tagged {
    const size = isArray(value)
      ? value.length
      : types.isMap(value)
        ? builtIn<number>(Map.prototype, "size", value)
        : types.isSet(value)
          ? builtIn<number>(Set.prototype, "size", value)
          : keys(value).length;
    if (size > this.room + DEEPEST) return this.cut("too big");
    if (isArray(value)) return list(Array.from({ length: size }, (_, at) => this.property(value, at, name, depth)));
    const parts: unknown[] = [];
    if (types.isSet(value)) {
      apply(eachMember, value, [(item: unknown) => parts.push(this.take(item, name, depth))]);
      return { t: "items", kind: "set", items: parts };
    }
    if (!types.isMap(value))
      return { t: "table", entries: this.fields(value, depth).map(([key, item]) => [this.text(key), item]) };
    const entry = (item: unknown, key: unknown) =>
      parts.push([this.take(key, undefined, depth), this.take(item, typeof key === "string" ? key : name, depth)]);
    apply(eachEntry, value, [entry]);
    return known("map", { t: "table", entries: parts });
  }

  private known(value: object, type: string, name?: string): Value | undefined {
    if (types.isDate(value)) return known("date", this.take(apply(getTime, value, [])));
    if (types.isRegExp(value)) {
      const flags = {
        hasIndices: "d",
        global: "g",
        ignoreCase: "i",
        multiline: "m",
        dotAll: "s",
        unicode: "u",
        unicodeSets: "v",
        sticky: "y",
      };
      const set = Object.entries(flags).filter(([flag]) => builtIn(RegExp.prototype, flag, value));
      return known(
        "regexp",
        this.text(builtIn(RegExp.prototype, "source", value)),
        set.map(([, letter]) => letter).join(""),
      );
    }
    if (types.isTypedArray(value)) {
      const length = builtIn<number>(TYPED_ARRAY, "length", value);
      if (length > LONGEST_TEXT) return this.cut("too big");
      if (type !== "library:Buffer")
        return known(
          "typed",
          builtIn(TYPED_ARRAY, Symbol.toStringTag, value),
          this.container(
            Array.from({ length }, (_, at) => value[at]),
            name,
            0,
          ),
        );
      return { t: "bytes", latin1: this.around.text(Buffer.prototype.latin1Slice.call(value), name) };
    }
    if (type === "library:URL" && value instanceof URL)
      return known("url", this.text(builtIn(URL.prototype, "href", value), name));
    const isQuery = type === "library:URLSearchParams" && value instanceof URLSearchParams;
    return isQuery ? known("query", this.text(URLSearchParams.prototype.toString.call(value), name)) : undefined;
  }

  private function(value: object): Tagged {
    const { world } = this.around;
    const own = world.functionOf(value);
    const isForeign = this.isOfTheScript(own?.name);
    if (own?.role === "closure" && !isForeign) {
      this.around.meet?.(value, false);
      return { t: "closure", id: world.serialOf(value), symbol: own.id };
    }
    const [name, called] = [world.nameOf(value), stored(value, "name")];
    if (name && !isForeign) return { t: "named", name };
    return {
      ...this.foreign(value, "globalThis:Function"),
      function: /^[A-Za-z_]\w*$/.exec(typeof called === "string" ? called : "")?.[0] ?? "callback",
    };
  }

  private isOfTheScript(name = ""): boolean {
    return this.around.script !== undefined && name.startsWith(`${this.around.script}:`);
  }

  private foreign(value: object, type: string): Tagged {
    this.around.meet?.(value, true);
    return { t: "foreign", id: this.around.world.serialOf(value), type };
  }

  private instance(value: object, kind: Kind, depth: number): Tagged {
    const node = {
      t: "instance",
      id: this.around.world.serialOf(value),
      type: kind.name,
      whole_history: this.around.hasWholeHistory,
    };
    if (this.instances.has(value) || this.room < 0 || depth > DEEPEST) return { ...node, partial: true };
    this.instances.add(value);
    const hidden = kind.lineage.flatMap(({ plan }) => plan.hidden);
    const fields = this.apart(() => [
      ...this.fields(value, depth + 1).map(([name, item]): Fields[0] => [
        hidden.includes(name) ? `#${name}` : name,
        item,
      ]),
      ...kind.lineage.flatMap(({ plan, read }) =>
        privatesOf(value, read).map((item, at): Fields[0] => [
          plan.privates[at]!,
          this.take(item, plan.privates[at], depth + 1),
        ]),
      ),
    ]);
    return { ...node, fields };
  }

  /** A test that gets an object by its history never builds its fields, so nothing outside may refer to them. */
  private apart<T>(take: () => T): T {
    const outer = this.containers;
    this.containers = new Map();
    const taken = take();
    this.containers = outer;
    return taken;
  }

  private fields(value: object, depth: number): Fields {
    return keys(value).map((key) => [key.toWellFormed(), this.property(value, key, key, depth)]);
  }

  private property(owner: object, key: PropertyKey, name: string | undefined, depth: number): Value {
    const found = getOwnPropertyDescriptor(owner, key);
    return found?.get ? this.cut("a getter") : this.take(found?.value, name, depth);
  }
}

function privatesOf(value: object, read?: (instance: object) => unknown[]): unknown[] {
  try {
    return read?.(value) ?? [];
  } catch {
    return []; // its constructor has not got that far
  }
}
