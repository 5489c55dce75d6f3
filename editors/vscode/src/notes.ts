// A model's suggestions, each as a note at its line, with a hover and Accept and Reject.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import { attempt, withoutIcons } from "./messages";
import type { Note } from "./protocol";

const LONGEST_TITLE = 90;

interface Placed {
  folder: Folder;
  note: Note;
  uri: string;
  line: number;
  onDecided: (isAccepted: boolean) => void;
}

export class Notes implements vscode.CodeLensProvider, vscode.HoverProvider {
  private placed: Placed[] = [];
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changes.event;

  register(): vscode.Disposable[] {
    const decide = (isAccepted: boolean) => (folder: Folder, number: number) =>
      attempt(() => this.decide(folder, number, isAccepted));
    return [
      vscode.languages.registerCodeLensProvider({ scheme: "file" }, this),
      vscode.languages.registerHoverProvider({ scheme: "file" }, this),
      vscode.commands.registerCommand("testcarve.acceptNote", decide(true)),
      vscode.commands.registerCommand("testcarve.rejectNote", decide(false)),
      vscode.workspace.onDidChangeTextDocument((change) => this.follow(change)),
    ];
  }

  add(folder: Folder, note: Note, onDecided: Placed["onDecided"]): void {
    this.placed.push({ folder, note, uri: folder.file(note.path).toString(), line: note.line - 1, onDecided });
    this.changes.fire();
  }

  /** Those of a server that has ended can no longer be accepted. */
  forget(folder: Folder): void {
    this.placed = this.placed.filter((each) => each.folder !== folder);
    this.changes.fire();
  }

  async decide(folder: Folder, number: number, isAccepted: boolean): Promise<void> {
    await folder.execute(isAccepted ? "acceptNote" : "rejectNote", { note: number });
    const decided = this.placed.find((each) => each.folder === folder && each.note.note === number);
    this.placed = this.placed.filter((each) => each !== decided);
    decided?.onDecided(isAccepted);
    this.changes.fire();
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    return this.within(document).flatMap(({ folder, note, line }) => {
      const range = new vscode.Range(line, 0, line, 0);
      const title = note.title.length > LONGEST_TITLE ? `${note.title.slice(0, LONGEST_TITLE)}…` : note.title;
      const icon = note.warnings.some((each) => each.includes("assertion")) ? "warning" : "lightbulb";
      const given = [folder, note.note];
      return [
        { title: `$(${icon}) ${withoutIcons(title)}`, command: "", tooltip: "Hover over the line to see it" },
        { title: "Accept", command: "testcarve.acceptNote", arguments: given },
        { title: "Reject", command: "testcarve.rejectNote", arguments: given },
      ].map((command) => new vscode.CodeLens(range, command));
    });
  }

  provideHover(document: vscode.TextDocument, position: vscode.Position): vscode.Hover | undefined {
    const texts = this.within(document)
      .filter(({ line }) => line === position.line)
      .map(({ note }) => {
        const text = new vscode.MarkdownString();
        const warnings = note.warnings.map((each) => `Warning: ${each}`);
        text.appendText([note.title, note.why, note.evidence, ...warnings].filter(Boolean).join("\n"));
        const fence = "`".repeat(Math.max(3, ...(note.diff.match(/`+/g) ?? []).map((run) => run.length + 1)));
        return note.diff ? text.appendMarkdown(`\n\n${fence}diff\n${note.diff}${fence}`) : text;
      });
    return texts.length ? new vscode.Hover(texts) : undefined;
  }

  private within(document: vscode.TextDocument): Placed[] {
    return this.placed.filter(({ uri }) => uri === document.uri.toString());
  }

  private follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    for (const each of this.within(document)) {
      for (const { range, text } of contentChanges.filter(({ range }) =>
        range.end.isBeforeOrEqual(new vscode.Position(each.line, 0)),
      )) {
        each.line += text.split("\n").length - 1 - (range.end.line - range.start.line);
      }
    }
  }
}
