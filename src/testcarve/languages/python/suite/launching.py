"""Runs the project's test runner with the tracker in it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from testcarve.languages.journals import Journals
from testcarve.languages.python.launching import top_names
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.runtime import BOOT
from testcarve.languages.python.suite.frameworks import framework_of
from testcarve.languages.runtimes import RUNTIMES
from testcarve.languages.watching import Launch, watch
from testcarve.model.impact import Plan
from testcarve.project.temporary import temporary_folder

_CACHES = (".testcarve", ".pytest_cache", ".hypothesis")


@contextmanager
def run_folder(project: PythonProject, plan: Plan, cache: Path, runtime: str, **more: Any) -> Iterator[Path]:
    """It holds the tracker's settings and, after the run, its journals."""
    with temporary_folder() as folder:
        sources = [path for path in project.files if path.endswith(".py")]
        settings = {
            "root": os.path.join(project.root, ""),
            "files": sources,
            "top_names": top_names(sources),
            "cache": str(cache),
            "runtime": runtime,
            "own_folders": [str(RUNTIMES), *(str(project.root / name) for name in _CACHES)],
            "needed": {"PYTHONPATH": str(BOOT), "TESTCARVE_SUITE": str(folder / "tracker.json")},
            "secret_names": project.settings.privacy.secret_names,
            "timeout": project.settings.test.timeout,
        }
        (folder / "tracker.json").write_bytes(msgspec.json.encode(settings | more))
        (folder / "plan.json").write_bytes(msgspec.json.encode(plan))
        yield folder


def launch(
    project: PythonProject, command: list[str], journals: Journals, tick: Callable[[int, int], None], keep_stdout: bool
) -> int | None:
    """Returns the runner's exit status; None if it had to be stopped. With `keep_stdout`, it prints to stderr."""
    folder, timeout = journals.folder, project.settings.test.timeout
    variables = {
        "PYTHONPATH": os.pathsep.join([str(BOOT), *filter(None, [os.environ.get("PYTHONPATH")])]),
        "TESTCARVE_SUITE": str(folder / "tracker.json"),
        "TESTCARVE_SUITE_LEADER": "",
    }

    whole, where = [str(project.interpreter.path), *command], framework_of(project).folder(project)
    patience = timeout and 2 * timeout + 2  # by then it has outlasted the signal that was to end it
    status = watch(Launch(whole, variables, where, patience, keep_stdout), journals, tick)
    failure = folder / "failures.txt"
    with journals.lock:
        journals.facts["notice"].update(failure.read_text("utf-8").splitlines() if failure.exists() else ())
    return status
