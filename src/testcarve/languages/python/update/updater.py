"""Runs the generated tests in the sandbox, and works out new expected values for those that fail."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Any

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.render.scope import UnwritableError
from testcarve.languages.python.running_django import DjangoRuns
from testcarve.languages.python.services.throwaways import SERVER_VARIABLE
from testcarve.languages.python.stack import is_test_file
from testcarve.languages.python.suite_runs import FINAL_RUNS, Run, Suite, SuiteReport, SuiteStoppedError
from testcarve.languages.python.update.carved_file import CarvedFile, Rewritten
from testcarve.languages.python.update.instrumenting import instrumented, site_id
from testcarve.languages.python.update.revising import LeftAloneError, Runs
from testcarve.languages.python.update.sightings import read_sightings, spelling_notices
from testcarve.languages.python.update.sites import code_of, one_line
from testcarve.languages.python.worker_launch import ELSEWHERE, HERE, Launcher
from testcarve.model.errors import UsageError
from testcarve.verify.sandbox import Sandbox

_MARKED = re.compile(rb"#\s*carved [0-9a-f]{6}")
_EXCEPTION = re.compile(r"[A-Za-z_][\w.]*(:|\(|$)")


class Updater:
    """A test's id is `path::Class.name`. The results gather in the public attributes."""

    def __init__(self, project: PythonProject, sandbox: Sandbox) -> None:
        self.passing: list[str] = []
        self.skipped: list[str] = []
        self.left_alone: dict[str, str] = {}  # test, or file that does not parse -> why
        self.rewritten: dict[str, Rewritten] = {}
        self.files: dict[str, CarvedFile] = {}
        self._project, self._sandbox = project, sandbox
        self._sources = [path for path in project.files if path.endswith(".py") and not is_test_file(path)]
        self._find_files()
        is_needed = any(file.style.framework == "pytest" for file in self.files.values())
        framework = "pytest" if is_needed and "pytest" in project.interpreter.packages else project.stack.framework
        self.notices: list[str] = []
        self._launcher = Launcher(project, sandbox)
        self._suite = Suite(self._launcher, framework, project.stack.source_roots, {})

    def _find_files(self) -> None:
        project, roots = self._project, self._project.stack.source_roots
        packages = {
            posixpath.relpath(f"/{path}", f"/{root}").partition("/")[0].removesuffix(".py")
            for path in self._sources
            for root in roots
            if f"/{path}".startswith(f"/{root}/") or not root
        }
        for path in project.files:
            copy = self._sandbox.project / path
            if path.endswith(".py") and copy.is_file() and _MARKED.search(source := copy.read_bytes()):
                try:
                    file = CarvedFile(project, packages, path, source)
                except UsageError as error:
                    self.left_alone[path] = str(error)
                    continue
                if file.tests:
                    self.files[path] = file

    def update(self, announce: Callable[[str], None]) -> None:
        launcher, django = self._launcher, DjangoRuns.of(self._project) if self.files else None
        of_django = [file for file in self.files.values() if django and django.runs(file.source)]
        others = [file for file in self.files.values() if file not in of_django]
        launcher.serves = any(file.asks(test) for file in others for test in file.functions)
        if any(SERVER_VARIABLE.encode() in file.source for file in others):
            launcher.start_postgres()
        self._update(others, announce)
        if django and of_django:
            self._suite = django.suite(launcher)
            self._update(of_django, announce)
        scratch = re.compile(rf"{re.escape(str(self._sandbox.project))}/?|{re.escape(str(self._sandbox.base))}\S*/")
        self.left_alone = {test: scratch.sub("", reason) for test, reason in self.left_alone.items()}

    def _update(self, files: list[CarvedFile], announce: Callable[[str], None]) -> None:
        announce("running the generated tests")
        if failing := self._failing([test for file in files for test in file.tests]):
            announce("reading the new values")
            revisable, runs = self._observe(failing)
            announce("verifying the updated tests")
            self._verify(revisable, runs)
        self.notices += self._suite.notices

    def _file_of(self, test: str) -> CarvedFile:
        return self.files[test.partition("::")[0]]

    def _run(self, tests: list[str], runs: Sequence[Run], **extra: Any) -> tuple[list[str], list[SuiteReport]]:
        """Goes on without any test that takes the whole process down. Also gives the tests that are left."""
        while tests:
            try:
                return tests, self._suite.run(tests, runs, **extra)
            except SuiteStoppedError as error:
                blamed = [test for test in tests if error.culprit in (test, test.partition("::")[0])]
                if not blamed:
                    raise
                self.left_alone |= dict.fromkeys(blamed, "it hangs" if error.hung else "it crashes the interpreter")
                tests = [test for test in tests if test not in blamed]
        return [], []

    def _failing(self, everything: list[str]) -> list[str]:
        """Those that are ours to update."""
        tests, reports = self._run(everything, [("forward", HERE)], comparing=self._sources)
        failing = []
        for test in tests:
            file, failure = self._file_of(test), reports[0].failure_of(test)
            if file.is_marked(test) and file.path not in reports[0].failures:
                self._note_known_bug(test, failure, test in reports[0].skipped)
            elif failure is None:
                self.passing.append(test)
            elif not {test, file.path}.isdisjoint(reports[0].skipped):
                self.skipped.append(test)
            elif file.path in reports[0].failures:
                self.left_alone[test] = f"its file does not load: {failure}"
            elif file.tests[test].edited or test not in file.functions:
                self.left_alone[test] = "it was edited by hand, so it is yours to update"
            else:
                failing.append(test)
        return failing

    def _note_known_bug(self, test: str, failure: str | None, is_skipped: bool) -> None:
        """It has no expected value to bring up to date."""
        if is_skipped:
            self.skipped.append(test)
        elif failure is None or failure.startswith("it passes"):
            self.passing.append(test)
            self.notices.append(f"{test} is marked as a known bug, and passes now; take off the mark")
        else:
            self.left_alone[test] = f"it is marked as a known bug, and now fails in another way: {failure}"

    def _observe(self, tests: list[str]) -> tuple[list[str], Runs]:
        copies = {
            path: instrumented(file.source, file.module, {test: file.sites(test) for test in own})
            for path, file in self.files.items()
            if (own := [test for test in tests if test in file.tests])
        }
        with self._suite.holding(copies):
            tests, reports = self._run(tests, [("forward", HERE), ("reversed", ELSEWHERE)], comparing=self._sources)
        if not tests:
            return [], Runs({}, {})
        spellings, scratch = self._project.settings.generate.spellings, str(self._sandbox.base)
        self.notices += spelling_notices(reports[0].observed, spellings)
        runs = Runs(*(read_sightings(report.observed, spellings, scratch) for report in reports))
        for test in tests:
            if obstacle := self._obstacle(test, runs, reports):
                self.left_alone[test] = obstacle
        return [test for test in tests if test not in self.left_alone], runs

    def _obstacle(self, test: str, runs: Runs, reports: list[SuiteReport]) -> str | None:
        file = self._file_of(test)
        for number, site in enumerate(file.sites(test)):
            sightings = (run.get(site_id(test, number)) for run in runs)
            if site.how == "holds" and any(run.get(site_id(test, number)) for run in runs):
                return f"`{one_line(site.node)}` no longer holds, and only you can say what to look for instead"
            if site.expected and any(sighting and not sighting.raised for sighting in sightings):
                return f"it no longer {site.how} {code_of(site.expected)}"
        if failure := next(filter(None, (report.failure_of(test) for report in reports)), None):
            return f"it now raises {failure}" if _EXCEPTION.match(failure) else failure
        try:
            is_same = file.revise(test, runs, file.new_scope()) is file.functions[test]
        except LeftAloneError as error:
            return str(error)
        except UnwritableError as error:
            return f"its new value cannot be written in a test: {error}"
        return "it fails only now and then, or only after other tests" if is_same else None

    def _verify(self, tests: list[str], runs: Runs) -> None:
        """What is offered is the very text that passed, so the files are made again when a test drops out."""
        while tests:
            rewritten: dict[str, Rewritten] = {}
            for path, file in self.files.items():
                own = [test for test in tests if test in file.tests]
                try:
                    rewritten |= {path: file.rewritten(own, runs)} if own else {}
                except UsageError as error:
                    self.left_alone |= dict.fromkeys(own, str(error))
            tests = [test for test in tests if test not in self.left_alone]
            neighbours = [test for test in self.passing if self._file_of(test).path in rewritten]
            neighbours = [test for test in neighbours if test not in self.left_alone]
            with self._suite.holding({path: data for new in rewritten.values() for path, data in new.files.items()}):
                ran, reports = self._run([*neighbours, *tests], FINAL_RUNS, comparing=self._sources)
            for test in set(tests) & set(ran):
                if failure := next(filter(None, (report.failure_of(test) for report in reports)), None):
                    self.left_alone[test] = f"it still fails with the new values: {failure}"
            if self.left_alone.keys().isdisjoint(tests):
                self.rewritten |= rewritten
                return
            tests = [test for test in tests if test not in self.left_alone]
