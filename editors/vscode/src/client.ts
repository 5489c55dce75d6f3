// The connection to one folder's server.
import * as vscode from "vscode";
import {
  CloseAction,
  DynamicFeature,
  ErrorAction,
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  RevealOutputChannelOn,
  type StaticFeature,
} from "vscode-languageclient/node";

export class Client extends LanguageClient {
  /** Every folder's server has the same commands, so the extension registers them, once. */
  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    const method = DynamicFeature.is(feature) ? feature.registrationType.method : "";
    if (method !== ExecuteCommandRequest.method) super.registerFeature(feature);
  }
}

export function clientOptions(
  folder: vscode.WorkspaceFolder,
  languages: string[],
  outputChannel: vscode.LogOutputChannel,
  onClosed: () => void,
): LanguageClientOptions {
  // A folder may lie inside another, and its files then belong to its own server.
  const owns = (document: vscode.TextDocument) =>
    vscode.workspace.getWorkspaceFolder(document.uri)?.uri.toString() === folder.uri.toString();
  const pattern = { baseUri: folder.uri.toString(), pattern: "**/*" };
  return {
    documentSelector: languages.map((language) => ({ scheme: "file", language, pattern })),
    workspaceFolder: folder,
    initializationOptions: { presents: true },
    synchronize: { configurationSection: "testcarve" },
    outputChannel,
    revealOutputChannelOn: RevealOutputChannelOn.Never,
    errorHandler: {
      error: () => ({ action: ErrorAction.Continue, handled: true }),
      closed: () => {
        onClosed();
        return { action: CloseAction.DoNotRestart, handled: true };
      },
    },
    middleware: {
      provideCodeLenses: (document, token, next) => (owns(document) ? next(document, token) : []),
      provideHover: (document, position, token, next) => (owns(document) ? next(document, position, token) : null),
      provideCodeActions: (document, range, context, token, next) =>
        owns(document) ? next(document, range, context, token) : [],
    },
  };
}
