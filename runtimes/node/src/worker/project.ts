// The scratch copy's files as functions that can be run again and again: metered, or with one fault.
import { createPathsMatcher, getTsconfig } from "get-tsconfig";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { transform, type Transform } from "sucrase";
import { type Edit, edited, Lines } from "../instrument/edits";
import type { Plan } from "../instrument/plan";
import { Prober, type Stretch } from "../instrument/probing";
import { isTypeScript, parsed } from "../instrument/syntax";
import { type Break, breaksOf } from "../outline/faults";

export type Compiled = (exports: unknown, require: unknown, module: unknown, file: string, folder: string) => void;

export interface Studied {
  source: string;
  isModule: boolean;
  plan: Plan;
  probes: Edit[];
  stretches: Stretch[];
  breaks: Break[];
  fuel: Edit[];
}

const SUFFIXES = ["", ".js", ".ts", ".tsx", ".jsx", ".cjs", ".mjs", ".json"];
const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];

export class Project {
  private readonly studied = new Map<string, Studied>();
  private readonly compiled = new Map<string, Compiled>();
  private readonly resolved = new Map<string, string>();

  /** Only the `sources` are metered and get faults. */
  constructor(
    readonly root: string,
    readonly sources: string[],
  ) {}

  isOwn(file: string): boolean {
    return (
      file.startsWith(this.root + sep) &&
      !file.slice(this.root.length).includes(`${sep}node_modules${sep}`) &&
      !file.endsWith(".node")
    );
  }

  study(path: string): Studied {
    if (!this.studied.has(path)) {
      const source = readFileSync(join(this.root, path), "utf8");
      const program = parsed(source, path);
      const { plan, edits, stretches } = new Prober(source, path, true).probe(program);
      const [breaks, fuel] = breaksOf(program, source);
      this.studied.set(path, {
        source,
        isModule: program.sourceType === "module",
        plan,
        probes: edits,
        stretches,
        breaks,
        fuel,
      });
    }
    return this.studied.get(path)!;
  }

  /** With the fields of the core's `Fault`. */
  faults(): object[] {
    return this.sources.flatMap((path) => {
      const { source, stretches, breaks } = this.study(path);
      const lines = new Lines(source);
      return breaks.map(({ edit: [start, end], description }, index) => {
        const spot = stretches.findLast(([first, last]) => first <= start && end <= last)?.[2] ?? "";
        return {
          path,
          index,
          line: lines.at(start),
          description,
          symbol: spot.replace(/@\w+$/, ""),
          spot,
          at_import: !spot,
        };
      });
    });
  }

  load(file: string): Compiled {
    if (!this.compiled.has(file)) {
      const path = relative(this.root, file).replaceAll(sep, "/");
      const own = this.sources.includes(path) ? this.study(path) : undefined;
      this.compiled.set(
        file,
        compile(own ? edited(own.source, own.probes) : readFileSync(file, "utf8"), file, own?.isModule),
      );
    }
    return this.compiled.get(file)!;
  }

  broken(path: string, index: number): Compiled {
    const { source, breaks, fuel, isModule } = this.study(path);
    const { edit } = breaks[index]!;
    const outside = fuel.filter(([at]) => at <= edit[0] || at >= edit[1]);
    return compile(edited(source, [...outside, edit]), join(this.root, path), isModule);
  }

  /** As a bundler would: with TypeScript's aliases, and its `.js` for a `.ts`. */
  resolve(specifier: string, from: string): string {
    const key = `${dirname(from)}\0${specifier}`;
    if (!this.resolved.has(key)) {
      const config = /^[./]/.test(specifier) ? null : getTsconfig(from);
      const places = config
        ? (createPathsMatcher(config)?.(specifier) ?? [])
        : /^[./]/.test(specifier)
          ? [resolve(dirname(from), specifier)]
          : [];
      const candidates = places.flatMap((place) => [
        ...SUFFIXES.map((suffix) => place + suffix),
        place.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
        ...SUFFIXES.map((suffix) => join(place, `index${suffix}`)),
      ]);
      this.resolved.set(key, candidates.find(isFile) ?? createRequire(from).resolve(specifier));
    }
    return this.resolved.get(key)!;
  }
}

function isFile(file: string): boolean {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Every module becomes CommonJS, which unlike an ES module can be evaluated anew without a new process. */
export function compile(source: string, file: string, isModule = /^\s*(import|export)\b/m.test(source)): Compiled {
  if (file.endsWith(".json"))
    return compileFunction(
      `module.exports = JSON.parse(${JSON.stringify(source.replace(/^\ufeff/, ""))})`,
      PARAMETERS,
    ) as Compiled;
  let code = source.replace(/^\ufeff?#!/, "//");
  if (isModule || isTypeScript(file) || file.endsWith("x")) {
    const meta = JSON.stringify({ url: pathToFileURL(file).href, dirname: dirname(file), filename: file });
    if (/\b(const|let|var) require\b/.test(code)) code = code.replace(/\brequire\b(?=[ (.])/g, "require$$");
    const transforms: Transform[] = [
      "imports",
      ...(isTypeScript(file) ? ["typescript" as const] : []),
      ...(file.endsWith("x") ? ["jsx" as const] : []),
    ];
    code = transform(code.replaceAll("import.meta", `Object(${meta})`), {
      transforms,
      disableESTransforms: true,
      filePath: file,
    }).code;
  }
  return compileFunction(`(function(){${code}\n}).call(this)`, PARAMETERS, { filename: file }) as Compiled;
}
