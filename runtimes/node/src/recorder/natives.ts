// What the recorder needs of the platform, taken before the program or the recorder itself can replace it.
import fs from "node:fs";

export const { appendFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } = fs;
export const { setInterval } = globalThis;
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
