// Given to Vitest as a reporter, which is the one way to change its settings and keep the user's file of them.
import { fileURLToPath } from "node:url";

interface Vitest {
  projects: { config: { runner?: string } }[];
}

export default class Reporter {
  onInit({ projects }: Vitest): void {
    for (const { config } of projects) config.runner = fileURLToPath(new URL("vitest.mjs", import.meta.url));
  }
}
