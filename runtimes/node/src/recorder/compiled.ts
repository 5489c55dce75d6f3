// Records a compiler's output as the source that its map names, so that tests are written for that.
import { SourceMap } from "node:module";
import { dirname, join, resolve } from "node:path";
import type { Instrumented, Plan } from "../instrument/plan";
import { existsSync, parse, readFileSync, statSync } from "./natives";
import { parser, Sources } from "./sources";

const OUTPUT = /(?<!\/node_modules\/.*)\.[cm]?js$/;
const MAP = /^\/\/# sourceMappingURL=(?:data:.*?base64,(.*)|(.*?))\s*$/m;

interface Origin {
  path: string;
  map: SourceMap;
}

export class CompiledSources extends Sources<Plan> {
  private readonly origins = new Map<string, Origin | undefined>();

  override find(place: unknown): string | undefined {
    const file = this.fileOf(place);
    const mayBeOutput = file?.startsWith(this.settings.root) && OUTPUT.test(file);
    if (file && mayBeOutput && !this.origins.has(file)) this.origins.set(file, this.originOf(file));
    return file && this.origins.get(file) ? file : super.find(place);
  }

  /** The recorded file that it is, or was made from. */
  pathOf(place: unknown): string | undefined {
    const file = this.find(place);
    return file && (this.origins.get(file)?.path ?? file.slice(this.settings.root.length));
  }

  override instrumented(file: string, text: string): string {
    const origin = this.origins.get(file);
    if (!origin) return super.instrumented(file, text);
    const source = join(this.settings.root, origin.path);
    try {
      if (statSync(source).mtimeMs > statSync(file).mtimeMs) throw new Error("it has changed since it was compiled");
      const lineOf = (line: number, column: number) => Object(origin.map.findEntry(line - 1, column)).originalLine + 1;
      const found: Instrumented = parser().instrumentCompiled(text, readFileSync(source, "utf8"), origin.path, lineOf);
      this.plans.set(file, found.plan).set(source, found.plan);
      return found.code;
    } catch (error) {
      this.refuse((error as Error).message, origin.path);
      return text;
    }
  }

  /** A bundle has many sources, and is left alone. */
  private originOf(file: string): Origin | undefined {
    try {
      const [, inline, name] = MAP.exec(readFileSync(file, "utf8").slice(-(2 ** 22))) ?? [];
      const beside = name && resolve(dirname(file), name);
      if (!inline && !(beside && existsSync(beside))) return undefined;
      const payload = parse(inline ? Buffer.from(inline, "base64").toString() : readFileSync(beside!, "utf8"));
      const sources = payload.sources.map((each: string) =>
        resolve(dirname(beside || file), payload.sourceRoot ?? "", each),
      );
      const path = sources.length === 1 ? this.paths.get(sources[0]) : undefined;
      return path ? { path, map: new SourceMap(payload) } : undefined;
    } catch {
      return undefined; // the program does not need its map, so a broken one is no matter
    }
  }
}
