// Loaded into every Node of a recorded command, through NODE_OPTIONS. If it fails, the program goes on.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HOOK } from "./instrument/plan";
import { watchFiles } from "./recorder/files";
import { interceptLoading } from "./recorder/loading";
import { watchPrograms } from "./recorder/programs";
import { Session, type Settings } from "./recorder/session";
import { parser, Sources } from "./recorder/sources";
import { keepStacks } from "./recorder/stacks";

const file = process.env.TESTCARVE_NODE_RECORDING;

if (file && existsSync(file) && !(HOOK in process)) {
  try {
    const settings: Settings = JSON.parse(readFileSync(file, "utf8"));
    const session = new Session(settings, dirname(file), process.env.TESTCARVE_RECORDING_SALT ?? "");
    const [through, when] = [settings.focus?.through, process.env.TESTCARVE_RECORDING_WHEN];
    const sources = new Sources(
      settings,
      (source, path) => parser().instrument(source, path, path === through?.[0] ? through[1] : 0, when),
      (why, path) => session.notice(`${path} ran unrecorded, as it does not parse: ${why}`, path),
      through?.[0],
    );
    const hook = (path: string, digest: string) => session.safely(() => session.load(sources.planOf(path, digest)));
    Object.defineProperty(process, HOOK, { value: hook });
    session.shedProbes(sources);
    watchFiles(session);
    watchPrograms(session);
    interceptLoading(sources, false);
    keepStacks(sources);
  } catch (error) {
    appendFileSync(
      join(dirname(file), "failures.txt"),
      `the recorder did not start in Node ${process.version}: ${error}\n`,
    );
  }
}
