"""Runs tests with the project's own runner, on a copy that has some files changed."""

import random
from collections.abc import Collection, Mapping, Sequence
from statistics import median

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.code import unit_of
from testcarve.languages.python.protect.rig import PythonRig, Setup
from testcarve.languages.python.stack import is_test_file
from testcarve.languages.rewriting import failure_of, key_of
from testcarve.model.advice import Tried
from testcarve.model.outcomes import Fault
from testcarve.model.trace import Source
from testcarve.model.trials import Break, Ending

_MOST_FAULTS, _MOST_AT_IMPORT = 60, 6
_SLOWER, _LEAST_SECONDS = 5, 0.5
_REPEATS = 5


class Trials:
    """A test is `path::Class.name`, and stands for all its rows."""

    def __init__(
        self, project: PythonProject, sources: Sequence[Source], files: Mapping[str, bytes], collected: Collection[str]
    ) -> None:
        """Branches are measured, and faults seeded, in the `sources`."""
        tests = [path for path in {*project.files, *files} if path in collected or is_test_file(path)]
        self.rig = PythonRig(
            project, Setup(sorted(collected), tests, sources=sources, overlay=files, is_by_a_model=True)
        )
        self._seconds = project.settings.generate.timeout
        self._faults: dict[str, list[Fault]] = {}

    @property
    def caveats(self) -> list[str]:
        return self.rig.caveats

    def close(self) -> None:
        self.rig.close()

    def rows(self, test: str) -> list[str]:
        """As the runner names them. A path alone stands for all of its file."""
        return [id for id in self.rig.listing().tests if test in (id, unit_of(id), id.partition("::")[0])]

    def run(self, test: str) -> list[Ending]:
        unloaded, rows = self.rig.listing().unloaded, self.rows(test)
        if not rows:
            why = unloaded.get(test.partition("::")[0]) or unloaded.get("")
            return [Ending(test, "unloaded" if why else "missing", why or "")]
        return self.run_rows(rows)

    def run_rows(self, rows: Sequence[str]) -> list[Ending]:
        endings: list[Ending] = []
        while waiting := rows[len(endings) :]:  # one that hangs takes its process along
            found = self.rig.measure([(row, self._seconds / 4) for row in waiting], 10 * self._seconds)
            endings += found or [Ending(waiting[0], "hung")]
        return endings

    def every_fault(self, reached: Collection[str]) -> list[Fault]:
        """That a test would meet there."""
        found = []
        for path in sorted({spot.partition("::")[0] for spot in reached}):
            if path not in self._faults:
                self._faults[path] = self.rig.faults(path)
            found += self._faults[path]
        return [fault for fault in found if not fault.symbol or fault.spot in reached]

    def faults(self, reached: Collection[str]) -> list[Fault]:
        """A steady sample of them."""
        met = self.every_fault(reached)
        met.sort(key=lambda fault: random.Random(key_of(fault)).random())
        return [f for f in met if not f.at_import][:_MOST_FAULTS] + [f for f in met if f.at_import][:_MOST_AT_IMPORT]

    def under(self, fault: Fault, endings: Sequence[Ending]) -> str:
        """How the first of these passing tests to notice it ends; empty if none does."""
        lineup = [(each.test, _LEAST_SECONDS + _SLOWER * each.seconds) for each in endings]
        found = self.rig.run(lineup, Break(fault.path, fault.line, fault.index), fault.at_import).endings
        return next((e.status for e in found if e.status in ("failed", "crashed", "unloaded", "hung")), "")

    def judge(self, test: str, symbols: Collection[str], target: str) -> Tried:
        """A crash alone proves nothing: any call would do that."""
        endings = self.run(test)
        if failure := next(filter(None, map(failure_of, endings)), ""):
            return Tried(failure)
        reached = frozenset(s for each in endings for s in each.reached if s.rpartition("@")[0] in symbols)
        if not all(each.checks for each in endings):
            return Tried("it asserts nothing")
        if not reached:
            return Tried(f"it does not run {target}")
        statuses = {key_of(f): self.under(f, endings) for f in self.faults(reached) if not f.at_import}
        if "failed" not in statuses.values():
            return Tried(f"none of its assertions fails when {target} is broken")
        branches = frozenset(spot for spot in reached if spot.rpartition("@")[2].isdigit())
        return Tried("", branches, frozenset(key for key, status in statuses.items() if status))

    def cost(self, test: str, of_memory: bool) -> float:
        """The median of its seconds, or of its peak in bytes. Each run is in a new fork."""
        lineup = [(row, self._seconds) for row in self.rows(test)]
        if of_memory:
            return max(each.peak_bytes for each in self.rig.weigh(lineup))
        return median(sum(each.seconds for each in self.rig.run(lineup, None, False).endings) for _ in range(_REPEATS))
