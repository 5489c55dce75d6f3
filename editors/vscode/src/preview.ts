// The panel with the form and the preview. Its page is ../webview/main.ts.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Accepted, Subject } from "./protocol";
import { openPanel } from "./webviews";

export function openPreview(extension: vscode.Uri, folder: Folder, subject: Subject): void {
  openPanel(extension, "Generate Tests", "preview.js", ({ watcher }) => ({
    form: () => folder.execute("form", subject),
    propose: ({ answers }: Subject) => folder.execute("propose", { ...subject, answers }, watcher()),
    narrow: (accepted: Accepted) => folder.execute("narrow", accepted),
    tryOut: (accepted: Accepted) => folder.execute("tryOut", accepted, watcher()),
    apply: (accepted: Accepted) => folder.execute("apply", accepted),
    undo: ({ preview }: Accepted) => folder.execute("undo", { preview }),
    runTests: ({ tests }: Accepted) => folder.execute("runTests", { tests }, watcher()),
    open: async ({ path }: { path: string }) =>
      void (await vscode.window.showTextDocument(folder.file(path), { viewColumn: vscode.ViewColumn.One })),
  }));
}
