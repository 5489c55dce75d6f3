// Runs a test that a person has written. Its `expect` and its mocks are the real ones of the project's framework.
import assert from "node:assert";
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Body, Declarations, runDeclared, settings } from "./declaring";
import type { Modules } from "./modules";

/** With the folder of its package, unless it is node:test. */
export type Runner = [name: string, folder: string];

interface Library {
  /** The package that it is imported from. */
  source: string;
  words: object;
  restore(): void;
}

const CHECKS = /expect|assert|should/i;

const LIBRARIES: Record<string, (folder: string, modules: Modules) => Library | Promise<Library>> = {
  jest(folder, modules) {
    const through = (...names: string[]) => {
      const file = names.reduce((from, name) => createRequire(from).resolve(name), join(folder, "package.json"));
      return createRequire(file)(file);
    };
    const circus = ["jest-cli", "jest-config", "jest-circus"];
    const mocker = new (through(...circus, "jest-runtime", "jest-mock").ModuleMocker)(globalThis);
    const names = ["fn", "spyOn", "mocked", "isMockFunction", "clearAllMocks", "resetAllMocks", "restoreAllMocks"];
    const own = Object.fromEntries(names.map((name) => [name, mocker[name]?.bind(mocker)]));
    const jest = { ...own, resetModules: () => modules.reset(), setTimeout() {} };
    const { expect } = through(...circus, "@jest/expect", "expect");
    return { source: "@jest/globals", words: { jest, expect }, restore: () => mocker.restoreAllMocks() };
  },
  async vitest(folder, modules) {
    Object.assign(globalThis, { __vitest_worker__: { config: {}, environment: { name: "node" } } });
    const real = await import(pathToFileURL(join(folder, "dist", "index.js")).href);
    const vi = { ...real.vi, resetModules: () => modules.reset() };
    const restore = () => void real.vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
    return { source: "vitest", words: { vi, expect: real.expect, assert: real.assert }, restore };
  },
  mocha: () => ({ source: "mocha", words: {}, restore() {} }),
  async "node:test"() {
    const { mock } = await import("node:test");
    return { source: "node:test", words: { mock }, restore: () => mock.reset() };
  },
};

export class OwnFramework {
  private readonly declarations = new Declarations();
  private library?: Library;

  constructor(
    private readonly modules: Modules,
    private readonly runner: Runner,
  ) {}

  async prepare(): Promise<void> {
    const [[name, folder], { words }] = [this.runner, this.declarations];
    this.library = await LIBRARIES[name]!(folder && realpathSync(folder), this.modules);
    const all = { ...words, ...this.library.words };
    this.modules.provided = { [this.library.source]: name === "node:test" ? Object.assign(words.test!, all) : all };
    Object.assign(globalThis, all);
  }

  /** Each that is due and seems to check something, by its number. */
  listed(): [number, titles: string[]][] {
    const [{ tests }, due] = [this.declarations, this.declarations.due()];
    return tests.flatMap((test, at) => {
      const titles = [...test.blocks.slice(1), test].map(({ title }) => title);
      return due.has(test) && CHECKS.test(String(test.shown ?? test.body)) ? [[at, titles]] : [];
    });
  }

  run(number: number): Promise<void> {
    return runDeclared(this.declarations.tests[number]!, (body) => this.call(body));
  }

  restore(): void {
    this.library?.restore();
  }

  /** Vitest and node:test give a context first. A function that takes one argument more calls that when it is done. */
  private async call(body: Body): Promise<void> {
    const inner: Promise<void>[] = [];
    const test = (...given: unknown[]) => {
      const before = inner.at(-1) ?? Promise.resolve();
      inner.push(before.then(() => this.call(given.at(-1) as Body)));
      return inner.at(-1);
    };
    const context = /^(jest|mocha)$/.test(this.runner[0])
      ? []
      : [{ assert, ...this.library!.words, test, diagnostic() {} }];
    if (body.length <= context.length) await body.call(settings, ...context);
    else
      await new Promise<void>((end, fail) =>
        body.call(settings, ...context, (error: unknown) => (error ? fail(error) : end())),
      );
    await Promise.all(inner);
  }
}
