"""Runs test files with the project's own framework, inside the sandbox."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec

from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.languages.python.worker_launch import DAY, Conditions, Launcher
from testcarve.model.errors import TestcarveError

Run = tuple[str, Conditions]  # the order of the tests, and where they run

FINAL_RUNS: tuple[Run, ...] = (
    ("forward", Conditions("3", "BBB+8", 0)),
    ("reversed", Conditions("4", "CCC-5:45", 790 * DAY + 40_111)),
    ("shuffled", Conditions("5", "UTC0", 143 * DAY + 61_000)),
)


class SuiteReport(msgspec.Struct):
    """A test is `path::Class.name`. A path alone is a file that did not load."""

    passed: list[str]
    failures: dict[str, str]
    skipped: list[str]  # they are among the failures too
    absence: str = "it did not run"  # why a test is in none of these
    observed: msgspec.Raw = msgspec.Raw(b"null")

    def failure_of(self, test: str) -> str | None:
        if test in self.passed:
            return None
        return self.failures.get(test) or self.failures.get(test.partition("::")[0], self.absence)

    def unloaded(self, tests: Sequence[str]) -> set[str]:
        """The files for which another way of starting the runner may help."""
        files = {test.partition("::")[0] for test in tests}
        if not (self.passed or self.failures):
            return files
        return {file for file in files if self.failures.get(file, "").startswith("ModuleNotFoundError")}


class _Start(NamedTuple):
    """A way to start the runner."""

    roots: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    notice: str = ""


class SuiteStoppedError(TestcarveError):
    """The whole process died or hung. `culprit` is the test that was running, or the file that was loading."""

    def __init__(self, message: str, culprit: str | None, hung: bool) -> None:
        super().__init__(message)
        self.culprit, self.hung = culprit, hung


class Suite:
    def __init__(self, launcher: Launcher, framework: str, roots: Sequence[str], modules: Mapping[str, str]) -> None:
        """`roots` go on the path only if the tests need that. Each of the `modules` must come from its path."""
        self.notices: list[str] = []
        self._launcher, self._framework, self._modules = launcher, framework, modules
        self._start, self._other_starts = _Start(), list(_other_starts(framework, roots))
        options = ToolSettings(launcher.project.root).pytest_option("addopts")
        self._options = [option for option in options if option.startswith(("--import-mode=", "--ds="))]

    @contextmanager
    def holding(self, files: Mapping[str, bytes]) -> Iterator[set[str]]:
        """Put these files into the scratch copy for a while. Gives the paths of those that replace one."""
        places = {path: self._launcher.sandbox.project / path for path in files}
        saved = {path: file.read_bytes() for path, file in places.items() if file.exists()}
        try:
            for path, file in places.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(files[path])
            yield set(saved)
        finally:
            for path, file in places.items():
                file.write_bytes(saved[path]) if path in saved else file.unlink(missing_ok=True)

    def failures(self, tests: Sequence[str]) -> dict[str, str]:
        """Why each test failed in any of the final runs. A key that is only a path is a file that did not load."""
        failures: dict[str, str] = {}
        for report in self.run(tests, FINAL_RUNS):
            failures |= {test: why for test in tests if (why := report.failure_of(test))} | report.failures
        return failures

    def run(self, tests: Sequence[str], runs: Sequence[Run], **extra: Any) -> list[SuiteReport]:
        """One report for each run. `extra` joins the worker's settings."""
        with ThreadPoolExecutor(len(runs)) as threads:
            reports = list(threads.map(lambda run: self._run_once(tests, run, self._start, extra), runs))
        unloaded = reports[0].unloaded(tests)
        for number, start in enumerate(self._other_starts if unloaded else ()):
            if start.options and reports[0].failures:
                break  # The runner did start, so its conftest.py is not to blame.
            if self._run_once(tests, runs[0], start, extra).unloaded(tests) < unloaded:
                self._start, self._other_starts = start, self._other_starts[number + 1 :]
                self.notices.append(start.notice)
                return self.run(tests, runs, **extra)
        return reports

    def _run_once(self, tests: Sequence[str], run: Run, start: _Start, extra: dict[str, Any]) -> SuiteReport:
        project, sandbox = self._launcher.project, self._launcher.sandbox
        editable = [root.relative_to(project.root).as_posix() for root in project.interpreter.editable_roots]
        if django := self._launcher.django:
            editable.append(django.folder)  # as under manage.py, and as pytest-django finds it
        if self._framework == "unittest":
            editable.append("")  # as under `python -m unittest`
        settings = {
            "tests": tests,
            "order": run[0],
            "framework": self._framework,
            "options": [*self._options, *start.options],
            "roots": [*editable, *start.roots],
            "modules": self._modules,
        }
        process = self._launcher.start(
            "suite", settings | extra, run[1], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        try:
            output, errors = process.communicate(timeout=project.settings.generate.timeout * (3 + len(tests) / 10))
        except subprocess.TimeoutExpired as error:
            message = "the tests hang when they run together; raise generate.timeout, or name a TARGET"
            raise SuiteStoppedError(message, _last_started(error.stdout or b""), hung=True) from error
        finally:
            sandbox.stop(process)
        last = output.rpartition(b"\n")[2]
        if not last:
            message = f"{self._framework} crashed in the sandbox:\n{errors.decode(errors='replace')[-1500:]}"
            raise SuiteStoppedError(message, _last_started(output), hung=False)
        return msgspec.json.decode(last, type=SuiteReport)


def _other_starts(framework: str, roots: Sequence[str]) -> Iterator[_Start]:
    """Projects put folders on the path in ways that no settings file shows. The last resort is to leave things out."""
    deeper = tuple(dict.fromkeys(filter(None, roots)))
    if framework == "pytest":
        notice = "the tests import the project from its root, so they were verified as `python -m pytest` runs them"
        yield _Start(("",), (), notice)
    if deeper:
        notice = f"the tests load only with {', '.join(deeper)} on PYTHONPATH, so they were verified that way"
        yield _Start((*deeper, ""), (), notice)
    if framework == "pytest":
        notice = "pytest runs no test with this project's conftest.py, so the tests were verified without it"
        yield _Start((*deeper, ""), ("--noconftest",), notice)


def _last_started(output: bytes) -> str | None:
    """The worker writes a line as each test starts, and its report last, with no line ending."""
    lines = output.split(b"\n")[:-1]
    return msgspec.json.decode(lines[-1], type=str) if lines else None
