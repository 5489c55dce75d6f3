"""Runs tests with the project's own runner, on a copy that has some files changed."""

import random
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from testcarve.languages.javascript.detecting import is_for_tests
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import ask
from testcarve.languages.javascript.suite.lanes import Lanes, ending_of
from testcarve.model.impact import Measures
from testcarve.model.outcomes import Fault
from testcarve.model.trials import Ending

_MOST_FAULTS = 12  # each is a start of the runner
_SLOWER, _LEAST_SECONDS = 5, 0.5
_REPEATS = 3
_LINE = -1


class _Faults(Struct):
    faults: list[Fault] = []


class _Broken(Struct):
    source: str = ""
    error: str = ""


def line_spot(path: str, line: int) -> str:
    return f"{path}@{_LINE}>{line}"


def is_branch(spot: str) -> bool:
    return f"@{_LINE}>" not in spot


class NodeTrials:
    """A test is `path::group::title`, or a path for all of a file. What it reaches are arcs: `path@from>to`."""

    def __init__(self, project: NodeProject, files: Mapping[str, bytes]) -> None:
        self._project, self._files, self._lanes = project, files, Lanes(project)
        self.run, self._of_file = cache(self._run), cache(self._faults_of)

    @property
    def caveats(self) -> list[str]:
        return self._lanes.caveats

    def close(self) -> None:
        self._lanes.close()

    def rows(self, test: str) -> list[str]:
        return [each.test for each in self.run(test) if each.status not in ("missing", "unloaded")]

    def run_rows(self, rows: Sequence[str]) -> list[Ending]:
        return self.run_all(rows, {}) if rows else []

    def run_all(
        self, tests: Sequence[str], more: Mapping[str, bytes], measures: Measures | None = None
    ) -> list[Ending]:
        """With `more` files changed."""
        limits = dict.fromkeys(tests, self._project.settings.generate.timeout)
        journals = self._lanes.launch(limits, {**self._files, **more}, measures or Measures())
        ids = [
            id for test in tests for id in [each for each in journals.chosen if each.startswith(f"{test}::")] or [test]
        ]
        endings = []
        for id in ids:
            arcs = (each.arcs.get(f"test:{id}", {}) for each in journals.leaders.values())
            spots = {
                f"{p}@{a}>{b}" for own in arcs for p, found in own.items() if not is_for_tests(p) for a, b in found
            }
            endings.append(replace(ending_of(id, journals, True), reached=frozenset(spots)))
        return endings

    def faults(self, reached: Collection[str]) -> list[Fault]:
        """A steady sample of those on the lines that were reached."""
        paths = sorted({spot.rpartition("@")[0] for spot in reached})
        met = [each for path in paths for each in self._of_file(path) if line_spot(path, each.line) in reached]
        return sorted(met, key=lambda fault: random.Random(f"{fault.path} {fault.index}").random())[:_MOST_FAULTS]

    def with_fault(self, fault: Fault) -> dict[str, bytes]:
        """Empty if the file would not parse, which proves nothing."""
        (broken,) = ask("break", [(fault.path, self._content(fault.path))], _Broken, str(fault.index))
        return {} if broken.error else {fault.path: broken.source.encode()}

    def under(self, fault: Fault, endings: Sequence[Ending]) -> str:
        """How the first of these passing tests to notice it ends; empty if none does."""
        statuses = self.each_under(fault, endings).values()
        return next((status for status in statuses if status in ("failed", "crashed", "unloaded", "hung")), "")

    def each_under(self, fault: Fault, endings: Sequence[Ending], more: Mapping[str, bytes] = {}) -> dict[str, str]:
        if not (broken := self.with_fault(fault)):
            return {}
        limits = {each.test: _LEAST_SECONDS + _SLOWER * each.seconds for each in endings}
        journals = self._lanes.launch(limits, {**self._files, **more, **broken}, Measures())
        return {test: ending_of(test, journals, True).status for test in limits}

    def cost(self, test: str, of_memory: bool) -> float:
        """The median of its seconds, or its peak in bytes."""
        if of_memory:
            return max(each.peak_bytes for each in self.run_all([test], {}, Measures(memory=True)))
        return median(sum(each.seconds for each in self.run_all([test], {})) for _ in range(_REPEATS))

    def _run(self, test: str) -> list[Ending]:
        return self.run_all([test], {}, Measures(coverage=True))

    def _faults_of(self, path: str) -> list[Fault]:
        return ask("faults", [(path, self._content(path))], _Faults)[0].faults

    def _content(self, path: str) -> bytes:
        return self._files.get(path) or (self._project.root / path).read_bytes()
