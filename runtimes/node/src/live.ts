// Loaded into a running process of this machine through its inspector.
import inspector from "node:inspector";
import { dirname, join } from "node:path";
import { appendFileSync, existsSync } from "./recorder/natives";
import { type Stay, stay } from "./recorder/staying";

export interface Order extends Stay {
  /** The process that waits for the recording. */
  visitor: number;
  /** The inspector was opened for this alone. */
  closes: boolean;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export function begin(order: Order): void {
  const folder = dirname(order.settings);
  const tell = (name: string, text = "") => existsSync(folder) && appendFileSync(join(folder, name), text);
  const isWanted = () => existsSync(order.settings) && !existsSync(join(folder, "leave")) && isAlive(order.visitor);
  // The inspector may have interrupted the program anywhere.
  setImmediate(() => {
    try {
      if (order.closes) inspector.close();
      if (!isWanted()) return;
      void stay(order, isWanted).then(() => tell(`${process.pid}.left`));
      tell(`${process.pid}.joined`);
    } catch (error) {
      tell("failures.txt", `cannot join process ${process.pid}: ${error}\n`);
    }
  });
}
