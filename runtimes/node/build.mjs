// Bundles the runtime, with the licence of each package that goes into it.
import { build } from "esbuild";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const { metafile } = await build({
  entryPoints: ["record", "instrumenter", "worker", "confine", "outline", "redactor"].map((name) => `src/${name}.ts`),
  external: ["./instrumenter.cjs"],
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  minifyWhitespace: true,
  platform: "node",
  mainFields: ["module", "main"],
  target: "node20",
  logLevel: "warning",
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap(
  (file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices.join("\n\n"));
