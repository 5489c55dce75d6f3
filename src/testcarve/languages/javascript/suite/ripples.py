"""JavaScript's answers to the stage that selects tests.

Beside the usual nodes, `module:PATH` is what a file does as it loads, `edited:PATH` is any real edit of it,
`plain:PATH` is a tool's reading of it without probes, and `gave:SYMBOL` is a call whose result may now differ.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from testcarve.impact.inputs import input_changes, what_happened
from testcarve.impact.links import users
from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE
from testcarve.languages.javascript.suite.index import Index
from testcarve.languages.javascript.suite.outlines import Outline, Outlines, Unit
from testcarve.languages.outlined import changed_units
from testcarve.model.bits import Sets, bits_of, set_of
from testcarve.model.impact import ANY_CONTEXT, EVERYTHING, WITHOUT_PROBES, Change, DependencyMap, Difference, Step

SETTINGS = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[^/]*\.json|\.(babel|swc|mocha|browserslist)rc[^/]*|\.env(\.[^/]*)?"
    r"|(jest|vitest|vite|babel|postcss)[^/]*\.(config|workspace)[^/]*|vitest\.workspace\.\w+)$"
)


class NodeRipples:
    def __init__(
        self, known: DependencyMap, outlines: Outlines, index: Callable[[list[str]], Index], is_one_process: bool
    ) -> None:
        """`index` is given the files that are gone. In `one_process`, all files of tests share their modules."""
        self.may_add_tests = False
        self.known, self._outlines, self._index, self._is_one_process = known, outlines, index, is_one_process
        self._gone: list[str] = []
        self._first_steps: dict[str, list[Step]] = {}

    @cached_property
    def index(self) -> Index:
        return self._index(self._gone)

    def changes(self, differences: Sequence[Difference]) -> list[Change]:
        self._gone += (each.node[5:] for each in differences if each.node.startswith("file:") and each.after is None)
        return [change for difference in differences for change in self._of(difference)]

    def follower(self) -> Callable[[Step], Iterable[Step]]:
        return lambda step: self._first_steps[step.node] if step.node in self._first_steps else self._follow(step)

    def companions(self, tests: Collection[str]) -> dict[str, str]:
        """Where a test reads a variable that only another test sets, both run."""
        selected, found = set_of([self._places[name] for t in tests if (name := f"test:{t}") in self._places]), {}
        for symbol, writer in self.index.units.items():
            path = symbol.partition("::")[0]
            for name in writer.writes if writer.kind == "test" else ():
                readers = (each for _, each in self.index.naming(name, [path]) if name not in each.writes)
                needing = selected & self._entering(f"{path}::{each.name}" for each in readers if each.kind == "test")
                for at in bits_of(needing | self._entering([symbol]) if needing else 0):
                    found[self.known.contexts[at].removeprefix("test:")] = f"{symbol} leaves {name} for a later test"
        return found

    def _of(self, difference: Difference) -> Iterator[Change]:
        kind, _, path = difference.node.partition(":")
        yield from input_changes(difference)
        text = f"{path} {what_happened(difference)}"
        if kind != "file":
            self.may_add_tests |= kind == "condition"
            return
        index, is_moved = self.index, None in difference
        if SOURCE.search(path) and (path in index.outlines or difference.after is None):
            before, after = (self._outlines.of(path, digest) for digest in difference[1:])
            is_whole = is_moved or bool(before.error or after.error)
            edits = [(text, [Step(f"module:{path}")])] if is_whole else list(self._edits(path, before, after))
            if not edits:
                return
            if self.known.may_lack_probes(path):
                edits.append((edits[0][0], [Step(f"module:{path}", WITHOUT_PROBES)]))
            self.may_add_tests |= bool(TEST_FILE.search(path)) or any(u.kind == "test" for u in after.units)
        else:
            edits = [(text, [Step(f"module:{path}"), *_snapshot_users(path)])]
        if SETTINGS.search(path):
            self.may_add_tests = True
            edits = [(text, [Step(EVERYTHING, "it may hold the runner's settings")])]
        elif is_moved:
            edits.append((text, list(self._finders(path))))
        unfollowed = [Step(node, node.partition(":")[2]) for node in self.known.links if node.startswith("anything:")]
        edits.append((edits[0][0], [Step(f"edited:{path}", "a test of that file was skipped"), *unfollowed]))
        for what, steps in edits:
            self._first_steps[node := f"edit:{len(self._first_steps)}"] = steps
            yield Change(Step(node, what), path)

    def _edits(self, path: str, before: Outline, after: Outline) -> Iterator[tuple[str, list[Step]]]:
        for unit, verb, old in changed_units(before, after):
            if unit.kind == "module":
                yield f"{path} changed outside its functions", [Step(f"module:{path}")]
            elif unit.kind == "binding":
                yield f"{unit.name} of {path} {verb}", list(self._readers(path, unit.name, (before, after), set()))
            else:
                steps = [Step(f"call:{path}::{unit.name}")]
                if old and old.shape != unit.shape:
                    naming = self.index.naming(unit.called, self.index.loaders(path))
                    steps += (Step(f"call:{p}::{u.name}", f"{u.name} may call it") for p, u in naming if u.runs)
                yield f"{path}::{unit.name} {verb}", steps

    def _readers(self, path: str, name: str, versions: Sequence[Outline], met: set[str]) -> Iterator[Step]:
        met.add(name)
        for unit in (unit for outline in versions for unit in outline.units if name in unit.names):
            if unit.runs:
                yield Step(f"call:{path}::{unit.name}", f"{unit.name} reads {name}")
            elif unit.kind == "module":
                yield Step(f"module:{path}", f"{path} uses {name} as it loads")
            elif unit.name not in met:
                yield from self._readers(path, unit.name, versions, met)

    def _finders(self, path: str) -> Iterator[Step]:
        """What may find a file that it does not name."""
        if "__mocks__" in path.split("/"):
            yield Step(EVERYTHING, "the runner looks for mocks there")
        for other, outline in self.index.outlines.items():
            if any("globs" in unit.traits for unit in outline.units):
                yield Step(f"module:{other}", f"{other} imports files by a pattern")

    def _follow(self, step: Step) -> Iterator[Step]:
        kind, _, name = step.node.partition(":")
        if kind == "module":
            yield from self._of_module(name)
        elif step.node.startswith("context:import:"):
            path = name.removeprefix("import:")
            yield Step(f"module:{path}", f"{path} uses that as it loads")
        elif kind == "call":
            yield Step(f"gave:{name}", "", step.contexts & users(self.known.links, step.node) & self._tests)
        elif kind == "gave":
            yield from self._keeping(name, step.contexts)

    def _of_module(self, path: str) -> Iterator[Step]:
        index = self.index
        if SETTINGS.search(path):
            yield Step(EVERYTHING, "it may hold the runner's settings")
        yield from (Step(f"module:{importer}", f"{importer} imports it") for importer in index.importers(path))
        yield Step(f"context:collect:{path}")
        if self._is_one_process:
            yield from (Step(f"call:{path}::{u.name}") for u in index.outlines.get(path, Outline()).units if u.runs)
            if index.is_imported_for_effect(path):
                yield Step(EVERYTHING, "it is imported for what it does, and all tests run in one process")

    def _keeping(self, symbol: str, contexts: int) -> Iterator[Step]:
        """A later test may get the result from a cache, and so never run the function."""
        for links in (self.known.links, self.known.former):
            callers = links.get(f"call:{symbol}", {}).items()
            yield from (Step(f"gave:{caller}", "", contexts & bits) for caller, bits in callers if caller)
        path, unit = symbol.partition("::")[0], self.index.units.get(symbol)
        if unit is None or not (unit.writes or "cached" in unit.traits):
            return
        near = self._neighbours(contexts)
        if "cached" in unit.traits:
            yield Step(f"module:{path}", f"{unit.name} is behind a cache", ANY_CONTEXT, near)
        for name in unit.writes:
            readers: Iterable[Unit] = (each for _, each in self.index.naming(name, [path]) if each.runs)
            yield from (
                Step(f"call:{path}::{u.name}", f"{unit.name} may keep that in {name}", near, near) for u in readers
            )

    def _neighbours(self, contexts: int) -> int:
        """The tests that share their modules with these."""
        return self._tests if self._is_one_process else sum(bits for bits in self._by_file.values() if bits & contexts)

    def _entering(self, symbols: Iterable[str]) -> int:
        found = 0
        for symbol in symbols:
            found |= users(self.known.links, f"call:{symbol}")
        return found & self._tests

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.known.contexts) if name.startswith("test:")}

    @cached_property
    def _tests(self) -> int:
        return set_of(self._places.values())

    @cached_property
    def _by_file(self) -> Sets:
        found = Sets()
        for name, at in self._places.items():
            found.add(name.partition("::")[0], 1 << at)
        return found


def _snapshot_users(path: str) -> list[Step]:
    folder, name = posixpath.split(path)
    above = posixpath.dirname(folder) if posixpath.basename(folder) == "__snapshots__" else folder
    tests, _, suffix = posixpath.join(above, name).rpartition(".")
    return [Step(f"context:collect:{tests}", "it has their snapshots")] if suffix in ("snap", "snapshot") else []
