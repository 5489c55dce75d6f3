// The status bar: a summary of each folder, and the red button of a recording.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { counted, withoutIcons } from "./messages";

const ICONS = { disabled: "circle-slash", empty: "beaker", passing: "pass", incomplete: "beaker", failing: "error" };

interface Items {
  summary: vscode.StatusBarItem;
  button: vscode.StatusBarItem;
}

export function showStatus(folders: Folders): vscode.Disposable[] {
  const items = new Map<Folder, Items>();
  const draw = () => {
    for (const folder of folders.all) {
      const own = items.get(folder) ?? {
        summary: newItem(folder, "summary", 1),
        button: newItem(folder, "recording", 2),
      };
      items.set(folder, own);
      const name = folders.all.length > 1 ? folder.workspace.name : "";
      drawSummary(own.summary, folder, name);
      drawButton(own.button, folder, name);
    }
    setContexts(folders);
  };
  const remove = (folder: Folder) => {
    items.get(folder)?.summary.dispose();
    items.get(folder)?.button.dispose();
    items.delete(folder);
    draw();
  };
  setContexts(folders);
  return [folders.on("status", draw), folders.on("recording", draw), folders.onRemoved(remove)];
}

function newItem(folder: Folder, kind: string, priority: number): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem(
    `${kind}.${folder.workspace.name}`,
    vscode.StatusBarAlignment.Left,
    priority,
  );
  item.name = `testcarve ${kind}: ${folder.workspace.name}`;
  return item;
}

function drawSummary(item: vscode.StatusBarItem, folder: Folder, name: string): void {
  const { state, summary, details } = folder.status;
  item.text = `$(${ICONS[state]}) ${withoutIcons(`${name || "testcarve"}: ${summary}`)}`;
  item.tooltip = [`testcarve in ${folder.workspace.name}`, ...details].join("\n");
  item.backgroundColor = state === "failing" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
  if (state === "disabled") setCommand(item, folder, "whyDisabled");
  else item.command = "workbench.view.extension.testcarve";
  item.show();
}

function drawButton(item: vscode.StatusBarItem, folder: Folder, name: string): void {
  if (!folder.recording) return item.hide();
  const { label, calls, is_focused } = folder.recording;
  const what = ["Recording", label, name && `in ${name}`].filter(Boolean).join(" ");
  item.text = `$(record) ${withoutIcons(what)}: ${counted(calls, "call")} · ${is_focused ? "Stop and generate" : "Stop"}`;
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.errorBackground");
  setCommand(item, folder, is_focused ? "stopAndGenerate" : "stopRecording");
  item.show();
}

/** Setting it anew would lose a click that is on its way. */
function setCommand(item: vscode.StatusBarItem, folder: Folder, name: string): void {
  if (typeof item.command === "object" && item.command.title === name) return;
  item.command = { title: name, command: `testcarve.${name}`, arguments: [folder.workspace.uri] };
}

function setContexts({ all, served }: Folders): void {
  const contexts = {
    ready: served.some((folder) => folder.status.state !== "disabled"),
    off: all.every((folder) => folder.status.state === "disabled"),
    recording: all.some((folder) => folder.recording),
    languages: served.flatMap((folder) => folder.languages),
  };
  for (const [name, value] of Object.entries(contexts)) {
    void vscode.commands.executeCommand("setContext", `testcarve.${name}`, value);
  }
}
