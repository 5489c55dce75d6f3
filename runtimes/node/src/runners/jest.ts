// Given to Jest as its `testRunner`. It hands each file on to jest-circus, and listens.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { session, type Test } from "../suite/session";

interface Entry {
  type: "test" | "describeBlock";
  name: string;
  mode?: string;
  children?: Entry[];
  errors?: unknown[];
  invocations?: number;
}

interface State {
  rootDescribeBlock: Entry;
  testNamePattern?: RegExp | null;
}

interface Environment {
  global: { process?: NodeJS.Process };
  handleTestEvent?: (event: { name: string; test?: Entry }, state: State) => unknown;
}

function* testsIn(block: Entry, titles: string[] = []): Generator<[Entry, string[]]> {
  for (const child of block.children ?? []) {
    if (child.type === "test") yield [child, [...titles, child.name]];
    else yield* testsIn(child, [...titles, child.name]);
  }
}

/** A block without a test that runs is skipped too, and with it its hooks. */
function skip(entry: Entry, tests: Map<Entry, Test>): boolean {
  const runs = entry.children?.map((each) => skip(each, tests)).includes(true) ?? tests.get(entry)!.isChosen;
  if (!runs) entry.mode = "skip";
  return runs;
}

function circus(): (...given: unknown[]) => Promise<{ testExecError?: unknown }> {
  const from = (file: string, name: string) => createRequire(file).resolve(name);
  const start = realpathSync(join(session().run.runner, "package.json"));
  const file = ["jest-cli", "jest-config", "jest-circus/runner"].reduce(from, start);
  const loaded = createRequire(file)(file);
  return loaded.default ?? loaded;
}

export default async function run(...given: [unknown, unknown, Environment, unknown, string]): Promise<unknown> {
  const [own, [, , environment, , file]] = [session(), given];
  const usual = environment.handleTestEvent?.bind(environment);
  let tests = new Map<Entry, Test>();
  environment.handleTestEvent = (event, state) => {
    const test = event.test && tests.get(event.test);
    if (event.name === "run_start") {
      const all = [...testsIn(state.rootDescribeBlock)];
      const isLeftOut = (titles: string[]) => state.testNamePattern?.test(titles.join(" ")) === false;
      const found = own.collected(
        file,
        all.map(([, titles]) => ({ titles, isLeftOut: isLeftOut(titles) })),
      );
      tests = new Map(all.map(([entry], at) => [entry, found[at]!]));
      skip(state.rootDescribeBlock, tests);
    } else if (test && event.name === "test_start") own.begin(test);
    else if (test && /^test_(skip|todo)$/.test(event.name)) own.end(test, { status: "skipped" });
    else if (test && event.name === "test_done") {
      const { errors = [], invocations = 1 } = event.test!;
      const error = [errors[0]].flat()[0] ?? [errors[0]].flat()[1];
      own.end(test, { status: errors.length ? "failed" : "passed", error, retried: invocations > 1 });
    }
    return usual?.(event, state);
  };
  own.environment = environment.global.process?.env;
  own.hideArguments(environment.global.process?.argv);
  own.open(file);
  try {
    const result = await circus()(...given);
    const problem = result.testExecError ?? (tests.size ? undefined : "the file has no test");
    if (problem) own.failFile(file, problem);
    return result;
  } catch (error) {
    own.failFile(file, error);
    throw error;
  } finally {
    own.serve();
  }
}
