// Messages and questions, which may quote the project or its run.
import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError } from "vscode-languageclient/node";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function isCancellation(error: unknown): boolean {
  const isServers = error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled;
  return isServers || error instanceof vscode.CancellationError;
}

export function inform<Choice extends string>(text: string, ...choices: Choice[]) {
  return vscode.window.showInformationMessage(withoutLinks(text), ...choices);
}

export function warn<Choice extends string>(text: string, ...choices: Choice[]) {
  return vscode.window.showWarningMessage(withoutLinks(text), ...choices);
}

export async function pick<Item extends vscode.QuickPickItem>(items: Item[], placeHolder: string): Promise<Item> {
  const picked = await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true });
  if (!picked) throw new vscode.CancellationError();
  return picked;
}

/** For whatever the user has started: a failure becomes a message. */
export async function attempt(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    if (!isCancellation(error)) void warn(messageOf(error));
  }
}

/** In a label, `$(name)` would be drawn as an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", () => "\\$(");
}

export function counted(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** A message makes a link of `[words](command:…)`. */
function withoutLinks(text: string): string {
  return `testcarve: ${text.replaceAll("](", "] (")}`;
}
