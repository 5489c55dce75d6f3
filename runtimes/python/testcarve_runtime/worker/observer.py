"""The `observer` that a scenario talks to while it is replayed or tried against a fault."""

from __future__ import annotations

import json
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from logging.handlers import BufferingHandler
from typing import Any

from testcarve_runtime.snapshot import Snapshot
from testcarve_runtime.worker.crashes import describe_crash, watching
from testcarve_runtime.worker.literals import Sieve, literal
from testcarve_runtime.worker.meter import take_reading
from testcarve_runtime.worker.modules import Modules
from testcarve_runtime.worker.raising import is_on_purpose
from testcarve_runtime.worker.readings import Reader
from testcarve_runtime.worker.state import summary
from testcarve_runtime.world import World

_ROOM = 6000
_MOST_LOGGED = 10_000
_NOTHING = object()


class Observer:
    def __init__(self, modules: Modules, world: World, reads: bool) -> None:
        self.report: dict[str, Any] = {}
        self.failed_checks: list[int] = []
        self._modules, self._world, self._reads = modules, world, reads
        self._before: list[dict[str, Any]] = []
        self._error: BaseException | None = None
        self._reached: set[str] = set()
        self._calls = 0
        self._environment: dict[str, str] | None = None  # as it stood before the call
        self._log = BufferingHandler(_MOST_LOGGED)
        self._log.setLevel(logging.WARNING)
        self._warning: Warning | None = None
        self._state: Any = None
        self._has_acted = False
        self._seen: list[BaseException] = []
        self._streams = {"@stdout": StringIO(), "@stderr": StringIO()}

    def capture_output(self) -> None:
        sys.stdout, sys.stderr = self._streams.values()

    def before(self, variables: dict[str, Any], methods: dict[str, list[str]], temp: Any) -> None:
        self._reached, self._calls = take_reading(self._modules.meters)
        self._world.survey_modules(anew=True)
        self.report["temp"] = str(temp or "")
        if temp and isinstance(self._world.redactor, Sieve):
            self._world.redactor.temp = str(temp)
        self._before = self._read(variables, methods, temp)
        self._environment = dict(os.environ)
        self._state = summary(variables, self._world)
        self._has_acted = True
        self._seen.clear()
        take_reading(self._modules.meters)

    @contextmanager
    def act(self) -> Iterator[None]:
        logging.root.addHandler(self._log)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                yield
            except BaseException as error:
                self._error = error
        logging.root.removeHandler(self._log)
        source = getattr(self._world.redactor, "source", "")
        on_purpose = [
            w for w in warned if "warn(" in source and (w.category is UserWarning or w.category.__name__ in source)
        ]
        self._warning = next((w.message for w in on_purpose if isinstance(w.message, Warning)), None)

    def after(
        self, variables: dict[str, Any], methods: dict[str, list[str]], temp: Any, result: Any = _NOTHING
    ) -> None:
        by_act, calls = take_reading(self._modules.meters)
        report = self.report
        report.update(reached=sorted(self._reached | by_act), reached_by_act=sorted(by_act), calls=self._calls + calls)
        report["changes"] = summary(variables, self._world) != self._state
        if self._error is not None:
            report["raised"] = self._world.kind(type(self._error)).name
            report["raised_on_purpose"] = is_on_purpose(self._error, self._world.modules)
            report["crash"] = describe_crash(self._error, self._error, self._modules)
        elif result is not _NOTHING:
            report["result"] = Snapshot(self._world, _ROOM).take(result)
            report["returned_iterator"] = isinstance(result, Iterator) and not hasattr(result, "read")
            variables = variables | {"@result": result}
        earlier = {json.dumps(reading["subject"]): reading for reading in self._before}
        report["readings"] = self._read(variables, methods, temp)
        for reading in report["readings"]:
            if was := earlier.pop(json.dumps(reading["subject"]), None):
                reading["before"] = was["value"]
        gone = [was["subject"] for was in earlier.values() if was["subject"]["name"] == "@files"]
        report["readings"] += [{"subject": subject, "value": None} for subject in gone if len(subject["path"]) == 1]

    @contextmanager
    def crash(self) -> Iterator[None]:
        """Around all of a request's test. The application may catch the exception before the client can see it."""
        escaped = None
        try:
            with watching(self._modules, self._seen):
                yield
        except Exception as error:
            if not self._has_acted:
                raise
            escaped = error
        is_wrapped = escaped is None or type(escaped).__name__.endswith("ExceptionGroup")
        if cause := self._seen[-1] if is_wrapped and self._seen else escaped:
            self.report["crash"] = describe_crash(cause, escaped, self._modules)

    def row(self, name: str) -> None:
        """The row that is being put into the database. If the replay ends here, that one is to blame."""
        self.report["failed_row"] = name

    def probe(self, number: int, read: Callable[[], Any], before: bool = False) -> None:
        sieve = self._world.redactor
        assert isinstance(sieve, Sieve)
        with suppress(Exception):
            value = read()
            taken = sieve.masked(value) if isinstance(value, str) else literal(self._world, value, {}, lenient=True)
            self.report.setdefault("probed_before" if before else "probed", {})[number] = taken

    @contextmanager
    def check(self, number: int) -> Iterator[None]:
        """Notes a failed check and goes on, so that each check gets the credit for the faults that it catches."""
        try:
            yield
        except Exception:
            self.failed_checks.append(number)

    def _read(self, variables: dict[str, Any], methods: dict[str, list[str]], temp: Any) -> list[dict[str, Any]]:
        if not self._reads:
            return []
        reader = Reader(self._world, variables)
        for name, stream in self._streams.items():
            reader.read(name, stream.getvalue(), [])
        reader.read("@log", [record.getMessage() for record in self._log.buffer], [])
        if self._warning is not None:
            reader.read("@warning", (type(self._warning), str(self._warning)), [])
        if self._environment is not None:
            reader.read_variables("os:environ", {n: v for n, v in os.environ.items() if self._environment.get(n) != v})
        if temp:
            reader.read_files("@files", str(temp))
        if self._error is not None:
            reader.read_error("@error", self._error)
        # Stand-ins go first, since reading an object might call them.
        for name in sorted(variables, key=lambda name: (not hasattr(type(variables[name]), "mock_calls"), name)):
            reader.read(name, variables[name], methods.get(name, []))
        return reader.readings
