"""After an intended change, offer new expected values for the generated tests that fail."""

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from testcarve.languages.javascript import project as node_project
from testcarve.languages.javascript.detecting import runs_in_node
from testcarve.languages.javascript.updating import NodeUpdater
from testcarve.languages.jvm import project as jvm_project
from testcarve.languages.jvm.detecting import runs_on_jvm
from testcarve.languages.jvm.updating import JvmUpdater
from testcarve.languages.python.update.updater import Updater
from testcarve.project.files import content_of
from testcarve.project.settings import load_settings
from testcarve.project.writes import Change, apply_changes
from testcarve.store import Store
from testcarve.store.store import database_path
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.opening import open_as_recorded
from testcarve.workflows.progress import Progress, silent

P = TypeVar("P", node_project.NodeProject, jvm_project.JvmProject)

_DATA_FILE = re.compile(rb"\w+-[0-9a-f]{6}\.(?:txt|json)")


class NewValue(Struct, frozen=True):
    """Both are source code."""

    old: str
    new: str


class UpdatedTest(Struct, frozen=True):
    id: str
    values: list[NewValue]


class LeftAlone(Struct, frozen=True):
    id: str  # of a test, or the path of a file that does not parse
    reason: str


class Update(Struct, frozen=True):
    passing: int
    skipped: list[str]
    updated: list[UpdatedTest]
    left_alone: list[LeftAlone]
    sandbox: str | None
    notices: list[str]
    changes: list[Change]


def update(root: Path, progress: Progress = silent) -> Update:
    """Needs no recording, and writes nothing to the project."""
    settings = load_settings(root)
    if runs_on_jvm(root, settings):
        return _by(JvmUpdater, jvm_project.open_project(root, settings), progress)
    if runs_in_node(root, settings):
        return _by(NodeUpdater, node_project.open_project(root, settings), progress)
    project = open_as_recorded(root, settings)
    with Sandbox(root, project.files, settings.generate.sandbox) as sandbox:
        updater = Updater(project, sandbox)
        updater.update(lambda stage: progress(stage, 0, 0))
    changes, updated = [], []
    for path, new in updater.rewritten.items():
        file = updater.files[path]
        updated += [
            UpdatedTest(test, [NewValue(*pair) for pair in new.values[test]])
            for test in file.tests
            if test in new.values
        ]
        for name, after in new.files.items():
            before = file.source if name == path else content_of(root / name)
            changes += [Change(name, before, after)] if after != before else []
    notices = [*updater.notices, *_unused_data(changes, project.files)]
    return Update(
        passing=len(updater.passing),
        skipped=updater.skipped,
        updated=updated,
        left_alone=[LeftAlone(*pair) for pair in sorted(updater.left_alone.items())],
        sandbox=sandbox.kind,
        notices=[*notices, *sandbox.caveats()] if updater.files else notices,
        changes=changes,
    )


def _by(make: Callable[[P, Sandbox], NodeUpdater | JvmUpdater], project: P, progress: Progress) -> Update:
    sandbox: Sandbox = Sandbox(project.root, project.files, project.settings.generate.sandbox)
    with sandbox:
        updater: NodeUpdater | JvmUpdater = make(project, sandbox)
        updater.update(lambda stage: progress(stage, 0, 0))
    return Update(
        passing=len(updater.passing),
        skipped=updater.skipped,
        updated=[UpdatedTest(id, [NewValue(*pair) for pair in pairs]) for id, pairs in updater.values.items()],
        left_alone=[LeftAlone(*pair) for pair in sorted(updater.left_alone.items())],
        sandbox=sandbox.kind,
        notices=[*updater.notices, *sandbox.caveats()],
        changes=[Change(path, *texts) for path, texts in updater.files.items()],
    )


def apply(root: Path, proposed: Update) -> None:
    if not database_path(root).exists():  # it needs no store, and makes none
        apply_changes(root, proposed.changes)
        return
    with Store.open(root) as store, store.changing_the_project() as announce:
        apply_changes(root, proposed.changes, announce)


def _unused_data(changes: list[Change], files: list[str]) -> Iterator[str]:
    for change in (change for change in changes if change.path.endswith(".py")):
        dropped = set(_DATA_FILE.findall(change.before or b"")) - set(_DATA_FILE.findall(change.after))
        folder = posixpath.join(posixpath.dirname(change.path), "data", posixpath.basename(change.path)[:-3])
        for path in sorted({f"{folder}/{name.decode()}" for name in dropped}.intersection(files)):
            yield f"the updated {change.path} does not read {path}, which can then be deleted"
