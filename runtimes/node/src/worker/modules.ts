// One evaluation of the project's modules. Libraries are loaded by Node, once for all.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Compiled, Project } from "./project";

export class Modules {
  private readonly cache: Record<string, { exports: unknown }> = Object.create(null);
  private readonly earliest: Modules["cache"] = {};
  /** What stands in for a test framework. */
  provided: Record<string, unknown> = {};

  constructor(
    private readonly project: Project,
    private readonly fault?: [path: string, broken: Compiled],
  ) {}

  reset(): void {
    for (const file of Object.keys(this.cache)) delete this.cache[file];
  }

  /** A file of tests keeps the modules that it imported, though one of its tests has loaded them anew. */
  restore(): void {
    Object.assign(this.cache, this.earliest);
  }

  load(file: string, compiled?: Compiled): unknown {
    if (compiled || !this.cache[file]) {
      const module = (this.cache[file] = { exports: {} });
      const isBroken = this.fault && file === join(this.project.root, this.fault[0]);
      try {
        (compiled ?? (isBroken ? this.fault![1] : this.project.load(file))).call(
          module.exports,
          module.exports,
          this.requireFrom(file),
          module,
          file,
          dirname(file),
        );
      } catch (error) {
        delete this.cache[file];
        throw error;
      }
      this.earliest[file] ??= module;
      return module.exports;
    }
    return this.cache[file].exports;
  }

  private requireFrom(from: string): unknown {
    const resolve = (specifier: string) => this.project.resolve(specifier, from);
    const require = (specifier: string) => {
      if (Object.hasOwn(this.provided, specifier)) return this.provided[specifier];
      const [name, query] = specifier.split("?");
      const file = resolve(name!);
      if (query) delete this.cache[file];
      return this.project.isOwn(file) ? this.load(file) : createRequire(from)(file);
    };
    return Object.assign(require, { resolve, cache: this.cache });
  }
}
