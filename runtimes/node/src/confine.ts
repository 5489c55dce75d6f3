// Loaded into the project's test runner, which needs to start processes of its own.
import { guardFiles, guardNetwork, guardRunnersProcesses } from "./worker/guard";

guardFiles(process.env.TESTCARVE_SANDBOX!);
guardNetwork();
guardRunnersProcesses();
