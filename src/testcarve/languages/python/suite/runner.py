"""Python's `SuiteRunner`. What it needs only for a run or a change is imported then."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from testcarve.languages.python.interpreter import Interpreter, find_interpreter, locate_interpreter
from testcarve.languages.python.suite.arguments import settings_among
from testcarve.model.coverage import FileArcs, FileCoverage
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.impact import DependencyMap, Difference, Measures, Observed, Plan, Ripples, Stamp
from testcarve.model.suite import Reason
from testcarve.project.files import project_files
from testcarve.project.settings import Settings
from testcarve.store import Store

if TYPE_CHECKING:
    from testcarve.languages.python.impact.outlining import Outlines
    from testcarve.languages.python.impact.ripples import PythonRipples
    from testcarve.languages.python.impact.units import Outline
    from testcarve.languages.python.project import PythonProject
    from testcarve.languages.python.protect.code import PythonCode
    from testcarve.languages.python.protect.rig import PythonRig
    from testcarve.languages.python.suite.frameworks import Framework
    from testcarve.languages.python.suite.trails import Learnt
    from testcarve.model.protection import Code

# Raise it when the tracker or the outlines come to mean something else: every test then runs once more.
_MAP_FORMAT = "1"
_RUNNING_NOTHING = frozenset({
    "-h", "--help", "--version", "--co", "--collect-only", "--setup-only", "--setup-plan", "--fixtures", "--markers",
})  # fmt: skip


class PythonRunner:
    def __init__(
        self, root: Path, settings: Settings, store: Store, arguments: Sequence[str] = (), keep_stdout: bool = False
    ) -> None:
        self._root, self._settings, self._store, self._keep_stdout = root, settings, store, keep_stdout
        self._arguments = arguments
        self.import_roots: Sequence[str] = ()  # for a rig, besides those that the interpreter has
        self._asking: Thread | None = None
        self._interpreter: Interpreter | None = None
        self._files: list[str] | None = None

    @cached_property
    def _python(self) -> Path:
        return locate_interpreter(self._root, self._settings.generate.python)

    @cached_property
    def project(self) -> PythonProject:
        from testcarve.languages.python.project import PythonProject
        from testcarve.languages.python.stack import detect_stack

        root, generate = self._root, self._settings.generate
        files = project_files(root) if self._files is None else self._files
        if self._asking is not None:
            self._asking.join()
        interpreter = self._interpreter or find_interpreter(root, None, generate.python)
        stack = detect_stack(root, files, interpreter, generate.framework, generate.test_dir)
        return PythonProject(root, self._settings, files, interpreter, stack)

    @cached_property
    def framework(self) -> Framework:
        from testcarve.languages.python.suite.frameworks import framework_of

        return framework_of(self.project)

    @cached_property
    def outlines(self) -> Outlines:
        from testcarve.languages.python.impact.outlining import Outlines

        return Outlines(self._root, self._store, lambda: self._python)

    def warm_up(self) -> None:
        def ask() -> None:
            with suppress(TestcarveError):  # the run will meet it again
                self._interpreter = find_interpreter(self._root, None, self._settings.generate.python)

        if self._asking is None:
            self._asking = Thread(target=ask, daemon=True)
            self._asking.start()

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
        self,
        files: Mapping[str, Stamp],
        plan: Plan,
        measures: Measures,
        tick: Callable[[int, int], None],
        ahead: Callable[[Observed], None] = lambda observed: None,
    ) -> Observed:
        from testcarve.languages.journals import Journals
        from testcarve.languages.python.runtime import runtime_version
        from testcarve.languages.python.suite import launching
        from testcarve.languages.python.suite.digesting import Digest
        from testcarve.languages.watching import outcome

        for option in _RUNNING_NOTHING.intersection(self._arguments):
            raise UsageError(f"with {option} the runner runs no test; give it to the runner yourself")
        self._files, runtime = list(files), runtime_version()
        project, framework = self.project, self.framework
        words, _, narrows = framework.arguments(project, self._arguments)
        asked = {"coverage": measures.coverage and _spare_coverage(), "memory": measures.memory}
        command = framework.command(project, words)

        def observed(learnt: Learnt, status: int | None) -> Observed:
            from testcarve.languages.python.suite.trails import installed_copies

            found = outcome(journals, status, framework.name, framework.no_tests)
            found.whole_suite = found.whole_files and not narrows
            found.trails, found.facts, found.written, found.arcs, libraries = learnt
            found.notices += installed_copies(libraries, files)
            return found

        with launching.run_folder(project, plan, self._store.cache_folder, runtime, narrows=narrows, **asked) as folder:
            journals = Journals(folder)
            with Digest(
                self._root, journals, lambda: self._outline(files), lambda it: ahead(observed(it, 0))
            ) as digest:
                status = launching.launch(project, command, journals, tick, self._keep_stdout)
        return observed(digest.learnt(), status)

    def _outline(self, files: Mapping[str, Stamp]) -> Mapping[str, Outline]:
        outlines = self.outlines.of_files(files)
        self.outlines.save(files)
        return outlines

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
        contexts = [context for context in contexts if context.startswith("import:")]
        outlines = self.outlines.of_files(files) if contexts else {}
        units = {f"import:{path}::{name}" for path, o in outlines.items() for name in ("", *(u.name for u in o.units))}
        return set(contexts) - units

    def code(self, ripples: Ripples, files: Mapping[str, Stamp], tests: Collection[str]) -> PythonCode:
        from testcarve.languages.python.protect.code import PythonCode

        return PythonCode(ripples, files, tests)

    def rig(self, code: Code, collected: Sequence[str], read: Collection[str]) -> PythonRig:
        from testcarve.languages.python.protect.rig import PythonRig, Setup

        test_files = list(filter(code.is_test_code, self.project.files))
        return PythonRig(self.project, Setup(collected, test_files, self._arguments, read, roots=self.import_roots))


def _spare_coverage() -> str:
    from testcarve.languages.python.suite.coverage_report import spare_coverage

    return spare_coverage()
