// The questions around a recording: what to record, where it runs, and what to do with it afterwards.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { inform, pick, warn, withoutIcons } from "./messages";
import type { Recorded, Start } from "./protocol";

const ADDRESS = /^(?:\[(.+)\]|([^\s:]+)):(\d{1,5})$/;

interface Way {
  launch?: string;
  start?: Start;
}

export async function startRecording(folder: Folder): Promise<void> {
  if (await folder.execute("startRecording", {})) void offerTerminal(folder);
}

/** Of one function, or of the calls that pass a line. */
export async function startFocused(folder: Folder, focus: Start): Promise<void> {
  const { launch, start } = await chooseWay(folder);
  if (!(await folder.execute("startRecording", { ...focus, ...start }))) return;
  if (launch) await vscode.debug.startDebugging(folder.workspace, launch);
  else if (!start) void offerTerminal(folder);
}

/** With a line from the editor's margin, that one; a breakpoint there lends its condition. */
export async function chooseBreakpoint(folders: Folders, at?: { uri: vscode.Uri; lineNumber: number }) {
  const all = vscode.debug.breakpoints
    .filter((each) => each instanceof vscode.SourceBreakpoint)
    .filter((each) => each.enabled && folders.of(each.location.uri))
    .map(({ location, condition }) => ({ uri: location.uri.toString(), line: location.range.start.line, condition }));
  if (at?.lineNumber) {
    const line = { uri: at.uri.toString(), line: at.lineNumber - 1 };
    return all.find((each) => each.uri === line.uri && each.line === line.line) ?? line;
  }
  if (!all.length) throw new Error("set a breakpoint first. If it has a condition, only the calls that meet it count.");
  const items = all.map((each) => ({
    label: withoutIcons(`${vscode.workspace.asRelativePath(vscode.Uri.parse(each.uri))}:${each.line + 1}`),
    description: each.condition && withoutIcons(`when ${each.condition}`),
    each,
  }));
  return (await pick(items, "Keep the calls that pass which breakpoint?")).each;
}

/** Whether the user wants its tests now. */
export async function wantsTests({ summary, recordings }: Recorded): Promise<boolean> {
  return Boolean(await (recordings.length ? inform(summary, "Generate Tests") : warn(summary)));
}

async function offerTerminal(folder: Folder): Promise<void> {
  const text = "recording. Start your program from a new terminal, a task or a debug launch.";
  if (await inform(text, "New Terminal")) vscode.window.createTerminal({ cwd: folder.workspace.uri }).show();
}

async function chooseWay(folder: Folder): Promise<Way> {
  const launches = vscode.workspace.getConfiguration("launch", folder.workspace);
  const items: (vscode.QuickPickItem & { way: () => Way | Promise<Way> })[] = [
    ...launches.get<vscode.DebugConfiguration[]>("configurations", []).map(({ name }) => ({
      label: `$(debug-alt) ${withoutIcons(name)}`,
      description: "launch configuration",
      way: () => ({ launch: name }),
    })),
    {
      label: "$(terminal) Whatever I start next",
      description: "in a new terminal, a task or a launch",
      way: () => ({}),
    },
    { label: "$(server-process) A running process…", way: () => chooseProcess(folder) },
    { label: "$(remote) A remote host and port…", description: "where a debugger listens", way: askForAddress },
  ];
  return (await pick(items, "Where does the program run?")).way();
}

async function chooseProcess(folder: Folder): Promise<Way> {
  const items = (await folder.execute("processes", {})).map((each) => ({
    label: withoutIcons(each.command.join(" ")),
    description: `${each.pid}${each.in_project ? " · in this project" : ""}`,
    detail: each.obstacle ? withoutIcons(each.obstacle) : undefined,
    pid: each.pid,
  }));
  if (!items.length) throw new Error("no process is running that could be joined. Start the program first.");
  return { start: { pid: (await pick(items, "Which process?")).pid } };
}

async function askForAddress(): Promise<Way> {
  const address = await vscode.window.showInputBox({
    prompt: "The host and port on which the program's debugger listens",
    value: "localhost:5678",
    validateInput: (text) => (ADDRESS.test(text.trim()) ? null : "Write it as host:port"),
  });
  const found = ADDRESS.exec(address?.trim() ?? "");
  if (!found) throw new vscode.CancellationError();
  return { start: { host: found[1] ?? found[2], port: Number(found[3]) } };
}
