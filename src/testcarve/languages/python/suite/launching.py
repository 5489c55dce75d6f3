"""Runs the project's test runner with the tracker in it, and tells how that ended."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from testcarve.languages.python.launching import top_names
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.runtime import BOOT
from testcarve.languages.python.suite.frameworks import Framework, framework_of
from testcarve.languages.python.suite.journals import Journals
from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.impact import Observed, Plan
from testcarve.model.suite import FAILING, Ending, Result
from testcarve.record.launch import run_command

_CACHES = (".testcarve", ".pytest_cache", ".hypothesis")
_CANCELLING = {-getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)}


class _OverdueError(Exception):
    """A test has outlasted the signal that was to end it."""


@contextmanager
def run_folder(project: PythonProject, plan: Plan, cache: Path, runtime: str, **more: Any) -> Iterator[Path]:
    """It holds the tracker's settings and, after the run, its journals."""
    with tempfile.TemporaryDirectory(prefix="testcarve-", ignore_cleanup_errors=True) as name:
        folder, sources = Path(name).resolve(), [path for path in project.files if path.endswith(".py")]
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

    def look() -> None:
        with journals.lock:
            journals.catch_up()
            since = [journal.running[1] for journal in journals.leaders.values() if journal.running]
        tick(len(journals.results), len(journals.chosen))
        if timeout and since and time.monotonic() - min(since) > 2 * timeout + 2:
            raise _OverdueError

    status: int | None
    sys.stdout.flush()
    try:
        whole, where = [str(project.interpreter.path), *command], framework_of(project).folder(project)
        status, _ = run_command(whole, variables, look, sys.stderr if keep_stdout else None, where)
    except _OverdueError:
        status = None
    journals.catch_up(with_children=True)
    failure = folder / "failures.txt"
    with journals.lock:
        journals.facts["notice"].update(failure.read_text("utf-8").splitlines() if failure.exists() else ())
    return status


def outcome(journals: Journals, status: int | None, framework: Framework) -> Observed:
    results = {id: journals.found[id] for id in journals.chosen}
    for id, result in journals.results.items():
        known = journals.found.get(id)
        results[id] = replace(result, line=known.line, group=known.group, name=known.name) if known else result
    cut_short = [journal.running[0] for journal in journals.leaders.values() if journal.running]
    for id in cut_short if status not in _CANCELLING else ():
        blank = results.get(id) or Result(id, "cancelled")
        if status is None:
            results[id] = replace(blank, status="timed-out", error="it ran for too long, and had to be killed")
        else:
            results[id] = replace(blank, status="infrastructure-error", error="the process died while it ran")
    ending, problem = _ending(journals, status, framework, results, cut_short)
    return Observed(
        ending,
        problem,
        results,
        journals.found,
        journals.left_out,
        journals.whole_files,
        has_collected=journals.has_collected,
        notices=sorted(journals.facts["notice"]),
    )


def _ending(
    journals: Journals, status: int | None, framework: Framework, results: dict[str, Result], cut_short: list[str]
) -> tuple[Ending, str]:
    name, statuses = framework.name, {result.status for result in results.values()}
    how = f"signal {-status}" if status and status < 0 else f"status {status}"
    has_finished = any(journal.has_finished for journal in journals.leaders.values())
    if status in _CANCELLING or journals.facts["interrupted"]:
        return "cancelled", "the run was interrupted"
    if status is None:
        return "failed", ""
    if cut_short:
        return "broken", f"{name} died while {cut_short[0]} ran"
    if not statuses.isdisjoint(FAILING) and has_finished:
        return "failed", ""
    if not (has_finished and journals.has_collected) or status not in (0, 1, framework.no_tests):
        return "broken", f"{name} stopped with {how} before it had run the tests; its output says why"
    if "cancelled" in statuses:
        return "cancelled", f"{name} stopped before it had run all of the tests"
    if not journals.found:
        return "failed", f"{name} found no test"
    if status == 1:
        return "failed", f"no test failed, but {name} ended with status 1; its output says why"
    return "passed", ""
