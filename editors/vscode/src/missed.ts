// Highlights the lines that no test runs.
import * as vscode from "vscode";
import type { Folders } from "./folders";

const QUIET_MILLISECONDS = 200;

export function showMissedLines(folders: Folders): vscode.Disposable[] {
  const [missed, partial] = [decoration("missedLine"), decoration("partialLine")];
  const draw = async (editor: vscode.TextEditor) => {
    const { uri, version } = editor.document;
    const folder = folders.of(uri);
    const isWanted = folder?.isServed && folder.settings.get<boolean>("missedLines");
    const lines = isWanted ? await folder.execute("missedLines", { uri: uri.toString() }).catch(() => null) : null;
    if (editor.document.version !== version) return;
    editor.setDecorations(missed, marks(lines?.missed, "No test runs this line."));
    editor.setDecorations(partial, marks(lines?.partial, "No test takes one of this line's branches."));
  };
  let timer: NodeJS.Timeout | undefined;
  const drawSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(() => vscode.window.visibleTextEditors.forEach((each) => void draw(each)), QUIET_MILLISECONDS);
  };
  return [
    missed,
    partial,
    folders.on("changed", drawSoon),
    vscode.window.onDidChangeVisibleTextEditors(drawSoon),
    vscode.workspace.onDidChangeTextDocument(({ document }) => folders.of(document.uri) && drawSoon()),
  ];
}

function decoration(name: string): vscode.TextEditorDecorationType {
  const color = new vscode.ThemeColor(`testcarve.${name}`);
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: color,
    overviewRulerColor: color,
  });
}

function marks(lines: number[] = [], hoverMessage: string): vscode.DecorationOptions[] {
  return lines.map((line) => ({ range: new vscode.Range(line, 0, line, Number.MAX_SAFE_INTEGER), hoverMessage }));
}
