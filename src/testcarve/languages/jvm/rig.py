"""Runs the tests that people have written in warm JVMs, where a break does not cost a start of the build tool."""

import re
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property

from msgspec.structs import replace

from testcarve.languages.jvm.lab import Lab
from testcarve.languages.jvm.markers import marked_tests
from testcarve.languages.jvm.outlines import Outline, Unit
from testcarve.languages.jvm.project import JvmProject
from testcarve.model.trials import Attempt, Break, Ending, Lineup, Listing, OwnFile
from testcarve.project.files import files_among
from testcarve.verify.sandbox import Sandbox

_CHECKING = re.compile(r"assert|(co)?[vV]erify|(and)?[eE]xpect|should|fail$|then$|check[A-Z]|confirmVerified")


def has_check(test: Unit, outline: Outline) -> bool:
    """In its own text, or in a helper of its file."""
    helpers = (unit.names for unit in outline.functions if unit.called in test.names)
    return any(map(_CHECKING.match, test.names.union(*helpers)))


def own_files(project: JvmProject, names: Collection[str]) -> Iterator[OwnFile]:
    """Those with a test that has no mark."""
    for path in project.test_files:
        carved = frozenset(f"{path}::{each.unit.name}" for each in marked_tests(path, project.read(path)))
        tests = [unit for unit in project.outline(path).units if unit.kind == "test"]
        if len(tests) > len(carved):
            yield OwnFile(path, carved, len(set(names).intersection(name for unit in tests for name in unit.names)))


class JvmRig:
    """A `MeasuringRig`. Each run loads the project's classes anew."""

    def __init__(self, project: JvmProject, paths: Sequence[str] = (), read: Collection[str] = ()) -> None:
        """What the tests are known to `read` is copied too, though git may ignore it."""
        self.caveats: list[str] = []
        self._project, self._paths, self._read = project, paths, read
        self._cleanups, self._lock = ExitStack(), threading.Lock()

    def close(self) -> None:
        self._cleanups.close()

    @property
    def lab(self) -> Lab:
        with self._lock:
            return self._lab

    def listing(self) -> Listing:
        units = ((path, unit) for path in self._paths for unit in self._project.outline(path).units)
        return Listing([f"{path}::{unit.name}" for path, unit in units if unit.kind == "test"])

    def measure(self, tests: Lineup, seconds: float) -> list[Ending]:
        ends_by = time.monotonic() + seconds
        return [
            ending for test in tests if time.monotonic() < ends_by for ending in self.run([test], None, True).endings
        ]

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        ran = self.lab.run(tests, broken)
        return Attempt(
            [replace(each, checks=self._checks(each.test)) for each in ran.endings], True, ran.is_idle, ran.problem
        )

    @cached_property
    def _lab(self) -> Lab:
        project = self._project
        files = sorted({*project.files, *files_among(project.root, self._read)})
        sandbox = self._cleanups.enter_context(Sandbox(project.root, files, project.settings.generate.sandbox))
        self.caveats[:] = sandbox.caveats()
        return self._cleanups.enter_context(closing(Lab(project, sandbox)))

    def _checks(self, test: str) -> bool:
        """One that is inherited is not in its file, and is taken to."""
        path, _, name = test.partition("::")
        outline = self._project.outline(path)
        return all(has_check(unit, outline) for unit in outline.functions if unit.name == name)
