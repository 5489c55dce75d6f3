// Records a command where testcarve is not installed. `testcarve record --export` writes it, as record.cjs.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { constants } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { setUp } from "./recorder/abroad";

const USAGE = "usage: node record.cjs --out FOLDER [--root FOLDER] -- CMD";

function fail(why: string): never {
  console.error(why);
  process.exit(2);
}

function main(): void {
  const options = { out: { type: "string" }, root: { type: "string", default: "." } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [program, ...words] = positionals;
  if (!values.out || !program) fail(USAGE);
  const { file, when } = setUp(__dirname, [values.root], values.out);
  const env = {
    TESTCARVE_RECORDING_SALT: randomBytes(16).toString("hex"),
    ...process.env,
    TESTCARVE_RECORDING_WHEN: when,
    TESTCARVE_NODE_RECORDING: file,
    NODE_OPTIONS: `--require ${JSON.stringify(join(__dirname, "node", "record.cjs"))} ${process.env.NODE_OPTIONS ?? ""}`,
  };
  const child = spawn(program, words, { env, stdio: "inherit" });
  // A terminal gives its Ctrl-C to both processes.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
    process.on(signal, () => (signal !== "SIGINT" || !process.stdin.isTTY) && child.kill(signal));
  child.on("error", (error) => fail(`cannot run ${program}: ${error.message}`));
  child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal!]));
}

try {
  main();
} catch (error) {
  fail(`${(error as Error).message}\n${USAGE}`);
}
