// The commands. Each may come from the palette, a lens, a menu, a tree or the status bar.
import * as vscode from "vscode";
import { type Dashboard, exportReport } from "./dashboard";
import { type Folder, RESTRICTED } from "./folder";
import type { Folders } from "./folders";
import { attempt, inform, withoutIcons } from "./messages";
import { openPreview } from "./preview";
import type { Place, Recorded, RunEnded } from "./protocol";
import { chooseBreakpoint, startFocused, startRecording, wantsTests } from "./recording";
import { chooseFrame } from "./runs";
import { Branch } from "./trees";

export function registerCommands(extension: vscode.Uri, folders: Folders, dashboard: Dashboard): vscode.Disposable[] {
  const folderOf = async (given: unknown, among?: Folder[]) => folders.of(uriOf(given)) ?? folders.choose(among);
  const at = (given: unknown): [Folder, Place] => {
    const place = placeOf(given);
    const folder = folders.of(uriOf(place));
    if (!folder) throw new Error("open a file of the workspace first.");
    return [folder, place];
  };
  const stop = async (given: unknown): Promise<[Folder, Recorded]> => {
    const recording = folders.all.filter((each) => each.recording);
    if (!recording.length) throw new Error("no recording is on.");
    const folder = recording.find((each) => each === folders.of(uriOf(given))) ?? (await folders.choose(recording));
    return [folder, await folder.execute("stopRecording", {})];
  };
  const conclude = async (folder: Folder, recorded: Recorded, atOnce = false) => {
    const { targets, recordings } = recorded;
    if ((atOnce && recordings.length) || (await wantsTests(recorded)))
      openPreview(extension, folder, { targets, recordings });
  };

  const commands: Record<string, (...given: never[]) => unknown> = {
    startRecording: async () => startRecording(await folders.choose()),
    recordFunction: (given: unknown) => startFocused(...at(given)),
    async recordThrough(given?: { uri: vscode.Uri; lineNumber: number }) {
      const through = await chooseBreakpoint(folders, given);
      await startFocused(at(through)[0], { through });
    },
    stopRecording: async (given: unknown) => void conclude(...(await stop(given))),
    stopAndGenerate: async (given: unknown) => void conclude(...(await stop(given)), true),
    generate(given: unknown, selectedInExplorer?: unknown) {
      if (given instanceof Branch) openPreview(extension, given.folder, given.node.subject ?? {});
      else if (Array.isArray(selectedInExplorer)) openPreview(extension, ...at({ uri: String(given) }));
      else openPreview(extension, ...at(given));
    },
    generateAll: async () => openPreview(extension, await folders.choose(), {}),
    async generateFromFailure({ test }: { test: vscode.TestItem }) {
      const { folder, subject } = await chooseFrame(test);
      openPreview(extension, folder, subject);
    },
    async undo(given: unknown) {
      const { files } = await (await folderOf(given)).execute("undo", {});
      void inform(`took the generated tests back out of ${files.join(", ")}`);
    },
    async explain(given: unknown) {
      const [folder, place] = at(given);
      await showPage(await folder.execute("explain", place));
    },
    async impact(given: unknown) {
      const [folder, place] = at(given);
      await showPage(await (await saved(folder)).executeVisibly("Following the change", "impact", place));
    },
    async prove(given: unknown) {
      const isInFile = folders.of(uriOf(placeOf(given)));
      const [folder, place] = isInFile ? at(given) : [await folders.choose(), {}];
      await (await saved(folder)).executeVisibly("Proving protection", "prove", place);
    },
    runAffected: async (given: unknown) => told(await (await saved(await folderOf(given))).execute("runAffected", {})),
    async runFile(given: unknown) {
      const [folder, place] = at(given);
      told(await (await saved(folder)).execute("runFile", place));
    },
    runNode: async ({ folder, node }: Branch) =>
      told(await (await saved(folder)).execute("runTests", { tests: node.tests ?? [] })),
    snapshot: async () => told(await (await saved(await folders.choose())).execute("snapshot", {})),
    cancelRun: () => Promise.all(folders.served.map((folder) => folder.execute("cancelRun", {}))),
    export: async () => exportReport(dashboard.folder ?? (await folders.choose())),
    refresh: () =>
      Promise.all(folders.all.map((each) => (each.isServed ? each.execute("refresh", {}) : each.restart()))),
    showOutput: async () => (await folders.choose(folders.all)).output.show(),
    whyDisabled: async (given: unknown) => explainState(await folderOf(given, folders.all), folders),
  };
  return [
    folders.on("recording", (folder, { ended }) => ended && conclude(folder, ended)),
    ...Object.entries(commands).map(([name, command]) =>
      vscode.commands.registerCommand(`testcarve.${name}`, (...given: never[]) => attempt(() => command(...given))),
    ),
  ];
}

function uriOf(given: unknown): vscode.Uri | undefined {
  const named = (given as Place | undefined)?.uri;
  return given instanceof vscode.Uri ? given : typeof named === "string" ? vscode.Uri.parse(named) : undefined;
}

/** A lens gives a place, a menu its file, and the palette nothing. In the active file, the cursor counts. */
function placeOf(given: unknown): Place {
  if (!(given instanceof vscode.Uri) && uriOf(given)) return given as Place;
  const editor = vscode.window.activeTextEditor;
  const uri = (uriOf(given) ?? editor?.document.uri)?.toString();
  return { uri, line: uri === editor?.document.uri.toString() ? editor?.selection.active.line : undefined };
}

async function saved(folder: Folder): Promise<Folder> {
  if (vscode.workspace.getConfiguration("testing").get("saveBeforeTest", true)) await vscode.workspace.saveAll(false);
  return folder;
}

function told({ summary }: RunEnded): void {
  vscode.window.setStatusBarMessage(withoutIcons(`Ran: ${summary}`), 8000);
}

async function showPage({ uri }: { uri: string }): Promise<void> {
  await vscode.commands.executeCommand("markdown.showPreviewToSide", vscode.Uri.parse(uri));
}

async function explainState(folder: Folder, folders: Folders): Promise<void> {
  const active = vscode.window.activeTextEditor?.document.uri;
  const place = folders.of(active) === folder ? { uri: active?.toString() } : {};
  const { title, reasons } = folder.isServed
    ? await folder.execute("whyDisabled", place)
    : { title: `testcarve is off in ${folder.workspace.name}`, reasons: folder.status.details };
  const isRestricted = reasons.includes(RESTRICTED);
  const detail = reasons.map((each) => each.charAt(0).toUpperCase() + each.slice(1)).join("\n\n");
  const fix = isRestricted ? "Manage Workspace Trust" : "Open Settings";
  if (
    !(await vscode.window.showInformationMessage(title, { modal: true, detail: detail.replaceAll("](", "] (") }, fix))
  )
    return;
  if (isRestricted) await vscode.commands.executeCommand("workbench.trust.manage");
  else await vscode.commands.executeCommand("workbench.action.openSettings", "testcarve");
}
