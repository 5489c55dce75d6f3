// Runs in a process on any host, which testcarve has reached through its inspector. It lies in a kit, in a temporary folder.
import { randomBytes } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setUp } from "./recorder/abroad";
import { milliseconds, parse, readFileSync } from "./recorder/natives";
import { stay } from "./recorder/staying";

const [MILLISECONDS_OF_SILENCE, PART] = [30_000, 2 ** 20];
const [KIT, OUT] = [dirname(__dirname), join(dirname(__dirname), "out")];

let [heard, isEnding] = [milliseconds(), false];
let left: Promise<void> | undefined;

const traces = () => readdirSync(OUT).filter((name) => name.endsWith(".jsonl"));
const upwards = (folder: string): string[] => (folder === dirname(folder) ? [] : [folder, ...upwards(dirname(folder))]);

/** Gives the project's folder here, and which folder of the user's that is. */
export async function begin(): Promise<[root: string, part: string]> {
  await new Promise(setImmediate); // the inspector may have interrupted the program anywhere
  const { file, root, part, when } = setUp(KIT, [".", ...upwards(dirname(process.argv[1] ?? "."))], OUT);
  const isSilent = () => milliseconds() - heard > MILLISECONDS_OF_SILENCE;
  left = stay({ settings: file, salt: randomBytes(16).toString("hex"), when }, () => !isEnding && !isSilent());
  void left.then(() => isEnding || leave());
  return [root, part];
}

export function counts(): Record<string, number> {
  heard = milliseconds();
  const file = traces().find((name) => name.endsWith(".counts.jsonl"));
  return file ? parse(readFileSync(join(OUT, file), "utf8")).calls : {};
}

export async function end(): Promise<string[]> {
  isEnding = true;
  await left;
  return traces();
}

export function read(name: string, start: number): string {
  return readFileSync(join(OUT, name)).toString("base64", start, start + PART);
}

export async function leave(): Promise<null> {
  isEnding = true;
  await left;
  rmSync(KIT, { recursive: true, force: true });
  return null;
}
