// Appends records to this thread's trace. The file is opened for each, so a killed program keeps all that it wrote.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Redactor } from "../redactor";
import { appendFileSync, existsSync, readFileSync, renameSync, stringify, writeFileSync } from "./natives";

const PRIVATE = { mode: 0o600 };

export class Trace {
  size = 0;
  isOver = false;
  /** While it is set, what happens to files is not the program's doing. */
  isWriting = false;
  private readonly stem: string;

  constructor(
    folder: string,
    private readonly redactor: Redactor,
    private readonly whileExists?: string,
  ) {
    this.stem = join(folder, `${process.pid}-${randomBytes(3).toString("hex")}`);
  }

  append(...records: object[]): void {
    this.write(() => {
      this.forgetNewSecrets();
      const line = this.redactor.scrub(records.map((each) => `${stringify(each)}\n`).join(""));
      appendFileSync(`${this.stem}.jsonl`, line, PRIVATE);
      this.size += line.length;
    });
  }

  /** Counts go on changing, so they have a file of their own that does not grow. */
  replaceCounts(record: object): void {
    this.write(() => {
      this.forgetNewSecrets();
      this.replace(`${this.stem}.counts.jsonl`, `${stringify(record)}\n`);
    });
  }

  /** A value can pass under a harmless name before it shows itself as a secret. */
  private forgetNewSecrets(): void {
    const fresh = this.redactor.takeFresh().map((pair) => pair.map((text) => stringify(text).slice(1, -1)));
    if (!fresh.length || !this.size) return;
    const written = readFileSync(`${this.stem}.jsonl`, "utf8");
    const clean = fresh.reduce((text, [secret, standIn]) => text.replaceAll(secret!, () => standIn!), written);
    if (clean !== written) this.replace(`${this.stem}.jsonl`, clean);
  }

  private replace(file: string, text: string): void {
    writeFileSync(`${this.stem}.part`, text, PRIVATE);
    renameSync(`${this.stem}.part`, file);
  }

  private write(work: () => void): void {
    this.isWriting = true;
    try {
      this.isOver ||= Boolean(this.whileExists) && !existsSync(this.whileExists!);
      if (!this.isOver) work();
    } finally {
      this.isWriting = false;
    }
  }
}
