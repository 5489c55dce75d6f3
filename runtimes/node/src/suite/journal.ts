// What one thread writes down for the core, in the format of testcarve/languages/journals.py.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { appendFileSync, stringify } from "../recorder/natives";
import type { Redactor } from "../redactor";

export class Journal {
  private readonly file: string;
  private lines = "";

  constructor(
    folder: string,
    private readonly redactor: () => Redactor,
  ) {
    this.file = join(folder, `${process.pid}-${randomBytes(3).toString("hex")}.jsonl`);
  }

  /** It is written with the next `write`. */
  add(record: object): void {
    this.lines += `${stringify(record)}\n`;
  }

  write(record?: object): void {
    if (record) this.add(record);
    // JSON has an escape for half a character, but no reader has to accept it.
    const text = this.lines.replace(/\\\\|\\ud[89a-f]../g, (found) => (found === "\\\\" ? found : "\ufffd"));
    this.lines = "";
    if (text) appendFileSync(this.file, text);
  }

  fact(kind: string, value: string): void {
    this.write({ r: "facts", kind, values: [value] });
  }

  /** For a test's error, which may quote a secret. */
  redacted(text: string): string {
    return text && this.redactor().scrub(this.redactor().text(text));
  }
}
