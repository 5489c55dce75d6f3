"""Verified tests on their way into the project: they can be narrowed down, run, written, and taken back."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import Struct

from testcarve.languages.javascript.bench import NodeBench
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.javascript.rehearsal import NodeRehearsal
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.jvm.bench import JvmBench
from testcarve.languages.jvm.rehearsal import JvmRehearsal
from testcarve.languages.python.bench import PythonBench
from testcarve.languages.python.impact.outlining import Outlines
from testcarve.languages.python.markers import carved_tests
from testcarve.languages.python.protect.arriving import Catcher, proofs_of
from testcarve.languages.python.protect.code import id_of
from testcarve.languages.python.rehearsal import Rehearsal
from testcarve.model.errors import UsageError
from testcarve.model.outcomes import Fault, Layout, Verified
from testcarve.model.protection import Proofs
from testcarve.project.files import content_of
from testcarve.project.writes import Change, apply_changes, undo_changes
from testcarve.store import Store
from testcarve.store.proofs import ProofStore
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.progress import Progress, silent

_LAST_DESTINATION = "last_destination"
_MOST_UNDONE = 10


@dataclass(frozen=True)
class Offer:
    """It can be pickled. Nothing of it is in the project yet."""

    rehearsal: Rehearsal | NodeRehearsal | JvmRehearsal
    layout: Layout
    before: Mapping[str, bytes | None]  # the files that it would write, as they stood
    earlier: list[Catcher]  # tests of the project that caught a fault
    destination: str | None
    is_remembered: bool  # the next run takes its destination
    sources: dict[str, bytes | None] = field(default_factory=dict)  # as the faults were tried on them
    proofs: Proofs = field(default_factory=Proofs)  # they hold once the changes are made

    @property
    def changes(self) -> list[Change]:
        files = self.layout.files.items()
        return [Change(path, self.before.get(path), data) for path, data in files if data != self.before.get(path)]

    def code(self) -> dict[str, str]:
        """The source of each test, by its id."""
        if not isinstance(rehearsal := self.rehearsal, Rehearsal):
            places = ((id, id.partition("::")[0], test.verified.key) for test, id in self.layout.tests.items())
            return {id: rehearsal.code_of(path, self.layout.files[path], key) for id, path, key in places}
        found = {}
        for path in {test.partition("::")[0] for test in self.layout.tests.values()}:
            lines = self.layout.files[path].splitlines()
            for test in carved_tests(self.layout.files[path], path):
                text = b"\n".join(lines[test.first_line - 1 : test.last_line])
                found[f"{path}::{test.name}"] = text.decode(errors="replace")
        return found


class _Written(Struct, frozen=True):
    changes: list[Change]
    folders: list[str]  # that were made for them


def make_offer(
    bench: PythonBench | NodeBench | JvmBench,
    sandbox: Sandbox,
    layout: Layout,
    caught: Mapping[Fault, Verified] = {},
    destination: str | None = None,
    is_remembered: bool = False,
) -> Offer:
    rehearsal = bench.rehearsal()
    before = {path: content_of(rehearsal.project.root / path) for path in layout.files} | rehearsal.placer.before
    earlier = [Catcher(f"{t.path}::{t.name}", t.replay.reached, [fault]) for fault, t in caught.items() if t.path]
    return _with_proofs(Offer(rehearsal, layout, before, earlier, destination, is_remembered), sandbox.project)


def narrowed(offer: Offer, ids: Collection[str]) -> Offer:
    """Only these tests, with only the imports, helpers and data that they need."""
    tests = [test for test, id in offer.layout.tests.items() if id in ids]
    if len(tests) == len(offer.layout.tests):
        return offer
    return relaid(offer, offer.rehearsal.placer.lay_out(tests))


def relaid(offer: Offer, layout: Layout) -> Offer:
    """With another text of its tests, which catches the same faults."""
    return _with_proofs(replace(offer, layout=layout), None)


def try_out(root: Path, offer: Offer, progress: Progress = silent) -> dict[str, str | None]:
    """Runs the tests in the sandbox, on the code as it is now. Says why each fails, if it does."""
    progress("running the tests in the sandbox", 0, 0)
    return offer.rehearsal.run(offer.layout)


def is_outdated(root: Path, offer: Offer) -> bool:
    """Whether a file that its tests run has changed since they were verified."""
    return any(
        content_of(root / path) != content
        for path, content in offer.sources.items()
        if path.endswith(".py") or SOURCE.search(path) or jvm.SOURCE.search(path)
    )


def accept(root: Path, offer: Offer) -> list[str]:
    """Writes all of it or nothing. Returns the tests, as their runner names them."""
    write(root, offer.changes)
    with Store.open(root) as store:
        if offer.is_remembered:
            store.remember(_LAST_DESTINATION, offer.destination)
        kept = ProofStore(store)
        kept.add(offer.proofs)
        kept.tidy()
    tests = offer.layout.tests.values()
    return list(dict.fromkeys(map(id_of, tests) if isinstance(offer.rehearsal, Rehearsal) else tests))


def write(root: Path, changes: Sequence[Change]) -> None:
    """So that `undo` can take them back."""
    above = {parent.as_posix() for change in changes for parent in Path(posixpath.normpath(change.path)).parents}
    folders = [folder for folder in above if not (root / folder).exists()]
    with Store.open(root) as store, store.changing_the_project() as announce:
        written = store.shelf("written", list[_Written])
        written.put({"": [*(written.get() or ()), _Written(list(changes), folders)][-_MOST_UNDONE:]})
        apply_changes(root, changes, announce)


def last_written(root: Path) -> list[str]:
    """The files that `undo` would change."""
    with Store.open(root) as store:
        history = store.shelf("written", list[_Written]).get() or []
    return [change.path for written in history[-1:] for change in written.changes]


def undo(root: Path) -> list[str]:
    """Takes back the last offer that was accepted. Returns its files."""
    with Store.open(root) as store, store.changing_the_project() as announce:
        written = store.shelf("written", list[_Written])
        if not (history := written.get()):
            raise UsageError("there is nothing to undo: no generated tests have been written here")
        undo_changes(root, history[-1].changes, history[-1].folders, announce)
        written.put({"": history[:-1]})
    return [change.path for change in history[-1].changes]


def last_destination(root: Path) -> str | None:
    with Store.open(root) as store:
        last: str | None = store.recall(_LAST_DESTINATION)
    return last if last and (root / last).is_file() else None


def _with_proofs(offer: Offer, scratch: Path | None) -> Offer:
    """Without the `scratch` copy, it goes by the sources that were read from that."""
    tests = offer.layout.tests.items()
    if not any(test.faults for test, _ in tests):
        return replace(offer, proofs=Proofs())

    def read(path: str) -> bytes | None:
        if scratch is not None:
            offer.sources[path] = content_of(scratch / path)
        return offer.sources.get(path, offer.before.get(path))

    if not isinstance(offer.rehearsal, Rehearsal):
        own = ((id.partition("::")[0], test.verified, test.faults) for test, id in tests)
        return replace(offer, proofs=offer.rehearsal.proofs_of(own, lambda p: offer.layout.files.get(p) or read(p)))
    project = offer.rehearsal.project
    catchers = [*(Catcher(name, test.verified.replay.reached, test.faults) for test, name in tests), *offer.earlier]
    with Store.open(project.root) as store:
        outlines = Outlines(project.root, store, lambda: project.interpreter.path)
        return replace(offer, proofs=proofs_of(catchers, offer.layout.files, read, outlines))
