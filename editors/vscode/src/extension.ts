// A thin client of `testcarve lsp`: it shows what the servers say, and passes on what the user does.
import * as vscode from "vscode";
import { registerAdvice } from "./advice";
import { registerCommands } from "./commands";
import { Dashboard } from "./dashboard";
import { followDebuggers } from "./debuggers";
import { Folders } from "./folders";
import { recordLaunches } from "./launches";
import { showMissedLines } from "./missed";
import { showRuns } from "./runs";
import { showStatus } from "./status";
import { showTree } from "./trees";

const folders = new Folders();

export function activate(context: vscode.ExtensionContext): void {
  const dashboard = new Dashboard(folders);
  context.subscriptions.push(
    ...showStatus(folders),
    ...showTree(folders, "flows"),
    ...showTree(folders, "health"),
    ...showRuns(folders),
    ...showMissedLines(folders),
    ...dashboard.register(),
    ...recordLaunches(folders, context.environmentVariableCollection),
    ...followDebuggers(folders),
    ...registerCommands(context.extensionUri, folders, dashboard),
    ...registerAdvice(context, folders),
    ...folders.open(),
  );
}

export function deactivate(): Promise<void> {
  return folders.close();
}
