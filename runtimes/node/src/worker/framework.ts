// Stands in for Jest, Vitest, Mocha and node:test, as far as generated tests use them. A real one takes seconds to start,
// and a fault must cost milliseconds.
import { rejects } from "node:assert";
import { stopClock } from "./clock";
import { type Body, Declarations, runDeclared, settings } from "./declaring";
import { expect } from "./expect";
import type { Modules } from "./modules";

type Implementation = (...args: unknown[]) => unknown;

/** The calls of each mock. */
export const mockCalls = new WeakMap<object, unknown[][]>();

export class Framework {
  private readonly declarations = new Declarations();
  private readonly undo: Body[] = [];

  constructor(modules: Modules) {
    const names = { ...this.declarations.words, expect };
    const restore = () => this.restore();
    const setTime = (moment: Date | number) => stopClock(moment);
    const useFakeTimers = ({ now }: { now: Date }) => stopClock(now);
    const spyOn = (owner: Record<string, unknown>, name: string) => this.spyOn(owner, name);

    const jest = {
      fn: mockFunction,
      spyOn,
      useFakeTimers,
      setSystemTime: setTime,
      useRealTimers: () => stopClock(),
      restoreAllMocks: restore,
      resetModules: () => modules.reset(),
    };
    const sinon = { spy: mockFunction, stub: spyOn, useFakeTimers, clock: { setSystemTime: setTime }, restore };
    const mock = {
      fn: (implementation?: Implementation) => inNodesForm(mockFunction(implementation)),
      method: (owner: Record<string, unknown>, name: string, own: Implementation) =>
        inNodesForm(spyOn(owner, name).mockImplementation(own)),
      timers: { enable: useFakeTimers, setTime, reset: () => stopClock() },
      restoreAll: restore,
    };
    modules.provided = {
      vitest: { ...names, vi: jest },
      "@jest/globals": { ...names, jest },
      "node:test": Object.assign(this.declarations.words.test!, names, { mock }),
      sinon,
    };
    Object.assign(globalThis, names, { jest });
  }

  async run(title: string): Promise<void> {
    const test = this.declarations.tests.findLast((each) => each.title === title);
    if (!test) throw new Error("it is not in its file");
    const run = () => runDeclared(test, (body) => body.call(settings));
    await (test.marks.some((mark) => mark.startsWith("fail"))
      ? rejects(run, "it passes, though it is marked as failing")
      : run());
  }

  restore(): void {
    stopClock();
    for (const undo of this.undo.splice(0).reverse()) undo();
  }

  private spyOn(owner: Record<string, unknown>, name: string) {
    const real = owner[name] as Implementation;
    this.undo.push(() => (owner[name] = real));
    return (owner[name] = mockFunction(real));
  }
}

function mockFunction(implementation?: Implementation) {
  const calls: unknown[][] = [];
  const mockImplementation = (own: Implementation) => ((implementation = own), mock);
  const call = (...args: unknown[]) => (calls.push(args), implementation?.(...args));
  const mock: Implementation & { mock: object; mockImplementation(own: Implementation): typeof mock } = Object.assign(
    call,
    {
      mock: { calls },
      args: calls,
      mockImplementation,
      callsFake: mockImplementation,
    },
  );
  mockCalls.set(mock, calls);
  return mock;
}

function inNodesForm(mock: ReturnType<typeof mockFunction>) {
  const calls = () => mockCalls.get(mock)!.map((args) => ({ arguments: args }));
  return Object.assign(mock, { mock: Object.defineProperty({}, "calls", { get: calls }) });
}
