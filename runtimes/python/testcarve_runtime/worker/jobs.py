"""The loaded project, and the jobs that are each done on it in a process of their own."""

from __future__ import annotations

import importlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from testcarve_runtime.worker import guard, hashing, models, with_django
from testcarve_runtime.worker.fixtures import run_test
from testcarve_runtime.worker.forking import Send
from testcarve_runtime.worker.limits import limit_processor
from testcarve_runtime.worker.literals import Sieve
from testcarve_runtime.worker.meter import take_reading
from testcarve_runtime.worker.modules import Modules
from testcarve_runtime.worker.observer import Observer
from testcarve_runtime.worker.patience import Patience
from testcarve_runtime.worker.state import module_state, spoils
from testcarve_runtime.worker.survey import survey
from testcarve_runtime.world import World

_TEST_MODULE = "carved_test"
_LEAST_IMPORT_SECONDS = 10
_SECONDS_OF_A_SLOW_IMPORT = 0.05


class Jobs:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._timeout: float = settings["timeout"]
        self._temp: str = settings["temp"]
        patience = Patience(max(3 * self._timeout, _LEAST_IMPORT_SECONDS), self._temp)
        self._modules = Modules(settings["project"], settings["sources"], settings["metered"], patience)
        self._sieve = Sieve(settings["secret_names"])
        self._world = World(self._sieve, lambda record: None, settings["taught"])
        self._world.modules = {source["module"]: source["module"] for source in settings["sources"]}
        self._compiled: dict[str, CodeType] = {}
        for name in ("asyncio", *settings["preload"]):
            importlib.import_module(name)
        self._settings = settings
        self._django = settings.get("django")
        self._is_cold = bool(settings.get("cold"))  # each fork loads the project itself
        if "first" in settings or self._is_cold:
            hashing.cheapen()
        if self._django and (settings.get("set_up") or not self._is_cold):
            with_django.start(settings, is_fork=False)
        if (first := settings.get("first")) and not self._is_cold:
            exec(self._compile(first), {"__file__": first["file"]})
        if not self._is_cold:
            self._modules.load_all()
        self._import(settings.get("libraries", ()))
        if self._django and (settings.get("set_up") or not self._is_cold):
            with_django.warm(settings["project"], has_views=not self._is_cold)
        self._libraries = set(sys.modules)
        if self._is_cold:
            self._modules.compile_all()
        self._at_import = take_reading(self._modules.meters)[0]
        self._modules.index_functions()
        self._world.survey_modules()
        self._sieve.study(settings["project"], self._modules.loaded())
        self._sieve.sandbox = settings["base"]
        self._pristine = module_state(self._modules.loaded(), self._world)

    def load_libraries(self, names: Iterable[str]) -> None:
        self._import(names)
        self._libraries = set(sys.modules)
        take_reading(self._modules.meters)  # what they ran of the project is no later replay's doing

    def _import(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(Exception):
                importlib.import_module(name)

    def prepare(self, job: str, arguments: dict[str, Any]) -> None:
        """Before a fork: what each child would otherwise work out again."""
        if job == "trial":
            self._modules.mutator(arguments["path"])
            for test in arguments["tests"]:
                self._compile(test)
        elif job == "replay" and arguments["test"]["source"] is None:
            self._compile(arguments["test"])

    def do(self, order: dict[str, Any], send: Send) -> None:
        """With a folder, that is all that it may write."""
        if folder := order["folder"]:
            guard.allow_writes([folder, os.path.join(self._settings["temp"], with_django.SHARED)])
            os.environ["TMPDIR"] = tempfile.tempdir = self._temp = folder
        getattr(self, order["job"])(send, **order["arguments"])

    def survey(self, send: Send, names: list[str], environment: dict[str, str]) -> None:
        os.environ.update({} if self._django else environment)
        if not self._django:  # its models cannot be imported twice
            self._modules.forget()
        send(survey(self._modules, names))

    def describe(self, send: Send, test: dict[str, Any], variables: dict[str, str]) -> None:
        """The service's models, once `test` has loaded it. In a cold worker only."""
        os.environ.update(variables)
        failure = self._run(test, Observer(self._modules, self._world, False))
        is_django = bool(self._django)
        send(
            {"failure": failure}
            | ({} if failure and is_django else models.describe(self._world, self._modules, is_django))
        )

    def loaded(self, send: Send) -> None:
        send({"paths": list(filter(self._modules.is_loaded, self._modules.sources))})

    def faults(self, send: Send) -> None:
        early = {"at_import": True, "ran_at_import": True}
        send({"faults": [f | early if f["spot"] in self._at_import else f for f in self._modules.faults()]})

    def replay(self, send: Send, test: dict[str, Any], reads: bool, twice: bool) -> None:
        """`twice` runs it again in the same process, to see whether it leaves state behind."""
        known = set(re._cache)  # type: ignore[attr-defined]
        observer = Observer(self._modules, self._world, reads)
        started = time.process_time()
        failure = self._run(test, observer)
        seconds = time.process_time() - started
        report = observer.report | {"failure": failure, "seconds": seconds}
        if failure is None and observer.failed_checks:
            report["failed_checks"] = observer.failed_checks
        if "reached" not in report:
            reached, report["calls"] = take_reading(self._modules.meters)
            report["reached"] = sorted(reached)
        if twice and failure is None:
            first = module_state(self._modules.loaded(), self._world)
            failure = self._run(test, again := Observer(self._modules, self._world, False))
            second = module_state(self._modules.loaded(), self._world)
            report["leaks"] = (
                failure is not None
                or again.failed_checks != observer.failed_checks
                or spoils(self._pristine, first)
                or first != second
            )
        patterns = [key[1:] for key in set(re._cache) - known if key[0] is str]  # type: ignore[attr-defined]
        is_worth_telling = self._is_cold or seconds > _SECONDS_OF_A_SLOW_IMPORT
        imported = [name for name in list(sys.modules) if name not in self._libraries] if is_worth_telling else []
        report["imported"] = [name for name in imported if self._world.place(name)[1] == "library"]
        send(report | {"patterns": patterns})

    def trial(self, send: Send, path: str, index: int, at_import: bool, tests: list[dict[str, Any]]) -> None:
        """Run tests against one fault until one of them catches it."""
        slack = 0.5 if self._settings.get("serves") else 0.08  # a framework takes its time over a page of error
        self._modules.seed(path, index, at_import)
        for number, test in enumerate(tests):
            send({"test": number})
            limit_processor(test["seconds"] * 4 + (self._timeout if self._is_cold else 1 if at_import else slack))
            observer = Observer(self._modules, self._world, False)
            failure = self._run(test, observer)
            if at_import and observer.report.get("failed_row"):
                continue  # a broken model refuses the test's own rows, which shows nothing of the service
            if failure is not None or observer.failed_checks:
                send({"test": number, "checks": None if failure else observer.failed_checks})
                return

    def _compile(self, test: dict[str, Any]) -> CodeType:
        """A test without source is one of those in its file."""
        key = test["source"] or test["file"]
        if key not in self._compiled:
            source = test["source"] or Path(test["file"]).read_bytes()
            self._compiled[key] = compile(source, test["file"], "exec", dont_inherit=True)
        return self._compiled[key]

    def _run(self, test: dict[str, Any], observer: Observer) -> str | None:
        """Returns why the test failed, if it did."""
        module = sys.modules[_TEST_MODULE] = ModuleType(_TEST_MODULE)
        vars(module).update(observer=observer, __file__=test["file"])
        self._sieve.test = test["source"] or ""
        refusals = len(guard.violations)
        failure = None
        try:
            observer.capture_output()
            if self._django:
                with_django.start(self._settings, is_fork=True)
            exec(self._compile(test), vars(module))
            run_test(vars(module), test["name"], self._temp)
        except BaseException as error:
            failure = f"it raised {type(error).__name__}"
            if not self._sieve.secrets_in(text := str(error)[:200]):
                failure += f": {text}"
        if len(guard.violations) > refusals:
            return f"it reaches outside the sandbox: {guard.violations[-1]}"
        return failure
