// Answers the requests of a page.
import * as vscode from "vscode";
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
