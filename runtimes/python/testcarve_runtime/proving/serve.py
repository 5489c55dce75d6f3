"""The worker that tries the project's own tests: one request a line in, one answer a line out.

It loads none of the project. A *warm* fork of it collects the tests once, and is forked again for each lineup. A lineup
that must see the project being imported is *fresh*, and has a fork that collects only its files. Where there is
no fork, every lineup is fresh, in a new interpreter.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import IO, Any, NoReturn

from testcarve_runtime.proving.breaks import Emptier
from testcarve_runtime.proving.cases import Collect, Collected, Nothing
from testcarve_runtime.proving.containing import contain
from testcarve_runtime.proving.endings import Endings
from testcarve_runtime.proving.running import endings_of, run_lineup
from testcarve_runtime.proving.swapping import LiveCode
from testcarve_runtime.suite import garbage
from testcarve_runtime.worker import spawning
from testcarve_runtime.worker.forking import Outcome, Patience, Send, in_child
from testcarve_runtime.worker.modules import Modules

_SLOWER_IF_WATCHED = 4
_UNLISTED = {"unloaded": {"": "collecting it hangs or dies"}}


class Worker:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._project = settings, settings["project"]
        self._collect: Collect = importlib.import_module(f"{__package__}.with_{settings['runner']}").collect
        self._emptier, self._endings = Emptier(self._project), Endings(settings)
        self._modules = Modules(self._project, settings["sources"], metered=False) if settings["sources"] else None
        self._warm: tuple[IO[bytes], IO[bytes]] | None = None
        self._warm_files: frozenset[str] = frozenset()

    def warm_up(self, files: list[str]) -> Any:
        """Returns the tests of these files, and why any does not load."""
        if not files:
            return {}
        if not spawning.forks(self._settings):
            messages, _ = self._apart({"job": "_list_tests", "files": files}, self._settings["seconds_to_start"])
            return messages[0] if messages else _UNLISTED
        (requests, to_warm), (from_warm, answers) = os.pipe(), os.pipe()
        child = os.fork()
        if child == 0:
            os.close(to_warm)
            self._serve_warm(files, open(requests, "rb"), open(answers, "wb"))  # noqa: SIM115
        os.close(requests)
        os.close(answers)
        self._warm = open(to_warm, "wb"), open(from_warm, "rb")  # noqa: SIM115
        is_ready = select.select([from_warm], [], [], self._settings["seconds_to_start"])[0]
        found = json.loads((is_ready and self._warm[1].readline()) or b"{}")
        if found.get("can_fork"):
            self._warm_files = frozenset(files)
        else:
            os.kill(child, signal.SIGKILL)
        return found or _UNLISTED

    def faults(self, path: str) -> Any:
        messages, _ = self._apart({"job": "_list_faults", "path": path}, self._settings["seconds_to_start"])
        return messages[0]["faults"] if messages else []

    def run(self, **request: Any) -> Any:
        broken, on_disk = request["broken"], nullcontext()
        if broken is not None and broken["fault"] is None:
            try:
                emptied = self._emptier.emptied(broken["path"], broken["line"])
            except (OSError, SyntaxError, KeyError, ValueError):
                return {"problem": f"{broken['path']} is not in the sandbox as it was read"}
            if emptied is None:
                return {"is_idle": True}
            broken.update(name=emptied.name, body=emptied.body)
            on_disk = self._emptier.on_disk(broken["path"], emptied.source)  # type: ignore[assignment]
        elif broken is not None and self._modules is not None:
            request["fresh"] |= self._modules.mutator(broken["path"]).faults[broken["fault"]].function is None
        if not request["tests"]:
            return {}
        with on_disk:
            endings, is_fresh = self._try(request)
        if broken is not None and endings and "from_line" in (last := endings[-1]):
            seconds = _SLOWER_IF_WATCHED * dict(request["tests"])[last["test"]]
            unbroken = {"tests": [(last["test"], seconds)], "broken": None, "from_line": last["from_line"]}
            (seen,), _ = self._try(request | unbroken)
            last["checks"] = seen["status"] == "passed" and seen["checks"]
            last["left_changes"] |= seen["left_changes"]
        return {"endings": endings, "is_fresh": is_fresh}

    def _try(self, request: dict[str, Any]) -> tuple[Any, bool]:
        files = list(dict.fromkeys(test.partition("::")[0] for test, _ in request["tests"]))
        if not request["fresh"] and self._warm_files.issuperset(files) and (found := self._ask_warm(request)):
            return found, False
        return self._run_fresh(files, request), True

    def _ask_warm(self, request: dict[str, Any]) -> Any:
        assert self._warm is not None
        with suppress(OSError, ValueError):
            _tell(self._warm[0], request)
            return json.loads(self._warm[1].readline())
        self._warm_files = frozenset()
        return None

    def _run_fresh(self, files: list[str], request: dict[str, Any]) -> Any:
        if self._modules is not None:
            self._modules.compile_all()
        order = {"job": "_load_and_run", "files": files, "request": request}
        return endings_of(partial(self._apart, order), request, self._settings["seconds_to_start"])

    def _apart(self, order: dict[str, Any], seconds: Patience) -> Outcome:
        if spawning.forks(self._settings):
            return in_child(partial(self.do, order), seconds)
        return spawning.in_new_process(self._settings, order, seconds)

    def do(self, order: dict[str, Any], send: Send) -> None:
        """In the process of one job."""
        getattr(self, order.pop("job"))(send, **order)

    def _list_faults(self, send: Send, path: str) -> None:
        sources = [source for source in self._settings["sources"] if source["path"] == path]
        send({"faults": Modules(self._project, sources, metered=True).faults()})

    def _list_tests(self, send: Send, files: list[str]) -> None:
        def then(collected: Collected) -> NoReturn:
            send(self._listing(collected))
            os._exit(0)

        self._hand_over(files, then)

    def _listing(self, collected: Collected) -> dict[str, Any]:
        unloaded = {path: self._endings.described(error) for path, error in collected.unloaded.items()}
        return {"tests": list(collected.cases), "unloaded": unloaded}

    def _load_and_run(self, send: Send, files: list[str], request: dict[str, Any]) -> None:
        broken = request["broken"]
        sys.dont_write_bytecode = broken is not None
        garbage.postpone()
        modules = self._metered() if request.get("measures") else self._modules
        if modules is not None and broken is not None:
            modules.seed(broken["path"], broken["fault"], at_import=True)

        def then(collected: Collected) -> NoReturn:
            garbage.resume()
            run_lineup(collected, request, self._endings, modules.meters if modules else [], send)
            send(None)
            os._exit(0)

        self._hand_over(files, then)

    def _metered(self) -> Modules | None:
        return self._modules and Modules(self._project, self._settings["sources"], metered=True)

    def _hand_over(self, files: list[str], then: Callable[[Collected], NoReturn]) -> NoReturn:
        try:
            self._collect(self._settings, files, then)
        except BaseException as error:
            then(Nothing(error))
        then(Nothing(RuntimeError("the runner did not come to its tests")))

    def _serve_warm(self, files: list[str], requests: IO[bytes], answers: IO[bytes]) -> NoReturn:
        def then(collected: Collected) -> NoReturn:
            try:
                live = LiveCode(os.path.join(os.path.realpath(self._project), ""))
                if modules is not None:
                    modules.index_functions()
                gc.freeze()  # or a collection in a child would copy every page
                garbage.resume()
                can_fork = collected.can_fork and threading.active_count() == 1
                _tell(answers, self._listing(collected) | {"can_fork": can_fork})
                for line in requests:
                    _tell(answers, self._run_warm(collected, json.loads(line), live, modules))
            finally:
                os._exit(0)

        try:
            garbage.postpone()
            modules = self._metered()
            self._hand_over(files, then)
        finally:
            os._exit(0)

    def _run_warm(self, collected: Collected, request: dict[str, Any], live: LiveCode, modules: Modules | None) -> Any:
        broken = request["broken"]
        apply: Callable[[], object] | None = None
        if modules is not None and broken is not None:
            modules.mutator(broken["path"])
            apply = partial(modules.seed, broken["path"], broken["fault"], at_import=False)
        elif broken is not None:
            file = os.path.join(self._project, broken["path"])
            apply = live.swap(file, broken["line"], broken["name"], broken["body"])
        if (first := request["tests"][0][0]) in collected.cases:
            self._endings.prepare(collected.cases[first])
            collected.prepare(first)

        def job(send: Send) -> None:
            sys.dont_write_bytecode = broken is not None
            if apply is not None:
                apply()
            run_lineup(collected, request, self._endings, modules.meters if modules else [], send)

        return endings_of(partial(in_child, job), request, self._settings["seconds_to_start"])


def _tell(pipe: IO[bytes], message: Any) -> None:
    pipe.write(json.dumps(message).encode() + b"\n")
    pipe.flush()


def main(settings: dict[str, Any]) -> None:
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.chdir(settings["folder"])
    if settings["once"] or spawning.forks(settings):
        contain(settings)
    worker = Worker(settings)
    sys.path.insert(0, settings["folder"])  # as `python -m` and `python manage.py` have it
    os.dup2(nowhere, 2)
    gc.freeze()
    if settings["once"]:
        spawning.do_once(requests, answers, worker.do)
    for line in requests:
        request = json.loads(line)
        _tell(answers, getattr(worker, request.pop("do"))(**request))
