"""Runs a lineup of tests in a process of their own, until one fails."""

from __future__ import annotations

import os
import random
import re
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

from testcarve_runtime.proving.cases import Collected
from testcarve_runtime.proving.containing import watch_for_changes
from testcarve_runtime.proving.endings import Endings
from testcarve_runtime.worker import guard
from testcarve_runtime.worker.forking import Outcome, Patience, Send
from testcarve_runtime.worker.limits import limit_processor
from testcarve_runtime.worker.meter import Meter, take_reading

_compiled: dict[tuple[type, Any, int], object] = vars(re)["_cache"]
_MOST_PATTERNS = 400
_LONGER_BY_THE_CLOCK = 4  # a test may wait for a busy processor, or sleep

Lineup = list[tuple[str, float]]  # each test, with the seconds of processor time that it may take


def run_lineup(
    collected: Collected, request: dict[str, Any], endings: Endings, meters: list[Meter], send: Send
) -> None:
    """Sends one message when it is ready, and one for each test. Without a break, it goes on after a failure."""
    is_broken, lineup = request["broken"] is not None, request["tests"]
    ends_by = time.monotonic() + request.get("seconds", float("inf"))
    changes: set[bool] = set()
    watch_for_changes(lambda: changes.add(True))
    refusals, child = guard.violations, os.getpid()
    patterns = len(_compiled)
    send({})
    for at, (test, seconds) in enumerate(lineup):
        if test in collected.cases:
            case, following = collected.cases[test], next((id for id, _ in lineup[at + 1 : at + 2]), None)
            run = partial(collected.run, test, following)
            refusals.clear()
            take_reading(meters)
            random.seed(0)  # the same draws with the break and without it
            limit_processor(seconds)
            if request.get("weighs"):
                tracemalloc.start()
            started = time.perf_counter()
            ran, checks = (run(), False) if is_broken else endings.run_unbroken(case, run, request.get("from_line", 1))
            taken = time.perf_counter() - started
            limit_processor(0)
            peak = tracemalloc.get_traced_memory()[1]
            if request.get("weighs"):
                tracemalloc.stop()
            if os.getpid() != child:  # broken code has let a fork of the test run on
                os._exit(0)
            ending: dict[str, Any] = {"seconds": taken, "checks": checks, "peak_bytes": peak}
            ending |= endings.of_run(case, ran, refusals, is_broken)
            if request.get("measures"):
                reached, calls = take_reading(meters)
                ending |= {"reached": list(reached), "calls": calls, "detail": endings.detail(ran.error)}
        else:
            error = collected.unloaded.get(test.partition("::")[0]) or collected.unloaded.get("")
            ending = endings.of_load(error, refusals) if error else {"status": "missing"}
        new, patterns = islice(reversed(_compiled), max(len(_compiled) - patterns, 0)), len(_compiled)
        ending["patterns"] = [key[1:] for key in list(new) if key[0] is str]
        send({"test": test, "left_changes": bool(changes), **ending})
        if (is_broken and ending["status"] not in ("passed", "skipped", "missing")) or time.monotonic() > ends_by:
            return


def endings_of(
    run: Callable[[Patience], Outcome], request: dict[str, Any], seconds_to_start: float
) -> list[dict[str, Any]]:
    """The endings that the job sent. If it died or fell silent, the test that it had come to has hung."""
    lineup: Lineup = request["tests"]

    def patience(heard: int) -> float:
        return _LONGER_BY_THE_CLOCK * lineup[heard - 1][1] if 0 < heard <= len(lineup) else seconds_to_start

    messages, finished = run(patience)
    endings = messages[1:]
    for pattern, flags in [each for ending in endings for each in ending.pop("patterns")]:
        if len(_compiled) < _MOST_PATTERNS:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                re.compile(pattern, flags)  # or every child would compile it again
            if warned:  # which a test may be waiting for
                re.purge()
    if not finished and len(endings) < len(lineup):
        endings.append({"test": lineup[len(endings)][0], "status": "hung", "left_changes": True})
    return endings
