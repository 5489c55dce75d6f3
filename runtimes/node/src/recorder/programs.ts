// Notes the programs that a recorded call runs to their end, and what they gave.
import children from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
import { intercept } from "./natives";
import type { Session } from "./session";

export function watchPrograms(session: Session): void {
  for (const name of ["execSync", "execFileSync", "spawnSync"]) {
    intercept(children, name, (_, run) => {
      const [call, target] = [session.current, `node:child_process.${name}`];
      if (!call) return run();
      let given;
      try {
        given = run();
      } catch (error) {
        session.safely(() => call.effects.got("process", target, undefined, error));
        throw error;
      }
      const { status, stdout, stderr } = Object(given);
      session.safely(() =>
        call.effects.got("process", target, name === "spawnSync" ? { status, stdout, stderr } : given),
      );
      return given;
    });
  }
  syncBuiltinESMExports();
}
