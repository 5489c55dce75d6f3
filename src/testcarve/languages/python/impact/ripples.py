"""Python's answers to the stage that selects tests."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from testcarve.impact.inputs import input_changes, what_happened
from testcarve.impact.links import users
from testcarve.languages.python.impact.conventions import RUNNER_SETTINGS
from testcarve.languages.python.impact.data import DataFiles
from testcarve.languages.python.impact.editing import doc_edits, edits, reordered_imports
from testcarve.languages.python.impact.following import Rules
from testcarve.languages.python.impact.index import Index, text_mark
from testcarve.languages.python.impact.libraries import Libraries
from testcarve.languages.python.impact.modules import Modules
from testcarve.languages.python.impact.outlining import Outlines
from testcarve.languages.python.impact.sources import SourceChanges
from testcarve.languages.python.impact.units import Outline, Unit
from testcarve.languages.python.impact.usage import Usage
from testcarve.model.bits import bits_of, set_of
from testcarve.model.impact import EVERYTHING, Change, DependencyMap, Difference, Stamp, Step


class PythonRipples:
    def __init__(self, root: Path, files: Mapping[str, Stamp], known: DependencyMap, outlines: Outlines) -> None:
        self.may_add_tests = False
        self._root, self._files, self._outlines = root, files, outlines
        self._usage = Usage(known)
        self._libraries = Libraries(root, self._usage)
        self._gone: list[str] = []
        self._first_steps: dict[str, list[Step]] = {}

    @cached_property
    def rules(self) -> Rules:
        outlines = dict.fromkeys(self._gone, Outline()) | self._outlines.of_files(self._files)
        modules = Modules(outlines, self._usage.facts("path"), self._libraries.names)
        return Rules(Index(outlines, modules), self._usage, self._libraries, DataFiles(self._root, self._usage))

    @cached_property
    def _sources(self) -> SourceChanges:
        return SourceChanges(self.rules)

    def changes(self, differences: Sequence[Difference]) -> list[Change]:
        gone = [each.node[5:] for each in differences if each.node.startswith("file:") and each.after is None]
        self._gone += (path for path in gone if self._is_source(path))
        self._outlines.make(self._files)
        return [change for difference in differences for change in self._of(difference)]

    def follower(self) -> Callable[[Step], Iterable[Step]]:
        return lambda step: self._first_steps[step.node] if step.node in self._first_steps else self.rules.follow(step)

    def companions(self, tests: Collection[str]) -> dict[str, str]:
        usage, index = self._usage, self.rules.index
        selected = set_of([usage.places[name] for test in tests if (name := f"test:{test}") in usage.places])
        found: dict[str, str] = {}
        for maker in (name[5:] for name in usage.names("context") if name.startswith("test:")):
            for at in bits_of(users(usage.known.links, f"context:test:{maker}") & selected):
                reader = usage.known.contexts[at][5:]
                found |= dict.fromkeys((maker, reader), f"{maker} leaves something behind for {reader}")
        for writer in (each for each in index.units.values() if each.unit.writes and usage.tests_in(each.id)):
            for step in (*self.rules.effects.in_modules(writer), *self.rules.effects.in_classes(writer)):
                readers = (later.node[5:] for later in self.rules.follow(step) if later.node.startswith("call:"))
                needing = [reader for reader in readers if reader != writer.id and usage.tests_in(reader) & selected]
                for test in (writer.id, *needing) if needing else ():
                    for at in bits_of(usage.tests_in(test) & (-1 if test == writer.id else selected)):
                        found[usage.known.contexts[at][5:]] = f"{writer.label} leaves something behind for {needing[0]}"
        return found

    def _is_source(self, path: str) -> bool:
        return path.endswith(".py") and (path in self._files or self._usage.is_loaded(path))

    def _of(self, difference: Difference) -> Iterator[Change]:
        kind, _, path = difference.node.partition(":")
        yield from input_changes(difference)
        if kind == "searched":
            found = list(self._libraries.of_folder(difference))
            self.may_add_tests |= bool(found)
            yield from found
        elif kind == "variable":
            self.may_add_tests = True
            yield from self._to_the_unfollowed(f"the variable {path} changed", "")
        elif kind == "file" and self._is_source(path):
            yield from self._of_source(path, difference)
        elif kind == "file":
            yield from self._of_data(path, difference)
        else:
            self.may_add_tests |= kind != "variables"

    def _of_source(self, path: str, difference: Difference) -> Iterator[Change]:
        before, after = (self._outlines.of_digest(each) if each else Outline() for each in difference[1:])
        docs = [new for _, new in doc_edits(before, after)]
        is_real = None in difference or bool(before.error or after.error) or any(edits(before, after))
        is_real = is_real or any(self._is_own_import(path, unit) for unit in reordered_imports(before, after))
        self.may_add_tests |= is_real or any(doc.has_examples for doc in docs)
        if is_real:
            yield from self._to_the_unfollowed(f"{path} {what_happened(difference)}", path)
        if is_real or docs:
            for text, steps in self._sources.of_file(path, before, after, what_happened(difference)):
                yield self._change(text, steps, path)

    def _is_own_import(self, path: str, unit: Unit) -> bool:
        return any(self.rules.index.names.loaded_by(path, each) for each in unit.imports)

    def _of_data(self, path: str, difference: Difference) -> Iterator[Change]:
        name, text = posixpath.basename(path), f"{path} {what_happened(difference)}"
        libraries = list(self._libraries.of_file(difference))
        is_seen = difference.node in self._usage.known.links
        self.may_add_tests |= is_seen or bool(libraries)
        yield from libraries
        yield from self._to_the_unfollowed(text, path)
        folder = posixpath.dirname(path)
        if (
            name in RUNNER_SETTINGS
            and difference.before is None
            and (not folder or folder in self._usage.facts("path"))
        ):
            yield Change(Step(EVERYTHING, f"{text}, and may hold the runner's settings"), path)
        if not (is_seen or libraries or f"settings:{path}" in self._usage.known.links):
            readers = self.rules.index.readers(f"text:{text_mark(name)}")
            steps = [
                self.rules.reading(reader, "a file of that name, perhaps through native code") for reader in readers
            ]
            yield self._change(text, steps, path)

    def _to_the_unfollowed(self, text: str, path: str) -> Iterator[Change]:
        for why in self._usage.names("anything"):
            yield self._change(text, [Step(f"anything:{why}", why)], path)

    def _change(self, text: str, steps: list[Step], path: str) -> Change:
        self._first_steps[node := f"edit:{len(self._first_steps)}"] = steps
        return Change(Step(node, text), path)
