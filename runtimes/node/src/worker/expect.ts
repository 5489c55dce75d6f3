// As much of `expect` as generated tests use. It is as lenient as Jest's, so that a fault which fails here fails there.
import { types } from "node:util";
import { isObject } from "../values/format";

class Matcher {
  constructor(readonly holds: (actual: never) => boolean) {}
}

export function equal(actual: unknown, expected: unknown, depth = 0): boolean {
  if (expected instanceof Matcher) return expected.holds(actual as never);
  if (!isObject(actual) || !isObject(expected) || typeof expected === "function" || actual === expected)
    return Object.is(actual, expected);
  const same = (one: unknown, other: unknown) => depth < 50 && equal(one, other, depth + 1);
  if (Object.prototype.toString.call(actual) !== Object.prototype.toString.call(expected)) return false;
  if (types.isDate(expected)) return Object.is(Number(actual), Number(expected));
  if (types.isNativeError(expected)) return (actual as Error).message === expected.message;
  if (types.isRegExp(expected) || expected instanceof URL || expected instanceof URLSearchParams)
    return String(actual) === String(expected);
  if (types.isSet(expected) || types.isMap(expected)) {
    const items = [...(actual as Set<unknown>)];
    return items.length === expected.size && [...expected].every((item) => items.some((each) => same(each, item)));
  }
  if (Array.isArray(expected) && expected.length !== (actual as unknown[]).length) return false;
  return [...new Set([...Object.keys(actual), ...Object.keys(expected)])].every((key) =>
    same(Reflect.get(actual, key), Reflect.get(expected, key)),
  );
}

const containing = (parts: object) =>
  new Matcher(
    (actual: object) =>
      isObject(actual) && Object.entries(parts).every(([key, part]) => equal(Reflect.get(actual, key), part)),
  );

function matchers(actual: never, fail: () => never) {
  const that = (holds: unknown) => void (holds || fail());
  return {
    toBe: (expected: unknown) => that(Object.is(actual, expected)),
    toBeUndefined: () => that(actual === undefined),
    toBeNull: () => that(actual === null),
    toBeInstanceOf: (type: typeof Object) => that((actual as unknown) instanceof type),
    toEqual: (expected: unknown) => that(equal(actual, expected)),
    toMatch: (pattern: RegExp) => that(typeof actual === "string" && pattern.test(actual)),
    toContain: (part: string) => that((actual as string).includes(part)),
    toBeLessThan: (limit: number) => that(actual < limit),
    not: { toContain: (part: string) => that(!(actual as string).includes(part)) },
    toMatchObject: (parts: object) => that(equal(actual, containing(parts))),
    toBeDefined: () => that(actual !== undefined),
    toThrow(expected?: unknown) {
      try {
        (actual as () => void)();
      } catch (error) {
        return that(expected === undefined || equal(error, expected));
      }
      fail();
    },
  };
}

function failed(): never {
  throw new Error("an expectation does not hold");
}

export function expect(actual: unknown) {
  const rejected = (check: (own: ReturnType<typeof matchers>, expected: object) => void) => (expected: object) =>
    Promise.resolve(actual).then(failed, (error) => check(matchers(error as never, failed), expected));
  const rejects = {
    toMatchObject: rejected((own, parts) => own.toMatchObject(parts)),
    toBeDefined: rejected((own) => own.toBeDefined()),
  };
  return { ...matchers(actual as never, failed), rejects };
}

expect.anything = () => new Matcher((actual) => actual !== undefined && actual !== null);
expect.objectContaining = containing;
expect.stringMatching = (pattern: RegExp) =>
  new Matcher((actual) => typeof actual === "string" && pattern.test(actual));
