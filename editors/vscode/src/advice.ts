// The commands that ask a model. The reply streams into a panel, and comes back as notes.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { conversations } from "./conversations";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { attempt, pick } from "./messages";
import { chooseModel, chosenModel } from "./models";
import { Notes } from "./notes";
import type { Asked } from "./protocol";
import { openPanel } from "./webviews";

const TASKS = ["write", "cover", "fix", "speed", "memory", "polish", "insights"];

export function registerAdvice(context: vscode.ExtensionContext, folders: Folders): vscode.Disposable[] {
  const notes = new Notes();

  const ask = async (task: string, show_prompt: boolean, item?: vscode.TestItem) => {
    const editor = vscode.window.activeTextEditor;
    const isOfTest = item?.uri !== undefined; // from a menu of the editor, it is that file's address
    const uri = isOfTest ? item.uri : editor?.document.uri;
    const folder = folders.of(uri);
    if (!folder || !uri) throw new Error("open a file of the workspace first.");
    await vscode.workspace.saveAll(false);
    const place = isOfTest ? { line: (item.range ?? item.parent?.range)?.start.line } : placeIn(editor?.selection);
    converse(folder, { task, uri: uri.toString(), show_prompt, ...place, ...(await chosenModel(context)) });
  };

  const converse = (folder: Folder, asked: Asked) => {
    const conversation = randomUUID();
    openPanel(context.extensionUri, `Model: ${asked.task}`, "advice.js", ({ post, watcher }) => ({
      async ai() {
        const own = watcher();
        conversations.set(conversation, { hear: (text) => post({ text }), token: own.token });
        try {
          const advice = await folder.execute("ai", { ...asked, conversation }, own);
          for (const note of advice.notes ?? []) {
            notes.add(folder, note, (isAccepted) => post({ decided: note.note, isAccepted }));
          }
          return advice;
        } finally {
          conversations.delete(conversation);
        }
      },
      acceptNote: ({ note }: { note: number }) => notes.decide(folder, note, true),
      rejectNote: ({ note }: { note: number }) => notes.decide(folder, note, false),
    }));
  };

  const command = (name: string, run: (item?: vscode.TestItem) => unknown) =>
    vscode.commands.registerCommand(`testcarve.ai.${name}`, (item?: vscode.TestItem) => attempt(() => run(item)));
  const tasks = TASKS.map((label) => ({ label }));
  return [
    ...notes.register(),
    ...TASKS.map((task) => command(task, (item) => ask(task, false, item))),
    command("showPrompt", async () => ask((await pick(tasks, "The prompt of which task?")).label, true)),
    command("choose", async () => chooseModel(context, await folders.choose())),
    folders.on("reply", (_, { conversation, text }) => conversations.get(conversation)?.hear(text)),
    folders.on("status", (folder) => !folder.isServed && notes.forget(folder)),
  ];
}

function placeIn(selection?: vscode.Selection): Pick<Asked, "line" | "lines"> {
  if (!selection || selection.isEmpty) return { line: selection?.active.line };
  const { start, end } = selection;
  return { lines: [start.line, end.character || end.line === start.line ? end.line : end.line - 1] };
}
