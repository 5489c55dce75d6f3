// The dashboard in the sidebar, and its reports. The page comes from the server, with its own content policy.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { attempt, inform, pick } from "./messages";
import { answerRequests } from "./webviews";

const FORMATS = [
  { label: "HTML", description: "this dashboard, as one file", format: "html", file: "testcarve-report.html" },
  { label: "Markdown", description: "for a pull request", format: "markdown", file: "testcarve-report.md" },
  { label: "JSON", format: "json", file: "testcarve-report.json" },
  { label: "LCOV", description: "the coverage alone", format: "lcov", file: "lcov.info" },
];

/** It shows the folder of the active editor. */
export class Dashboard implements vscode.WebviewViewProvider {
  folder?: Folder;
  private view?: vscode.WebviewView;

  constructor(private readonly folders: Folders) {}

  register(): vscode.Disposable[] {
    const follow = () => attempt(() => this.follow());
    return [
      vscode.window.registerWebviewViewProvider("testcarve.dashboard", this),
      vscode.window.onDidChangeActiveTextEditor(follow),
      this.folders.on("status", follow),
      this.folders.onRemoved(follow),
    ];
  }

  async resolveWebviewView(view: vscode.WebviewView): Promise<void> {
    [this.view, this.folder] = [view, undefined];
    view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [] };
    view.onDidDispose(() => (this.view = this.folder = undefined));
    answerRequests(view.webview, (name, parameters) => this.folder?.execute("dashboard", { name, parameters }));
    await attempt(() => this.follow());
  }

  private async follow(): Promise<void> {
    const { served } = this.folders;
    const active = this.folders.of(vscode.window.activeTextEditor?.document.uri);
    const folder = [active, this.folder, ...served].find((each) => each && served.includes(each));
    if (!this.view || !folder || folder === this.folder) return;
    this.folder = folder;
    const page = await folder.execute("dashboardPage", {});
    if (!this.view || folder !== this.folder) return;
    this.view.description = this.folders.all.length > 1 ? folder.workspace.name : "";
    this.view.webview.html = `${page}<!-- ${folder.workspace.index} -->`; // the same text would not be loaded anew
  }
}

export async function exportReport(folder: Folder): Promise<void> {
  const { format, file } = await pick(FORMATS, "In which format?");
  const target = await vscode.window.showSaveDialog({ defaultUri: folder.file(file), saveLabel: "Export" });
  if (!target) return;
  const { notices } = await folder.execute("export", { file: target.fsPath, format });
  void inform([`wrote ${vscode.workspace.asRelativePath(target)}`, ...notices].join("; "));
}
