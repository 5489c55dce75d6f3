"""Python's `SuiteRunner`. What it needs only for a run or a change is imported then."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from testcarve.languages.python.interpreter import locate_interpreter
from testcarve.languages.python.suite.arguments import settings_among
from testcarve.model.coverage import FileArcs, FileCoverage
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.impact import DependencyMap, Difference, Measures, Observed, Plan, Stamp
from testcarve.model.suite import Reason
from testcarve.project.settings import Settings
from testcarve.store import Store

if TYPE_CHECKING:
    from testcarve.languages.python.impact.outlining import Outlines
    from testcarve.languages.python.impact.ripples import PythonRipples
    from testcarve.languages.python.project import PythonProject
    from testcarve.languages.python.suite.frameworks import Framework
    from testcarve.languages.python.suite.trails import Places

# Raise it when the tracker or the outlines come to mean something else: every test then runs once more.
_MAP_FORMAT = "1"
_RUNNING_NOTHING = frozenset({
    "-h", "--help", "--version", "--co", "--collect-only", "--setup-only", "--setup-plan", "--fixtures", "--markers",
})  # fmt: skip


class PythonRunner:
    def __init__(
        self, root: Path, settings: Settings, store: Store, arguments: Sequence[str] = (), keep_stdout: bool = False
    ) -> None:
        """With `keep_stdout`, what the runner prints goes to standard error."""
        self._root, self._settings, self._store, self._keep_stdout = root, settings, store, keep_stdout
        self._arguments = arguments

    @cached_property
    def _python(self) -> Path:
        return locate_interpreter(self._root, self._settings.generate.python)

    @cached_property
    def project(self) -> PythonProject:
        from testcarve.languages.python.project import open_project

        return open_project(self._root, self._settings)

    @cached_property
    def framework(self) -> Framework:
        from testcarve.languages.python.suite.frameworks import framework_of

        return framework_of(self.project)

    @cached_property
    def outlines(self) -> Outlines:
        from testcarve.languages.python.impact.outlining import Outlines

        return Outlines(self._root, self._store, lambda: self._python)

    def warm_up(self) -> None:
        def find() -> None:
            with suppress(TestcarveError):  # the run will meet it again
                _ = self.project

        Thread(target=find, daemon=True).start()

    def conditions(self) -> dict[str, str]:
        real = self._python.resolve()
        python = f"{self._python.parent.resolve()} {real} {real.stat().st_size}".replace(str(self._root), "")
        options = settings_among(self._arguments, self._root, lambda: self.framework.name)
        return {
            "the interpreter": content_digest(os.fsencode(python)),
            "the runner's options": content_digest(os.fsencode("\0".join(options))),
            "the setting test.runner": self._settings.test.runner,
            "the way that testcarve follows tests": _MAP_FORMAT,
        }

    def run(
        self, files: Mapping[str, Stamp], plan: Plan, measures: Measures, tick: Callable[[int, int], None]
    ) -> Observed:
        from concurrent.futures import ThreadPoolExecutor

        from testcarve.languages.python.suite import coverage_report, launching, trails

        for option in _RUNNING_NOTHING.intersection(self._arguments):
            raise UsageError(f"with {option} the runner runs no test; give it to the runner yourself")
        project, framework = self.project, self.framework
        words, _, narrows = framework.arguments(project, self._arguments)
        asked = {"coverage": measures.coverage and coverage_report.spare_coverage(), "memory": measures.memory}
        command = framework.command(project, words)
        with (
            launching.run_folder(project, plan, self._store.cache_folder, narrows=narrows, **asked) as folder,
            ThreadPoolExecutor(1) as beside,
        ):
            places = beside.submit(self._places, files)
            journals, status = launching.launch(project, command, folder, tick, self._keep_stdout)
            learnt = trails.Trails(self._root, journals, places.result())
        observed = launching.outcome(journals, status, framework)
        observed.whole_suite = observed.whole_files and not narrows
        observed.trails, observed.facts, observed.written = learnt.by_context(), learnt.facts(), learnt.written()
        observed.arcs = learnt.arcs()
        observed.notices += learnt.installed_copies(files)
        return observed

    def _places(self, files: Mapping[str, Stamp]) -> Places:
        """All of it is done while the tests run."""
        from testcarve.languages.python.suite.trails import Places

        places = Places(self.outlines.of_files(files))
        self.outlines.save(files)
        return places

    def counted_files(self, run: Collection[str]) -> list[str]:
        from testcarve.languages.python.suite.coverage_report import counted_files

        return counted_files(self.project, run)

    def coverage(self, files: Mapping[str, FileArcs]) -> list[FileCoverage]:
        from testcarve.languages.python.suite.coverage_report import report

        return report(self.project, files)

    def watched(self, known: DependencyMap) -> set[str]:
        from testcarve.languages.python.suite.trails import watched

        return watched(known.facts)

    def ripples(self, files: Mapping[str, Stamp], known: DependencyMap) -> PythonRipples:
        from testcarve.languages.python.impact.ripples import PythonRipples

        return PythonRipples(self._root, files, known, self.outlines)

    def remember(self, contents: Mapping[str, bytes]) -> None:
        self.outlines.learn([content for path, content in contents.items() if path.endswith(".py")])

    def importers(self, files: Mapping[str, Stamp], differences: Sequence[Difference]) -> dict[str, list[Reason]]:
        from testcarve.languages.python.impact.unmapped import test_files_reached

        return test_files_reached(self.project, self.outlines, files, differences)

    def prepare(self, files: Mapping[str, Stamp]) -> None:
        self.outlines.keep_only(files)

    def gone(self, files: Mapping[str, Stamp], contexts: Iterable[str]) -> set[str]:
        outlines = self.outlines.of_files(files)
        units = {f"import:{path}::{name}" for path, o in outlines.items() for name in ("", *(u.name for u in o.units))}
        return {context for context in contexts if context.startswith("import:") and context not in units}
