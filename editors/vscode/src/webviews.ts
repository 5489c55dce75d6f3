// Opens a page, and answers its requests.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Watcher } from "./folder";
import { isCancellation, messageOf } from "./messages";

interface PageRequest {
  id: number;
  name: string;
  parameters: never;
}

export function answerRequests(
  webview: vscode.Webview,
  answer: (name: string, parameters: never) => unknown,
): vscode.Disposable {
  return webview.onDidReceiveMessage(async ({ id, name, parameters }: PageRequest) => {
    let reply: object;
    try {
      reply = { answer: await answer(name, parameters) };
    } catch (error) {
      reply = { error: isCancellation(error) ? "Cancelled." : messageOf(error) };
    }
    await webview.postMessage({ id, ...reply });
  });
}

interface Panel {
  post: (message: object) => void;
  /** For work that the page can follow and cancel. */
  watcher: () => Required<Watcher>;
}

/** Its page can ask for nothing but the `answers`. */
export function openPanel(
  extension: vscode.Uri,
  title: string,
  script: string,
  answers: (panel: Panel) => Record<string, (parameters: never) => unknown>,
): void {
  const [scripts, styles] = [vscode.Uri.joinPath(extension, "dist"), vscode.Uri.joinPath(extension, "media")];
  const panel = vscode.window.createWebviewPanel("testcarve.preview", title, vscode.ViewColumn.Beside, {
    enableScripts: true,
    enableFindWidget: true,
    retainContextWhenHidden: true, // it may hold minutes of work
    localResourceRoots: [scripts, styles],
  });
  const { webview } = panel;
  let work = new vscode.CancellationTokenSource();
  const post = (message: object) => void webview.postMessage(message);
  const cancel = () => {
    work.cancel();
    work = new vscode.CancellationTokenSource();
  };
  const watcher = () => ({ token: work.token, report: (progress: string) => post({ progress }) });
  const known = new Map(Object.entries({ ...answers({ post, watcher }), cancel }));
  answerRequests(webview, (name, parameters) =>
    (known.get(name) as ((given: never) => unknown) | undefined)?.(parameters),
  );
  panel.onDidDispose(cancel);

  const address = (base: vscode.Uri, name: string) => webview.asWebviewUri(vscode.Uri.joinPath(base, name)).toString();
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" href="${address(styles, "preview.css")}">
</head>
<body><script nonce="${nonce}" src="${address(scripts, script)}"></script></body>
</html>`;
}
