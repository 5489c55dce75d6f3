// Tells which test of a runner is running, so that each is a flow. It only reads what the runners keep anyway.
import { relative, sep } from "node:path";
import { findTestClass, titlesOf } from "../runners/nodeTestEntries";
import { stored } from "../values/world";
import { intercept } from "./natives";

type Running = [file: unknown, titles: unknown[]] | undefined;

const JEST = Symbol.for("$$jest-matchers-object");
const MOCHA = /[\\/]mocha[\\/]lib[\\/]runner\.js$/;

/** Of one of Mocha's tests and the suites around it, less the root. */
function titlesAbove(entry: unknown): unknown[] {
  const above = stored(entry, "parent");
  return above ? [...titlesAbove(above), stored(entry, "title")] : [];
}

export class RunningTests {
  /** The global object of the latest file to load. Jest gives each file of tests its own. */
  private realm: unknown;
  private latest: Running;
  private hasLookedForMocha = false;

  constructor(private readonly root: string) {
    if (!process.env.NODE_TEST_CONTEXT) return;
    findTestClass((prototype) => {
      intercept(prototype, "run", (_, run, self) => {
        const titles = titlesOf(self as never);
        if (titles) this.latest = [process.argv[1], titles];
        return run();
      });
    });
  }

  /** A file of the project is loading. */
  enter(realm: unknown): void {
    this.realm = realm;
    const file = !this.hasLookedForMocha && Object.keys(require.cache).find((each) => MOCHA.test(each));
    this.hasLookedForMocha = true;
    if (!file) return;
    const { exports } = require.cache[file]!;
    intercept((exports.Runner ?? exports).prototype, "runTest", (_, run, self) => {
      const test = stored(self, "test");
      this.latest = [stored(test, "file"), titlesAbove(test)];
      return run();
    });
  }

  get id(): string | undefined {
    const [file, titles] = this.inJest() ?? this.inVitest() ?? this.latest ?? [];
    return typeof file === "string"
      ? [relative(this.root, file).replaceAll(sep, "/"), ...titles!].join("::")
      : undefined;
  }

  private inJest(): Running {
    const state = stored(stored(this.realm, JEST), "state");
    const name = stored(state, "currentTestName");
    return name ? [stored(state, "testPath"), [name]] : undefined;
  }

  private inVitest(): Running {
    const task = stored(stored(this.realm, "__vitest_worker__"), "current");
    if (stored(task, "type") !== "test") return undefined;
    const titles = [stored(task, "name")];
    for (let suite = stored(task, "suite"); suite && !stored(suite, "filepath"); suite = stored(suite, "suite"))
      titles.unshift(stored(suite, "name"));
    return [stored(stored(task, "file"), "filepath"), titles];
  }
}
