// One folder's tests as the items of the Testing view.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import { withoutIcons } from "./messages";
import type { ListedTest } from "./protocol";

export class Suite {
  readonly controller: vscode.TestController;
  private readonly items = new Map<string, vscode.TestItem>();

  constructor(
    private readonly folder: Folder,
    id: string,
    label: string,
  ) {
    this.controller = vscode.tests.createTestController(id, label);
  }

  show(tests: ListedTest[]): void {
    const listed = new Set(tests.map(({ id }) => id));
    const wanted = new Set(tests.flatMap(({ id }) => lineage(id)));
    for (const [id, item] of this.items) {
      if (wanted.has(id)) continue;
      (item.parent?.children ?? this.controller.items).delete(id);
      this.items.delete(id);
    }
    for (const item of this.items.values()) {
      if (!listed.has(item.id) && item.tags.length) [item.tags, item.description] = [[], ""]; // it has rows now
    }
    for (const { id, line, standing } of tests) {
      const item = this.item(id);
      // Of the seven outcomes the view has icons for four. The words and the tag tell them all apart.
      if (item.tags[0]?.id !== standing) {
        item.tags = [new vscode.TestTag(standing)];
        item.description = standing === "due" ? "to run" : standing.replace("-", " ");
        if (standing === "due") this.controller.invalidateTestResults(item);
      }
      const placed = id.includes("[") && item.parent ? item.parent : item; // a parametrized test has one mark
      if (line && placed.range?.start.line !== line - 1) placed.range = new vscode.Range(line - 1, 0, line - 1, 0);
    }
  }

  item(id: string): vscode.TestItem {
    const known = this.items.get(id);
    if (known) return known;
    const ids = lineage(id);
    const parent = ids.at(-2);
    const label = withoutIcons(id.slice(parent?.length).replace(/^::/, ""));
    const item = this.controller.createTestItem(id, label, this.folder.file(ids[0] ?? id));
    (parent ? this.item(parent).children : this.controller.items).add(item);
    this.items.set(id, item);
    return item;
  }
}

/** The ids of its file, its classes, its function and itself. */
function lineage(id: string): string[] {
  const [path = id] = id.split("::", 1);
  const names = id.slice(path.length).replace(/\[.*/s, "").split("::").slice(1);
  return [...new Set([path, ...names.map((_, at) => [path, ...names.slice(0, at + 1)].join("::")), id])];
}
