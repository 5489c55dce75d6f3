// Fits the settings of an exported kit to the machine that it has come to.
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import type { Settings } from "./session";

/** Which folder of the project lies at the root, as a prefix, and how many of its files. An image often holds only one. */
function partAt(root: string, files: string[]): { root: string; part: string; size: number } {
  const sizes = new Map([["", 0]]);
  for (const path of files) {
    for (const { index } of path.matchAll(/^|(?<=\/)/g)) {
      const part = path.slice(0, index);
      if (existsSync(join(root, path.slice(index)))) sizes.set(part, (sizes.get(part) ?? 0) + 1);
    }
  }
  const [part, size] = [...sizes].sort((one, other) => other[1] - one[1] || one[0].length - other[0].length)[0]!;
  return { root, part, size };
}

/** The root is that of the `places` which has the most of the project's files. Gives the recorder's `file` of settings. */
export function setUp(kit: string, places: string[], out: string) {
  const own: Settings & { when: string } = JSON.parse(readFileSync(join(kit, "node", "settings.json"), "utf8"));
  const found = places.map((place) => partAt(realpathSync(place), own.files));
  const { root, part, size } = found.sort((one, other) => other.size - one.size)[0]!;
  if (!size) throw new Error(`none of the project's files is in ${root}`);
  const here = (path: string) => (`${path}/`.startsWith(part) ? path.slice(part.length) : path);
  const { through, targets = [] } = own.focus ?? {};
  const settings: Settings = {
    ...own,
    root: join(root, sep),
    cache: resolve(out, "cache"),
    files: own.files.filter((path) => path.startsWith(part)).map(here),
    focus: own.focus && {
      through: through ? [here(through[0]), through[1]] : null,
      targets: targets.map(([place, name]) => [here(place), name]),
    },
  };
  const [file, draft] = [resolve(out, "node.json"), resolve(out, `node.${process.pid}`)];
  mkdirSync(settings.cache, { recursive: true });
  writeFileSync(draft, JSON.stringify({ ...settings, when: undefined }));
  renameSync(draft, file); // another process may be reading it
  return { file, root, part, when: own.when };
}
