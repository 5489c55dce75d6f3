// Finds how a test can name each function and class, by loading the modules and looking at what they export.
import { basename, dirname, join } from "node:path";
import type { Parameter } from "../instrument/plan";
import { isObject } from "../values/format";
import { isPlain } from "../values/snapshot";
import { prototypesOf, type World } from "../values/world";
import { Modules } from "./modules";
import type { Project } from "./project";
import { failureOf } from "./running";

const DEEPEST = 3;
const IS_GUARDED = /require\.main|import\.meta\.(main|url|filename)|module\.parent/;

function clientFor(value: object): string | undefined {
  const has = (...names: string[]) => names.every((name) => name in value);
  return has("inject", "routing")
    ? "fastify"
    : typeof value === "function" && has("handle", "listen")
      ? "express"
      : undefined;
}

export class Survey {
  readonly public: Record<string, string> = {};
  readonly constructors: Record<string, Parameter[]> = {};
  readonly unloadable: Record<string, string> = {};
  /** By module, the name under which a test takes its default export. */
  readonly defaults: Record<string, string> = {};
  /** Those written as ES modules. */
  readonly es_modules: string[] = [];

  /** The applications that are exported, each with how it takes a request. */
  readonly apps: Record<string, string> = {};

  async look(
    project: Project,
    world: World,
    scripts: string[],
    variables: Record<string, string>,
    seconds: number,
  ): Promise<this> {
    const modules = new Modules(project);
    for (const path of project.sources) {
      const failure = await failureOf(async () => {
        const { isModule, source } = project.study(path);
        if (scripts.includes(path) && !IS_GUARDED.test(source)) throw "importing it would run the program";
        Object.assign(process.env, variables);
        if (isModule) this.es_modules.push(path);
        this.lookAt(path, modules.load(join(project.root, path)), project, world);
      }, seconds);
      if (failure) this.unloadable[path] = `a test cannot load ${path}: ${failure}`;
    }
    return this;
  }

  private lookAt(path: string, exports: unknown, project: Project, world: World): void {
    const { isModule, plan } = project.study(path);
    const stem = basename(/^index\./.test(basename(path)) ? dirname(join(project.root, path)) : path).replace(
      /\..*/,
      "",
    );
    const usesThis = (value: unknown) =>
      isObject(value) &&
      world.functionOf(value)?.role === "function" &&
      /\bthis\b/.test(String(value).replaceAll("this,", ""));
    const isWhole =
      !isModule &&
      isObject(exports) &&
      (!isPlain(exports) || Boolean(clientFor(exports)) || Object.values(exports).some(usesThis));
    const queue = Object.entries(isWhole ? { default: exports } : Object(exports)).map(
      ([name, value]): [string[], unknown] => {
        if (name !== "default" || !isObject(value)) return [[name], value];
        const own = world.nameOf(value)?.split(/[:.]/).at(-1);
        this.defaults[path] =
          own && /^[\w$]+$/.test(own) && own !== "default"
            ? own
            : stem.replace(/\W+(.?)/g, (_, next) => next.toUpperCase());
        return [[`default ${this.defaults[path]}`], value];
      },
    );
    for (const [names, value] of queue) {
      if (!isObject(value) || !/^(default )?[A-Za-z$][\w$]*$/.test(names.at(-1)!)) continue;
      const spelt = `${path}:${names.join(".").replace("default ", "")}`;
      const client = clientFor(value);
      if (client) this.apps[spelt] = client;
      const name =
        names.length === 1 && Object.hasOwn(plan.enums, names[0]!)
          ? spelt
          : typeof value === "function" && world.nameOf(value);
      if (name && !name.startsWith("globalThis:")) this.add(name, spelt, value, path, world);
      const isNamespace = !client && (typeof value === "function" || isPlain(value));
      for (const [key, { value: part }] of isNamespace && names.length < DEEPEST
        ? Object.entries(Object.getOwnPropertyDescriptors(value))
        : []) {
        if (name && !isObject(part) && this.public[name] === spelt) this.public[`${name}.${key}`] = `${spelt}.${key}`;
        if (key !== "prototype") queue.push([[...names, key], part]);
      }
    }
  }

  /** A test takes a thing from the module that defines it, if it can. */
  private add(name: string, spelt: string, value: object, path: string, world: World): void {
    const isAtHome = (own?: string) => own?.startsWith(`${name.split(":")[0]}:`);
    if (!this.public[name] || (isAtHome(`${path}:`) && !isAtHome(this.public[name]))) this.public[name] = spelt;
    const isHidden = world.classOf(value)?.hidden.includes("constructor");
    if (
      typeof value === "function" &&
      !isHidden &&
      (world.functionOf(value)?.role ?? "constructor") === "constructor"
    ) {
      this.constructors[name] =
        [value, ...prototypesOf(value)].map((each) => world.constructorOf(each)).find(Boolean)?.parameters ?? [];
    }
  }
}
