"""Measures the lines and branches of each context, with coverage.py."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, NoReturn

from testcarve_runtime.suite.borrowing import import_coverage
from testcarve_runtime.suite.origins import PROJECT, RUNNER
from testcarve_runtime.suite.tracker import SUITE, Tracker

_Arcs = dict[str, list[tuple[int, int]]]


class Covering:
    """Only the latest `Coverage` to start hears anything. So ours stays on top of pytest-cov's, and passes all on."""

    def __init__(self, tracker: Tracker, spare: str) -> None:
        coverage = import_coverage(spare)
        self._tracker, self._context = tracker, SUITE
        self._ours = coverage.Coverage(data_file=None, branch=True, config_file=False)
        self._ours.set_option("run:disable_warnings", ["no-data-collected", "no-ctracer", "already-imported"])
        self._ours.set_option("run:omit", ["*/site-packages/*", "*/dist-packages/*"])
        with suppress(coverage.CoverageException):  # before 7.9 it is the default. sys.monitoring reports a line once
            self._ours.set_option("run:core", "ctrace")
        self._theirs: list[Any] = []
        self._listening: list[Any] = []
        self._ours.start()
        self._stay_on_top(coverage.Coverage)
        self._harvest_at_exit()
        tracker.listeners.append(self._switch)

    def _switch(self, context: str) -> None:
        context = context if context.startswith(("test:", "fixture:")) else SUITE
        if context != self._context:
            self.harvest()
            self._context = context

    def harvest(self) -> None:
        data = self._ours.get_data()
        arcs: _Arcs = {file: data.arcs(file) for file in data.measured_files()}
        if not arcs:
            return
        data.erase()
        origins = {file: self._tracker.origins[file] for file in arcs}
        own = {name: arcs[file] for file, (kind, name) in origins.items() if kind in (PROJECT, RUNNER) and arcs[file]}
        self._tracker.journal.write("covered", context=self._context if self._tracker.leads else SUITE, arcs=own)
        for theirs in self._listening:
            _pass_on(arcs, theirs)

    def _stay_on_top(self, kind: Any) -> None:
        start, stop = kind.start, kind.stop

        def beneath(action: Callable[[Any], None], listens: bool) -> Callable[[Any], None]:
            @wraps(action)
            def act(other: Any) -> None:
                is_the_runners = other in self._theirs or (listens and self._tracker.context == SUITE)
                if other is self._ours or not is_the_runners:
                    return action(other)
                self._theirs.append(other)
                self.harvest()
                stop(self._ours)
                try:
                    return action(other)
                finally:
                    self._listening = [each for each in self._listening if each is not other] + [other] * listens
                    start(self._ours)

            return act

        kind.start, kind.stop = beneath(start, True), beneath(stop, False)

    def _harvest_at_exit(self) -> None:
        real_exit = os._exit

        @wraps(real_exit)
        def _exit(status: int) -> NoReturn:
            try:
                self.harvest()
            finally:
                real_exit(status)

        _exit.__module__ = "os"  # so that it can still be pickled
        os._exit = _exit
        atexit.register(self.harvest)


def _pass_on(arcs: _Arcs, theirs: Any) -> None:
    wanted = {file: found for file, found in arcs.items() if theirs._inorout.should_trace(file).trace}
    named = {theirs._file_mapper(file): found for file, found in wanted.items()}
    if theirs.get_option("run:branch"):
        theirs._data.add_arcs(named)
    else:
        theirs._data.add_lines({file: {n for arc in found for n in arc if n > 0} for file, found in named.items()})
