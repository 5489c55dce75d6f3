// Loaded into every Node of a run of the suite, through NODE_OPTIONS.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { interceptLoading } from "./recorder/loading";
import { type Kept, parser, Sources } from "./recorder/sources";
import { Redactor } from "./redactor";
import { followNodeTest } from "./runners/nodeTest";
import { watchInputs } from "./suite/inputs";
import { Journal } from "./suite/journal";
import { TRACKER } from "./suite/marks";
import { CONTEXTS, type Run, Session } from "./suite/session";
import { Trails } from "./suite/trails";

interface Settings extends Kept, Run {
  coverage: boolean;
  secret_names: string[];
}

const STARTED = "TESTCARVE_NODE_STARTED";

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

function track(folder: string, settings: Settings): void {
  const inherited: string[] | undefined = JSON.parse(process.env[CONTEXTS] ?? "null") ?? undefined;
  const isOfATest = inherited !== undefined && inherited.join() !== "suite";
  const isFirst = isMainThread && !process.env[STARTED];
  process.env[STARTED] = "1";
  const redactor = once(() => {
    const made = new Redactor("", settings.secret_names);
    made.learnEnvironment(process.env);
    return made;
  });
  const journal = new Journal(isOfATest ? join(folder, "children") : folder, redactor);
  const trails = new Trails(journal, isFirst ? undefined : (inherited ?? ["suite"]));
  const sources = new Sources(
    settings,
    (source, path) => parser().mark(source, path, settings.coverage),
    (why, path) => {
      journal.fact("notice", `any edit of ${path} selects all tests that load it, as ${why}`);
      trails.linkForAll(`file:${path}`);
    },
  );
  const plan = () => JSON.parse(readFileSync(join(folder, "plan.json"), "utf8"));
  const session = once(() => new Session(settings, plan(), trails, journal));
  const file = (path: string, digest: string) => {
    const marks = sources.planOf(path, digest);
    return marks && trails.file(marks);
  };
  Object.defineProperty(process, TRACKER, { value: { file, session } });
  if (settings.files.length) {
    watchInputs({ root: settings.root, trails, journal, isMarked: (each) => sources.find(each) !== undefined });
    interceptLoading(sources, true);
  }
  if (!settings.runner && process.env.NODE_TEST_CONTEXT && isMainThread && !isOfATest) followNodeTest(session());
  process.on("exit", () => {
    trails.flush();
    journal.write(isFirst ? { r: "finished" } : undefined);
  });
}

const file = process.env.TESTCARVE_NODE_SUITE;

if (file && existsSync(file) && !(TRACKER in process)) track(dirname(file), JSON.parse(readFileSync(file, "utf8")));
