// Loaded into every Node of a recorded command, through NODE_OPTIONS. If it fails, the program goes on.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HOOK } from "./instrument/plan";
import { watchFiles } from "./recorder/files";
import { interceptLoading } from "./recorder/loading";
import { watchOutgoing } from "./recorder/outgoing";
import { watchPrograms } from "./recorder/programs";
import { Session, type Settings } from "./recorder/session";
import { keepStacks } from "./recorder/stacks";

const file = process.env.TESTCARVE_NODE_RECORDING;

if (file && existsSync(file) && !(HOOK in process)) {
  try {
    const settings: Settings = JSON.parse(readFileSync(file, "utf8"));
    const { TESTCARVE_RECORDING_SALT: salt = "", TESTCARVE_RECORDING_WHEN: when } = process.env;
    const session = new Session(settings, dirname(file), salt, when);
    const { sources } = session;
    const hook = (path: string, digest: string, realm: object) => {
      session.safely(() => session.tests.enter(realm));
      return session.safely(() => session.load(sources.planOf(path, digest)));
    };
    Object.defineProperty(process, HOOK, { value: hook });
    watchFiles(session);
    watchPrograms(session);
    watchOutgoing(session);
    interceptLoading(sources, false);
    keepStacks(sources);
  } catch (error) {
    appendFileSync(
      join(dirname(file), "failures.txt"),
      `the recorder did not start in Node ${process.version}: ${error}\n`,
    );
  }
}
