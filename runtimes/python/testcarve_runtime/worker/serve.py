"""The warm worker: one request a line on standard input, one answer a line on standard output."""

from __future__ import annotations

import gc
import json
import os
import re
import shutil
import tempfile
import warnings
from functools import partial
from typing import Any

from testcarve_runtime.worker import patience, spawning
from testcarve_runtime.worker.confine import confine
from testcarve_runtime.worker.forking import Outcome, in_child
from testcarve_runtime.worker.jobs import Jobs

_MOST_PATTERNS = 400
_TIMEOUTS_TO_LIST = 60


class Worker:
    def __init__(self, settings: dict[str, Any], jobs: Jobs | None) -> None:
        """Without `jobs` to fork from, each gets a new interpreter."""
        self._settings, self._jobs = settings, jobs
        self._timeout: float = settings["timeout"]

    def survey(self, **arguments: Any) -> Any:
        messages, _ = self._apart("survey", arguments, 6 * self._timeout)
        modules = (source["module"] for source in self._settings["sources"])
        return messages[0] if messages else {"unloadable": dict.fromkeys(modules, "importing it hangs")}

    def describe(self, **arguments: Any) -> Any:
        messages, _ = self._in_a_folder("describe", arguments, 15 * self._timeout)
        return messages[0] if messages else {"failure": "it crashes or hangs as it loads; raise generate.timeout"}

    def loaded(self) -> Any:
        return self._listed("loaded")["paths"]

    def faults(self) -> Any:
        return self._listed("faults")["faults"]

    def replay(self, **arguments: Any) -> Any:
        messages, _ = self._in_a_folder("replay", arguments, self._timeout)
        report: Any = messages[0] if messages else {"failure": f"it crashed or took more than {self._timeout:g} s"}
        for pattern, flags in report.pop("patterns", ()) if len(vars(re)["_cache"]) < _MOST_PATTERNS else ():
            re.compile(pattern, flags)  # or every child would compile them again
        if self._jobs is not None and not self._is_cold and not report["failure"] and report["imported"]:
            self._jobs.load_libraries(report["imported"])  # likewise those that a function imports as it is called
        return report

    def trial(self, **arguments: Any) -> Any:
        seconds = 2 + 10 * max(test["seconds"] for test in arguments["tests"])
        messages, finished = self._in_a_folder("trial", arguments, seconds + self._timeout * self._is_cold)
        if messages and not finished:
            return messages[-1] | {"checks": None}
        return messages[-1] if messages and "checks" in messages[-1] else None

    @property
    def _is_cold(self) -> bool:
        return bool(self._settings.get("cold"))

    def _listed(self, job: str) -> Any:
        """It runs none of the project's code."""
        if self._jobs is None:
            return self._apart(job, {}, _TIMEOUTS_TO_LIST * self._timeout)[0][0]
        found: list[Any] = []
        getattr(self._jobs, job)(found.append)
        return found[0]

    def _in_a_folder(self, job: str, arguments: dict[str, Any], seconds: float) -> Outcome:
        folder = tempfile.mkdtemp(dir=self._settings["temp"])
        try:
            return self._apart(job, arguments, seconds, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _apart(self, job: str, arguments: dict[str, Any], seconds: float, folder: str = "") -> Outcome:
        order = {"job": job, "arguments": arguments, "folder": folder}
        if self._jobs is not None:
            self._jobs.prepare(job, arguments)
            gc.freeze()  # or a collection in the child would copy every page
            return in_child(partial(self._jobs.do, order), seconds)
        while True:
            endless = patience.given_up(self._settings["temp"])
            try:
                return spawning.in_new_process(self._settings, order, seconds)
            except spawning.NotStartedError:
                if patience.given_up(self._settings["temp"]) == endless:
                    raise


def main(settings: dict[str, Any]) -> None:
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    warnings.simplefilter("ignore")
    jobs = None
    if settings["once"] or spawning.forks(settings):
        confine(settings, settings["roots"], settings["temp"])
        jobs = Jobs(settings)
        if settings["once"]:
            spawning.do_once(requests, answers, jobs.do)
    worker = Worker(settings, jobs)
    for line in requests:
        request = json.loads(line)
        answers.write(json.dumps(getattr(worker, request.pop("do"))(**request)).encode() + b"\n")
        answers.flush()
