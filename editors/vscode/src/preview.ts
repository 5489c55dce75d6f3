// The panel with the form and the preview. Its page is in ../webview.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Accepted, Subject } from "./protocol";
import { answerRequests } from "./webviews";

export function openPreview(extension: vscode.Uri, folder: Folder, subject: Subject): void {
  const [script, style] = [vscode.Uri.joinPath(extension, "dist"), vscode.Uri.joinPath(extension, "media")];
  const panel = vscode.window.createWebviewPanel("testcarve.preview", "Generate Tests", vscode.ViewColumn.Beside, {
    enableScripts: true,
    enableFindWidget: true,
    retainContextWhenHidden: true, // it may hold minutes of work
    localResourceRoots: [script, style],
  });
  const { webview } = panel;
  let work = new vscode.CancellationTokenSource();
  const watcher = () => ({ token: work.token, report: (progress: string) => void webview.postMessage({ progress }) });

  const answers: Record<string, (parameters: never) => unknown> = {
    form: () => folder.execute("form", subject),
    propose: ({ answers }: Subject) => folder.execute("propose", { ...subject, answers }, watcher()),
    narrow: (accepted: Accepted) => folder.execute("narrow", accepted),
    tryOut: (accepted: Accepted) => folder.execute("tryOut", accepted, watcher()),
    apply: (accepted: Accepted) => folder.execute("apply", accepted),
    undo: ({ preview }: Accepted) => folder.execute("undo", { preview }),
    runTests: ({ tests }: Accepted) => folder.execute("runTests", { tests }, watcher()),
    open: async ({ path }: { path: string }) =>
      void (await vscode.window.showTextDocument(folder.file(path), { viewColumn: vscode.ViewColumn.One })),
    cancel: () => {
      work.cancel();
      work = new vscode.CancellationTokenSource();
    },
  };
  answerRequests(webview, (name, parameters) => (Object.hasOwn(answers, name) ? answers[name]?.(parameters) : null));
  panel.onDidDispose(() => work.cancel());

  const address = (base: vscode.Uri, name: string) => webview.asWebviewUri(vscode.Uri.joinPath(base, name)).toString();
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" href="${address(style, "preview.css")}">
</head>
<body><script nonce="${nonce}" src="${address(script, "preview.js")}"></script></body>
</html>`;
}
