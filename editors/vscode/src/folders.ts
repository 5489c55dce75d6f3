// The folders of the workspace, and which of them a command means.
import * as vscode from "vscode";
import { Folder, type News } from "./folder";
import { pick, withoutIcons } from "./messages";

const NEED_A_NEW_SERVER = ["enabled", "executable", "root"];

export class Folders {
  private readonly byUri = new Map<string, Folder>();
  private readonly news = new vscode.EventEmitter<{ folder: Folder; news: News }>();
  private readonly removal = new vscode.EventEmitter<Folder>();
  readonly onRemoved = this.removal.event;

  get all(): Folder[] {
    return [...this.byUri.values()];
  }

  get served(): Folder[] {
    return this.all.filter((folder) => folder.isServed);
  }

  on<Name extends News["name"]>(
    name: Name,
    listener: (folder: Folder, content: Extract<News, { name: Name }>["content"]) => unknown,
  ): vscode.Disposable {
    return this.news.event(({ folder, news }) => news.name === name && listener(folder, news.content as never));
  }

  of(uri: vscode.Uri | undefined): Folder | undefined {
    return uri && this.byUri.get(vscode.workspace.getWorkspaceFolder(uri)?.uri.toString() ?? "");
  }

  /** That of the active editor, or the only one, or the user's choice. */
  async choose(among = this.served.length ? this.served : this.all): Promise<Folder> {
    if (!among.length) throw new Error("open a folder first.");
    const active = this.of(vscode.window.activeTextEditor?.document.uri);
    const plain = among.length === 1 ? among[0] : among.find((folder) => folder === active);
    const items = among.map((folder) => ({ label: withoutIcons(folder.workspace.name), folder }));
    return plain ?? (await pick(items, "In which folder?")).folder;
  }

  open(): vscode.Disposable[] {
    vscode.workspace.workspaceFolders?.forEach((workspace) => this.add(workspace));
    return [
      vscode.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
        removed.forEach((workspace) => this.remove(workspace));
        added.forEach((workspace) => this.add(workspace));
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.all.forEach((folder) => void folder.restart())),
      vscode.workspace.onDidChangeConfiguration((change) => {
        for (const folder of this.all) {
          const affects = (name: string) => change.affectsConfiguration(`testcarve.${name}`, folder.workspace);
          if (NEED_A_NEW_SERVER.some(affects)) void folder.restart();
        }
      }),
    ];
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((folder) => folder.close()));
  }

  private add(workspace: vscode.WorkspaceFolder): void {
    if (workspace.uri.scheme !== "file") return;
    const folder = new Folder(workspace, (folder, news) => {
      if (this.all.includes(folder)) this.news.fire({ folder, news });
    });
    this.byUri.set(workspace.uri.toString(), folder);
    void folder.restart();
  }

  private remove(workspace: vscode.WorkspaceFolder): void {
    const folder = this.byUri.get(workspace.uri.toString());
    if (!folder) return;
    this.byUri.delete(workspace.uri.toString());
    this.removal.fire(folder);
    void folder.close();
  }
}
