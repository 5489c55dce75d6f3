// Draws the trees that the servers describe.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import type { Folders } from "./folders";
import { messageOf } from "./messages";
import type { Node } from "./protocol";

const ICONS: Record<string, [icon: string, color?: string]> = {
  argument: ["symbol-parameter"],
  command: ["terminal"],
  debugger: ["debug-alt"],
  exception: ["error", "testing.iconFailed"],
  failed: ["testing-failed-icon", "testing.iconFailed"],
  failing: ["testing-failed-icon", "testing.iconFailed"],
  file: ["file"],
  folder: ["root-folder"],
  frame: ["debug-stackframe"],
  function: ["symbol-function"],
  hungry: ["database"],
  "infrastructure-error": ["testing-error-icon", "testing.iconErrored"],
  job: ["gear"],
  local: ["symbol-variable"],
  note: ["info"],
  notice: ["warning"],
  request: ["globe"],
  slow: ["watch"],
  stop: ["debug-breakpoint", "debugIcon.breakpointForeground"],
  task: ["tools"],
  test: ["beaker"],
  "timed-out": ["clock", "testing.iconErrored"],
};
const OPEN_AT_FIRST = ["folder", "failing", "slow", "hungry", "file"];

/** What a command gets from a tree. Its id keeps it open or closed across a refresh. */
export class Branch {
  constructor(
    readonly folder: Folder,
    readonly node: Node,
    readonly id: string,
  ) {}
}

export function showTree(folders: Folders, name: "flows" | "health"): vscode.Disposable[] {
  const changes = new vscode.EventEmitter<void>();
  const top = (folder: Folder): Promise<Node[]> =>
    folder.execute(name, {}).catch((error) => [{ label: messageOf(error), kind: "notice" }]);
  const provider: vscode.TreeDataProvider<Branch> = {
    onDidChangeTreeData: changes.event,
    getTreeItem: itemOf,
    async getChildren(parent) {
      if (parent) return branches(parent.folder, parent.node.children ?? [], parent.id);
      const each = folders.served.map(async (folder) => {
        const children = await top(folder);
        const isHeaded = folders.all.length > 1 && children.length;
        const nodes = isHeaded ? [{ label: folder.workspace.name, kind: "folder", children }] : children;
        return branches(folder, nodes, folder.workspace.uri.toString());
      });
      return (await Promise.all(each)).flat();
    },
  };
  return [
    vscode.window.createTreeView(`testcarve.${name}`, { treeDataProvider: provider }),
    folders.on("changed", () => changes.fire()),
    folders.onRemoved(() => changes.fire()),
  ];
}

function branches(folder: Folder, nodes: Node[], parent: string): Branch[] {
  const seen = new Map<string, number>();
  return nodes.map((node) => {
    const name = JSON.stringify([node.label, node.subject?.flows]);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return new Branch(folder, node, `${parent}/${name}${seen.get(name)}`);
  });
}

function itemOf({ folder, node, id }: Branch): vscode.TreeItem {
  const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
  const [icon, color] = ICONS[node.kind] ?? ["circle-outline"];
  const start = new vscode.Position(Math.max((node.line ?? 1) - 1, 0), 0);
  const selection = new vscode.Range(start, start);
  return {
    id,
    label: node.label,
    description: node.detail,
    tooltip: node.tooltip,
    iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
    collapsibleState: !node.children?.length ? None : OPEN_AT_FIRST.includes(node.kind) ? Expanded : Collapsed,
    contextValue: [node.subject && "subject", node.tests?.length && "tests"].filter(Boolean).join(" "),
    command: node.path
      ? { title: "Open", command: "vscode.open", arguments: [folder.file(node.path), { selection }] }
      : undefined,
  };
}
