"""Runs tests under the project's JUnit, with some files changed."""

import random
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from statistics import median

from msgspec.structs import replace

from testcarve.languages.jvm.lab import Compiled
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.rig import JvmRig
from testcarve.model.outcomes import Fault
from testcarve.model.trials import Break, Ending

_MOST_FAULTS = 40
_SLOWER = 5
_REPEATS = 3


class JvmTrials:
    """A test is `path::Class.method`, or a path for all of a file."""

    def __init__(self, project: JvmProject, files: Mapping[str, bytes], rig: JvmRig) -> None:
        """The `rig` stays open."""
        self._project, self._files, self._rig = project, files, rig
        self.run = cache(self._run)

    @property
    def caveats(self) -> list[str]:
        return self._rig.caveats

    def close(self) -> None:
        """It has started nothing of its own."""

    def rows(self, test: str) -> list[str]:
        return [each.test for each in self.run(test) if each.status not in ("missing", "unloaded")]

    def run_rows(self, rows: Sequence[str]) -> list[Ending]:
        if self._compiled.errors:
            said = "\n".join(f"{path}:{line}: {error}" for path, line, error in self._compiled.errors[:3])
            return [
                Ending(row, "unloaded", "it does not compile", detail=f"it does not compile: {said}") for row in rows
            ]
        lineup = [(row, self._project.settings.generate.timeout) for row in rows]
        return [replace(each, checks=True) for each in self._rig.lab.run(lineup, None, self._compiled).endings]

    def faults(self, reached: Collection[str]) -> list[Fault]:
        """A steady sample of those on the lines that were reached."""
        request = {"do": "faults", "paths": sorted({spot.partition("::")[0] for spot in reached})}
        met = [fault for fault in self._rig.lab.ask(request, list[Fault]) if fault.spot in reached]
        return sorted(met, key=lambda fault: random.Random(f"{fault.path} {fault.index}").random())[:_MOST_FAULTS]

    def under(self, fault: Fault, endings: Sequence[Ending]) -> str:
        """How the first of these passing tests to notice it ends; empty if none does."""
        lineup = [(each.test, _SLOWER * each.seconds) for each in endings if fault.spot in each.reached]
        ran = self._rig.lab.run(lineup, Break(fault.path, fault.line, fault.index), self._compiled).endings
        return next((each.status for each in ran if each.status in ("failed", "crashed", "hung")), "")

    def cost(self, test: str, of_memory: bool) -> float:
        """The median of its seconds, or of the bytes that it allocates."""
        runs = (self._run(test) for _ in range(_REPEATS))
        return median(sum(each.peak_bytes if of_memory else each.seconds for each in endings) for endings in runs)

    @cached_property
    def _compiled(self) -> Compiled:
        return self._rig.lab.compile(self._files)

    def _run(self, test: str) -> list[Ending]:
        if "::" in test:
            return self.run_rows([test])
        units = outline_of(test, self._files.get(test) or self._project.read(test)).units
        return self.run_rows([f"{test}::{unit.name}" for unit in units if unit.kind == "test"])
