// Gives the recorder's variables to the terminals, tasks and debug launches that start while it is on.
import { delimiter } from "node:path";
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { messageOf } from "./messages";
import type { Recording } from "./protocol";

type Variables = Record<string, string | null | undefined>;

export function recordLaunches(
  folders: Folders,
  terminals: vscode.GlobalEnvironmentVariableCollection,
): vscode.Disposable[] {
  terminals.persistent = false;
  const given = new WeakMap<Folder, string>();
  const give = (folder: Folder, recording: Recording | null) => {
    const mark = JSON.stringify(recording?.variables ?? {});
    if (mark === (given.get(folder) ?? "{}")) return; // only the count of calls has changed
    given.set(folder, mark);
    const own = terminals.getScoped({ workspaceFolder: folder.workspace });
    own.clear();
    own.description = recording ? "Records the programs that start here" : undefined;
    for (const [name, value] of Object.entries(recording?.variables ?? {})) own.replace(name, value);
    for (const [name, first] of Object.entries(recording?.search_paths ?? {})) own.prepend(name, first + delimiter);
  };
  const owner = (workspace?: vscode.WorkspaceFolder) =>
    workspace ? folders.of(workspace.uri) : folders.all.find((folder) => folder.recording);

  return [
    folders.on("recording", (folder, { state }) => give(folder, state)),
    folders.onRemoved((folder) => give(folder, null)),
    vscode.debug.registerDebugConfigurationProvider("*", {
      resolveDebugConfigurationWithSubstitutedVariables(workspace, launch) {
        const recording = owner(workspace)?.recording;
        if (!recording || launch.request !== "launch") return launch;
        return { ...launch, env: withRecorder((launch.env ?? {}) as Variables, recording) };
      },
    }),
    vscode.tasks.onDidEndTaskProcess(({ execution: { task }, exitCode }) => {
      const folder = owner(typeof task.scope === "object" ? task.scope : undefined);
      if (!folder?.recording || exitCode === undefined || task.group?.id !== vscode.TaskGroup.Test.id) return;
      const ended = { task: task.name, status: exitCode };
      folder.execute("keepExit", ended).catch((error) => folder.output.warn(messageOf(error)));
    }),
  ];
}

function withRecorder(variables: Variables, recording: Recording): Variables {
  const paths = Object.entries(recording.search_paths).map(([name, first]): [string, string] => {
    const rest = name in variables ? variables[name] : process.env[name];
    return [name, rest ? first + delimiter + rest : first];
  });
  return { ...variables, ...recording.variables, ...Object.fromEntries(paths) };
}
