// Finds a folder's testcarve, and checks that it speaks our protocol.
import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import { type Description, PROTOCOL } from "./protocol";

const IS_WINDOWS = process.platform === "win32";
const ENVIRONMENTS = [".venv", "venv", "env"].map((name) => path.join(name, IS_WINDOWS ? "Scripts" : "bin"));
const LOCAL_FOLDERS = [...ENVIRONMENTS, path.join("node_modules", ".bin")];
const INSTALL = "`pipx install --force .` in testcarve's folder";
const TIMEOUT_MILLISECONDS = 60_000;

export function findExecutable(folder: string, setting: string): string {
  const name = setting || "testcarve";
  if (/[\\/]/.test(name)) {
    const file = path.resolve(folder, name.replace(/^~(?=[\\/])/, homedir).replace("${workspaceFolder}", "."));
    const found = withSuffixes(file).find(isFile);
    if (found) return found;
    throw new Error(`the setting testcarve.executable names ${file}, which is no file. Correct it, or empty it.`);
  }
  const local = upFrom(folder).flatMap((each) => LOCAL_FOLDERS.map((bin) => path.join(each, bin)));
  const onPath = (process.env.PATH ?? "").split(path.delimiter).filter((each) => path.isAbsolute(each));
  const found = [...local, ...onPath].flatMap((each) => withSuffixes(path.join(each, name))).find(isFile);
  if (found) return found;
  const fix = setting ? "Correct the setting" : `Install it with ${INSTALL}, or give its path in the setting`;
  throw new Error(`there is no ${name} in the project's environment or on PATH. ${fix} testcarve.executable.`);
}

export async function describe(executable: string, folder: string): Promise<Description> {
  let description: Description;
  try {
    const options = { cwd: folder, timeout: TIMEOUT_MILLISECONDS };
    const { stdout } = await promisify(execFile)(executable, ["lsp", "--describe"], options);
    description = JSON.parse(stdout) as Description;
  } catch (cause) {
    const { stderr, message } = cause as Error & { stderr?: string };
    const said = (stderr?.trim() || message).split("\n").findLast((line) => /\w/.test(line));
    const fix = `Reinstall it with ${INSTALL}, or name another in the setting testcarve.executable.`;
    throw new Error(`${executable} does not work as a language server (${said}). ${fix}`, { cause });
  }
  if (description.protocol === PROTOCOL) return description;
  const fix = description.protocol > PROTOCOL ? "Update the extension." : `Update it with ${INSTALL}.`;
  throw new Error(`${executable} speaks protocol ${description.protocol}, and this extension ${PROTOCOL}. ${fix}`);
}

function upFrom(folder: string): string[] {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...upFrom(parent)];
}

function withSuffixes(file: string): string[] {
  return IS_WINDOWS ? [`${file}.exe`, file] : [file];
}

function isFile(file: string): boolean {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
