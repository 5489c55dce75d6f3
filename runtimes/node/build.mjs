// Bundles the runtime, with the licence of each package that goes into it.
import { build } from "esbuild";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const bundle = (names, format, suffix) =>
  build({
    entryPoints: names.map((name) => `src/${name}.ts`),
    entryNames: "[name]",
    external: ["./instrumenter.cjs"],
    outdir: "dist",
    outExtension: { ".js": suffix },
    format,
    bundle: true,
    minifyWhitespace: true,
    platform: "node",
    mainFields: ["module", "main"],
    target: "node20",
    logLevel: "warning",
    metafile: true,
  });

const recorders = ["record", "live", "visit", "kit", "knock", "instrumenter"];
const programs = [...recorders, "track", "worker", "confine", "units", "redactor"];
const { metafile } = await bundle([...programs, "runners/jest", "runners/jestFilter", "runners/mocha"], "cjs", ".cjs");
await bundle(["runners/vitest", "runners/vitestReporter"], "esm", ".mjs");

const folders = Object.keys(metafile.inputs).flatMap(
  (file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices.join("\n\n"));
