// Bundles the extension and its pages, with the licence of each package that goes into them.
import { build } from "esbuild";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const common = { bundle: true, minify: true, target: "es2022", outdir: "dist", logLevel: "warning" };
await build({ ...common, entryPoints: { preview: "webview/main.ts", advice: "webview/advice.ts" } });
const { metafile } = await build({
  ...common,
  entryPoints: ["src/extension.ts"],
  platform: "node",
  external: ["vscode"],
  metafile: true,
});

const packages = new Set(Object.keys(metafile.inputs).flatMap((file) => /.*node_modules\/[^/]+/.exec(file) ?? []));
const notices = [...packages].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("/").at(-1)}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices.join("\n\n"));
