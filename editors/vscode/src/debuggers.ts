// Tells the server where a debugger has stopped, and lets it read that frame.
import * as vscode from "vscode";
import type { Folders } from "./folders";
import { messageOf } from "./messages";
import type { DebuggerRequest } from "./protocol";

/** None of these evaluates anything, or moves the program on. */
const READING = ["stackTrace", "scopes", "variables", "exceptionInfo"];

const sessions = new Map<string, vscode.DebugSession>();

interface AdapterMessage {
  event?: string;
  body?: { threadId?: number; reason?: string };
}

interface AdapterAnswer {
  stackFrames?: { source?: { path?: string } }[];
}

export function followDebuggers(folders: Folders): vscode.Disposable[] {
  const createDebugAdapterTracker = (session: vscode.DebugSession) => {
    sessions.set(session.id, session);
    return { onDidSendMessage: (message: AdapterMessage) => message.event === "stopped" && keep(session, message) };
  };
  // The frame may be in any of them, and each server keeps only what is its own.
  const keep = (session: vscode.DebugSession, { body }: AdapterMessage) => {
    const { name, configuration } = launchOf(session);
    const environment: unknown = configuration.env ?? {};
    const stop = { session: session.id, name, thread: body?.threadId ?? 0, reason: body?.reason ?? "", environment };
    for (const folder of folders.served.filter((each) => each.recording)) {
      folder.execute("keepStop", stop).catch((error) => folder.output.warn(messageOf(error)));
    }
  };
  return [
    vscode.debug.registerDebugAdapterTrackerFactory("*", { createDebugAdapterTracker }),
    vscode.debug.onDidTerminateDebugSession((session) => sessions.delete(session.id)),
  ];
}

export async function answerFromDebugger(request: DebuggerRequest): Promise<unknown> {
  const session = sessions.get(request.session);
  if (!session || !READING.includes(request.command)) throw new Error(`cannot ask for ${request.command}`);
  const answer = (await session.customRequest(request.command, request.arguments)) as AdapterAnswer | undefined;
  for (const { source } of answer?.stackFrames ?? []) {
    // In a remote window, the answer has been through the user's machine and names our files as that sees them.
    if (source?.path?.startsWith("vscode-remote:")) source.path = vscode.Uri.parse(source.path).fsPath;
  }
  return answer;
}

function launchOf(session: vscode.DebugSession): vscode.DebugSession {
  return session.parentSession ? launchOf(session.parentSession) : session;
}
