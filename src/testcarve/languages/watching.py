"""Watches a test runner through its journals, and tells how it ended."""

import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from testcarve.languages.journals import Journals
from testcarve.model.errors import TestcarveError
from testcarve.model.impact import Observed
from testcarve.model.suite import FAILING, Ending, Result
from testcarve.record.launch import run_command

_LEAST_ROOM = 2**16
_CANCELLING = {-getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)}


class _OverdueError(Exception):
    pass


class Launch(NamedTuple):
    command: Sequence[str]
    variables: Mapping[str, str]
    folder: Path
    patience: float  # the seconds after which a test ends the run; 0 for no limit
    keep_stdout: bool  # so the runner prints to standard error


def watch(launch: Launch, journals: Journals, tick: Callable[[int, int], None]) -> int | None:
    """Returns the runner's exit status; None if it had to be stopped."""

    def look() -> None:
        with journals.lock:
            journals.catch_up()
            longest = max((seconds for _, seconds in journals.running()), default=0)
        tick(len(journals.results), len(journals.chosen))
        if 0 < launch.patience < longest:
            _kill_stuck(journals)
            raise _OverdueError

    status: int | None
    sys.stdout.flush()
    try:
        stdout = sys.stderr if launch.keep_stdout else None
        status, _ = run_command(launch.command, launch.variables, look, stdout, launch.folder)
    except _OverdueError:
        status = None
    if shutil.disk_usage(journals.folder).free < _LEAST_ROOM:  # so a journal may have holes
        raise TestcarveError(f"the run was not followed, as there is no space in {journals.folder.parent}; free some")
    journals.catch_up(with_children=True)
    return status


def _kill_stuck(journals: Journals) -> None:
    """A worker that is stuck in a test would outlive its runner. A journal's name begins with the id of its process."""
    import psutil

    stuck = {name.partition("-")[0] for name, journal in journals.leaders.items() if journal.running}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if str(process.pid) in stuck:
                process.kill()


def outcome(journals: Journals, status: int | None, name: str, no_tests: int = 1) -> Observed:
    """`name` is the runner's, and `no_tests` its exit status when it finds none."""
    results = {id: journals.found[id] for id in journals.chosen}
    for id, result in journals.results.items():
        known = journals.found.get(id)
        results[id] = replace(result, line=known.line, group=known.group, name=known.name) if known else result
    cut_short = [id for id, _ in journals.running()]
    for id in cut_short if status not in _CANCELLING else ():
        blank = results.get(id) or Result(id, "cancelled")
        if status is None:
            results[id] = replace(blank, status="timed-out", error="it ran for too long, and had to be killed")
        else:
            results[id] = replace(blank, status="infrastructure-error", error="the process died while it ran")
    ending, problem = _ending(journals, status, name, no_tests, results)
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
    journals: Journals, status: int | None, name: str, no_tests: int, results: dict[str, Result]
) -> tuple[Ending, str]:
    statuses = {result.status for result in results.values()}
    how = f"signal {-status}" if status and status < 0 else f"status {status}"
    has_finished = any(journal.has_finished for journal in journals.leaders.values())
    if status in _CANCELLING or journals.facts["interrupted"]:
        return "cancelled", "the run was interrupted"
    if status is None:
        return "failed", ""
    if cut_short := journals.running():
        return "broken", f"{name} died while {cut_short[0][0]} ran"
    if not statuses.isdisjoint(FAILING) and has_finished:
        return "failed", ""
    if not (has_finished and journals.has_collected) or status not in (0, 1, no_tests):
        return "broken", f"{name} stopped with {how} before it had run the tests; its output says why"
    if "cancelled" in statuses:
        return "cancelled", f"{name} stopped before it had run all of the tests"
    if not journals.found:
        return "failed", f"{name} found no test"
    if status == 1:
        return "failed", f"no test failed, but {name} ended with status 1; its output says why"
    return "passed", ""
