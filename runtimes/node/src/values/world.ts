// Knows whose a function or a class is, without running any of the program's code.
import { types } from "node:util";
import { type ClassPlan, ENTRY, type FunctionPlan, type Plan } from "../instrument/plan";
import { isObject, type TypeRecord } from "./format";

type Reader = (instance: object) => unknown[];

export interface Kind extends TypeRecord {
  /** The project's classes among it and its bases. */
  lineage: { plan: ClassPlan; read?: Reader }[];
}

const { getOwnPropertyDescriptor, getPrototypeOf } = Object;
const { toString } = Function.prototype;

/** An own property, unless a getter or a proxy would have to give it. */
export function stored(owner: unknown, name: PropertyKey): unknown {
  return isObject(owner) && !types.isProxy(owner) ? getOwnPropertyDescriptor(owner, name)?.value : undefined;
}

/** None if a proxy would have to give it. */
export function prototypeOf(value: object): object | undefined {
  return (!types.isProxy(value) && getPrototypeOf(value)) || undefined;
}

export function prototypesOf(value: object): object[] {
  const found = [];
  for (let above = prototypeOf(value); above; above = prototypeOf(above)) found.push(above);
  return found;
}

function textOf(value: object): string {
  return typeof value === "function" && !types.isProxy(value) ? toString.call(value) : "";
}

export class World {
  private readonly plans = new Map<string, Plan>();
  private readonly classes = new WeakMap<object, Kind["lineage"][number]>();
  private readonly kinds = new WeakMap<object, Kind>();
  private readonly serials = new WeakMap<object, number>();
  private readonly symbols = new WeakMap<object, [Plan, number] | undefined>();
  private readonly prototypes = new WeakMap<object, string>();
  private serial = 0;

  constructor(private readonly onType: (type: TypeRecord) => void = () => {}) {}

  addFile(plan: Plan): void {
    this.plans.set(plan.variable, plan);
  }

  addClass(plan: ClassPlan, constructor: object, read?: Reader): void {
    this.classes.set(constructor, { plan, read });
  }

  classOf(constructor: object): ClassPlan | undefined {
    return this.classes.get(constructor)?.plan;
  }

  /** A prototype that was written as an object names no constructor, so the first call of that has to. */
  addMade(constructor: FunctionPlan, made: unknown): void {
    const [prototype] =
      isObject(made) && made !== globalThis && stored(made, "prototype") === undefined ? prototypesOf(made) : [];
    if (prototype && !this.prototypes.has(prototype))
      this.prototypes.set(prototype, constructor.name.replace(/\.constructor$/, ""));
  }

  serialOf(value: object): number {
    if (!this.serials.has(value)) this.serials.set(value, ++this.serial);
    return this.serials.get(value)!;
  }

  /** Its file, and its place among the functions of that. */
  placeOf(value: object): [Plan, number] | undefined {
    if (!this.symbols.has(value)) {
      const text = textOf(value);
      const [, variable, index] = (!/^class\b/.test(text) && ENTRY.exec(text)) || [];
      const plan = this.plans.get(variable ?? "");
      this.symbols.set(value, plan && [plan, Number(index)]);
    }
    return this.symbols.get(value);
  }

  functionOf(value: object): FunctionPlan | undefined {
    const [plan, index] = this.placeOf(value) ?? [];
    return plan?.functions[index!];
  }

  /** The constructor that a class has of its own. */
  constructorOf(value: object): FunctionPlan | undefined {
    const name = `${this.nameOf(value)}.constructor`;
    return [...this.plans.values()].flatMap(({ functions }) => functions).find((each) => each.name === name);
  }

  /** Of a class or a function that is the project's or the language's. */
  nameOf(value: object): string | undefined {
    if (!this.classes.has(value)) this.recognise(value);
    const own = this.classes.get(value)?.plan.name ?? this.functionOf(value)?.name.replace(/\.constructor$/, "");
    if (own) return own;
    const name = stored(value, "name");
    const isNative = textOf(value).endsWith("[native code] }");
    return isNative && typeof name === "string" && /^[A-Z]|^parse/.test(name) && name in globalThis
      ? `globalThis:${name}`
      : undefined;
  }

  /** An instance of the driver's own subclass counts as one of the project's class. */
  kindOf(value: object): Kind {
    const prototype = prototypeOf(value) ?? Object.prototype;
    if (!this.kinds.has(prototype)) {
      const makers = prototypesOf(value).flatMap((each) => this.makerOf(each));
      const first = makers.findIndex(({ name }) => !/^(globalThis|library):/.test(name));
      const [name = "globalThis:Object", ...bases] = makers.slice(Math.max(first, 0)).map(({ name }) => name);
      const type: TypeRecord = {
        name,
        bases,
        origin: first < 0 ? "library" : "project",
        form: [name, ...bases].includes("globalThis:Error") ? "error" : "class",
      };
      this.kinds.set(prototype, { ...type, lineage: makers.flatMap(({ declared }) => declared ?? []) });
      this.onType(type);
    }
    return this.kinds.get(prototype)!;
  }

  /** A class that was made before its file had probes has not announced itself. */
  private recognise(value: object): void {
    const text = textOf(value);
    const [, variable, index] = (/^class\b/.test(text) && ENTRY.exec(text)) || [];
    const plan = this.plans.get(variable ?? "");
    const found = plan?.classes.findLast(({ name }) => plan.functions[Number(index)]!.name.startsWith(`${name}.`));
    if (found) this.addClass(found, value);
  }

  private makerOf(prototype: object): { name: string; declared?: Kind["lineage"][number] }[] {
    const maker = stored(prototype, "constructor");
    if (typeof maker !== "function")
      return this.prototypes.has(prototype) ? [{ name: this.prototypes.get(prototype)! }] : [];
    const called = stored(maker, "name");
    const name = this.nameOf(maker) ?? `library:${(typeof called === "string" && called) || "Object"}`;
    return [{ name, declared: this.classes.get(maker) }];
  }
}
