// What the recorder needs of the platform, taken before the program or the recorder itself can replace it.
import fs from "node:fs";
import { fileURLToPath } from "node:url";

export const { appendFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } = fs;
export const { setInterval } = globalThis;
export const { now } = Date;
export const { parse, stringify } = JSON;

const { hrtime } = process;

export function milliseconds(): number {
  return Number(hrtime.bigint()) / 1e6;
}

/** Keeps the function's name and properties. `call` is the real call. */
export function intercept(
  owner: object,
  name: string,
  around: (args: unknown[], call: () => unknown, self: unknown) => unknown,
): void {
  const real = Reflect.get(owner, name);
  const apply = (target: () => unknown, self: unknown, args: unknown[]) =>
    around(args, () => Reflect.apply(target, self, args), self);
  if (typeof real === "function") Reflect.set(owner, name, new Proxy(real, { apply }));
}

/** With a callback, without one, and with a promise. */
export function interceptInFs(name: string, around: Parameters<typeof intercept>[2]): void {
  intercept(fs, name, around);
  intercept(fs, `${name}Sync`, around);
  intercept(fs.promises, name, around);
}

/** The arguments that each function changes. */
const WRITES: Record<string, number[]> = {
  ...Object.fromEntries(
    "appendFile chmod chown createWriteStream lchown lutimes mkdir mkdtemp open rm rmdir truncate unlink utimes writeFile"
      .split(" ")
      .map((name) => [name, [0]]),
  ),
  copyFile: [1],
  cp: [1],
  link: [0, 1],
  rename: [0, 1],
  symlink: [1],
};

export const WRITING = Object.keys(WRITES);

export function pathsWritten(name: string, args: unknown[]): string[] {
  const flags = args[1];
  const onlyReads =
    name === "open" && (typeof flags === "number" ? !(flags & 3) : typeof flags !== "string" || !/[wa+]/.test(flags));
  return onlyReads ? [] : (WRITES[name] ?? []).flatMap((at) => pathIn(args[at]) ?? []);
}

/** Undefined for a descriptor. A URL of another realm is no instance of ours. */
export function pathIn(given: unknown): string | undefined {
  if (typeof given === "string" || Buffer.isBuffer(given)) return given.toString();
  return Object(given).protocol === "file:" ? fileURLToPath(String(given)) : undefined;
}
