// The tests that a file declares, with their hooks, as any of the four frameworks spells them.
import { isObject } from "../values/format";

export type Body = (...given: unknown[]) => unknown;

type Hook = "beforeAll" | "beforeEach" | "afterEach" | "afterAll";

export interface Entry {
  title: string;
  /** Such as `skip`, `only` and `fails`. */
  marks: string[];
  body?: Body;
  /** As it was written, where `body` gives that a row of a table. */
  shown?: Body;
}

export interface Declared extends Entry {
  /** Outermost first. */
  blocks: (Entry & Record<Hook, Body[]>)[];
}

const MARK = /^(skip|todo|only|fails|failing|concurrent|sequential)$/;

/** What Mocha gives as `this`, and returns from `it`. */
export const settings: object = Object.fromEntries(
  ["timeout", "slow", "retries"].map((name) => [name, () => settings]),
);

function declarer(add: (entry: Entry) => void, marks: string[] = []): Body {
  const declare: Body = (title, ...rest) => {
    const options = Object.entries(rest.find((each) => typeof each === "object") ?? {});
    const body = [title, ...rest].find((each) => typeof each === "function") as Body | undefined;
    add({ title: String(title), marks: [...marks, ...options.flatMap(([name, is]) => (is ? name : []))], body });
    return settings;
  };
  const unless = (isSkipped: unknown) => declarer(add, isSkipped ? [...marks, "skip"] : marks);
  const each = (rows: unknown[]) => (title: string, body: Body) => {
    const isSpread = rows.every(Array.isArray);
    // A table in a template has another form, and is left out.
    for (const row of "raw" in rows ? [] : rows)
      add({ title, marks, body: () => (isSpread ? body(...(row as [])) : body(row)), shown: body });
  };
  Object.assign(declare, { each, skipIf: unless, runIf: (holds: unknown) => unless(!holds) });
  const get = (_: Body, name: PropertyKey) =>
    MARK.test(String(name)) ? declarer(add, [...marks, String(name)]) : Reflect.get(declare, name);
  return new Proxy(declare, { get });
}

export class Declarations {
  readonly tests: Declared[] = [];
  readonly words: Record<string, Body>;
  private blocks = [blockOf({ title: "", marks: [] })];

  constructor() {
    const it = declarer((entry) => this.tests.push({ ...entry, blocks: this.blocks }));
    const describe = declarer((entry) => {
      const outer = this.blocks;
      this.blocks = [...outer, blockOf(entry)];
      entry.body?.call(settings);
      this.blocks = outer;
    });
    const hook =
      (name: Hook): Body =>
      (...given) =>
        void this.blocks.at(-1)![name].push(given.find(isObject) as Body);
    const skipped = (word: Body) => Reflect.get(word, "skip");
    const [before, after] = [hook("beforeAll"), hook("afterAll")];
    this.words = {
      ...{ describe, context: describe, suite: describe, xdescribe: skipped(describe) },
      ...{ it, test: it, specify: it, xit: skipped(it), xtest: skipped(it) },
      ...{ before, beforeAll: before, after, afterAll: after },
      ...{ beforeEach: hook("beforeEach"), afterEach: hook("afterEach") },
    };
  }

  /** Those that its framework would run, and expect to pass. */
  due(): Set<Declared> {
    const has = (each: Declared, mark: RegExp) =>
      [each, ...each.blocks].some(({ marks }) => marks.some((m) => mark.test(m)));
    const only = this.tests.filter((each) => has(each, /^only$/));
    const chosen = only.length ? only : this.tests;
    return new Set(chosen.filter((each) => each.body !== undefined && !has(each, /^(skip|todo|fails|failing)$/)));
  }
}

function blockOf(entry: Entry): Declared["blocks"][number] {
  return { ...entry, beforeAll: [], beforeEach: [], afterEach: [], afterAll: [] };
}

/** It runs as if it were the only one of its file. `call` runs its body or a hook to the end. */
export async function runDeclared({ body, blocks }: Declared, call: (body: Body) => unknown): Promise<void> {
  const hooks = (...names: Hook[]) => names.flatMap((name) => blocks.flatMap((block) => block[name]));
  try {
    for (const hook of hooks("beforeAll", "beforeEach")) await call(hook);
    await call(body!);
  } finally {
    for (const hook of hooks("afterAll", "afterEach").reverse()) await call(hook);
  }
}
