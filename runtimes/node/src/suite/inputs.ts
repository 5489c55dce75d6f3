// Notes the files that tests read and write, and the programs that they start.
import children from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
import { basename, relative, resolve, sep } from "node:path";
import { isLoader } from "../recorder/loading";
import { intercept, interceptInFs, pathIn, pathsWritten, WRITING } from "../recorder/natives";
import { callers } from "../recorder/stacks";
import type { Journal } from "./journal";
import type { Trails } from "./trails";

const READS: Record<string, string> = {
  ...Object.fromEntries("readFile open createReadStream copyFile cp".split(" ").map((name) => [name, "file"])),
  ...Object.fromEntries("exists access".split(" ").map((name) => [name, "exists"])),
  ...Object.fromEntries("stat lstat".split(" ").map((name) => [name, "size"])),
  ...Object.fromEntries("readdir opendir".split(" ").map((name) => [name, "folder"])),
};
const TOOLS = /^node:internal\/modules\/|node_modules\/(@?jest|ts-jest|@?vite|mocha|tsx\/|ts-node|[^/]*source-map)/;
const JEST = /node_modules\/(@?|ts-)jest/;
const FOLLOWED = /^(node|nodejs|tsx|ts-node|npm|npx|pnpm|yarn|esbuild)(\.\w+)?$/;
const DEEPEST = 100;

export interface Watch {
  root: string;
  trails: Trails;
  journal: Journal;
  /** Whether the file gets probes, so that loading it need not count as reading it. */
  isMarked: (file: string) => boolean;
}

export function watchInputs({ root, trails, journal, isMarked }: Watch): void {
  const written = new Set<string>();
  let isBusy = false;
  const quietly = (work: () => void) => {
    if (isBusy) return;
    isBusy = true;
    try {
      work();
    } finally {
      isBusy = false;
    }
  };
  const own = (given: unknown) => {
    const path = pathIn(given);
    const inner = path === undefined ? ".." : relative(root, resolve(path)).replaceAll(sep, "/");
    return /^\.\.(\/|$)|(^|\/)(node_modules|\.git|\.testcarve)(\/|$)/.test(inner) ? undefined : inner;
  };
  /** A library that goes on by itself works for a test, if there is one. */
  const isForTheProject = (stack: string[]) => {
    const asker = stack.find((each) => TOOLS.test(each) || isOwnCode(each));
    return asker ? !TOOLS.test(asker) : !trails.isIdle;
  };
  const isOwnCode = (file: string) => !file.startsWith("node:") && own(file.replace(/^file:\/\//, "")) !== undefined;

  const read = (name: string, given: unknown) => {
    const path = own(given);
    const node = `${READS[name]}:${path}`;
    if (path === undefined || written.has(path) || trails.has(node)) return;
    const stack = callers(DEEPEST);
    if (isForTheProject(stack)) trails.link(node);
    else if (name === "readFile") readByATool(path, stack);
  };
  /** A plugin may run what it reads, which then has no probes. Jest reads every file, and runs only its loader's text. */
  const readByATool = (path: string, stack: string[]) => {
    if (!isMarked(resolve(root, path))) {
      if (isLoader(stack)) trails.linkForAll(`file:${path}`);
    } else if (!isLoader(stack) && !stack.some((each) => JEST.test(each))) trails.link(`plain:${path}`);
  };
  for (const name of new Set([...Object.keys(READS), ...WRITING])) {
    interceptInFs(name, (args, call) => {
      quietly(() => {
        const targets = pathsWritten(name, args);
        if (name in READS && (name !== "open" || !targets.length)) read(name, args[0]);
        for (const path of name === "mkdir" ? [] : targets.map(own)) {
          if (path && !written.has(path)) journal.fact("written", path);
          if (path && name === "writeFile") written.add(path);
        }
      });
      return call();
    });
  }

  const start = (words: unknown[], hasVariables: boolean) => {
    const [first, option, line] = words.map(String);
    const command = /^(\/bin\/)?(ba)?sh$/.test(first!) && option === "-c" ? line! : first!;
    const program = basename(/^"([^"]*)"|^\/.*\/node(?=$| )|^\S*/.exec(command)![0].replaceAll('"', ""));
    if ((hasVariables && FOLLOWED.test(program)) || !isForTheProject(callers(DEEPEST))) return;
    trails.link(`anything:it starts ${program}, which is not followed`);
  };
  intercept(children.ChildProcess.prototype, "spawn", ([options], call) => {
    const { args, envPairs } = options as { args: string[]; envPairs?: string[] };
    quietly(() => start(args, envPairs?.some((each) => each.startsWith("TESTCARVE_NODE_SUITE=")) ?? true));
    return call();
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    intercept(children, name, (args, call) => {
      const options = args.find((each) => typeof each === "object" && each && "env" in each) as { env?: object };
      quietly(() => start([args[0], args[1]].flat(), !options?.env || "TESTCARVE_NODE_SUITE" in options.env));
      return call();
    });
  }
  syncBuiltinESMExports();
}
