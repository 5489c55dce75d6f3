"""Python's `MeasuringRig`. Each thread that is asking gets a lane: a sandbox of its own, with a worker in it."""

import subprocess
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import msgspec

from testcarve.languages.python.failures.literals import new_redactor
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.surroundings import variables, visible_paths
from testcarve.languages.python.runtime import WORKER
from testcarve.languages.python.suite.frameworks import framework_of
from testcarve.model.errors import TestcarveError
from testcarve.model.outcomes import Fault
from testcarve.model.trace import Source
from testcarve.model.trials import Attempt, Break, Ending, Lineup, Listing
from testcarve.project.files import files_among
from testcarve.verify.mending import Mender
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

_TIMEOUTS_TO_START = 6


class Setup(NamedTuple):
    collected: Sequence[str]  # the files whose tests are kept warm
    test_files: Collection[str]  # all that belong to the tests
    arguments: Sequence[str] = ()  # for the runner
    read: Collection[str] = ()  # what the tests are known to read, though git may ignore it
    sources: Sequence[Source] = ()  # in which faults are seeded, and branches measured
    overlay: Mapping[str, bytes] = {}  # files to change in the copy
    is_by_a_model: bool = False
    roots: Sequence[str] = ()  # further folders of the project to import from


class _Lane(NamedTuple):
    workers: Workers
    mender: Mender
    cleanups: ExitStack


class PythonRig:
    def __init__(self, project: PythonProject, setup: Setup) -> None:
        self._project, self._setup, self._framework = project, setup, framework_of(project)
        self._files = sorted({*project.files, *files_among(project.root, setup.read)})
        self._idle: SimpleQueue[_Lane] = SimpleQueue()
        self._lock = threading.Lock()
        self._cleanups: list[ExitStack] | None = []
        self._listing: Listing | None = None
        self.caveats: list[str] = []

    def close(self) -> None:
        with self._lock:
            waiting, self._cleanups = self._cleanups or [], None
        for cleanups in waiting:
            cleanups.close()

    def listing(self) -> Listing:
        if self._listing is None:
            self._idle.put(self._new_lane())
        return self._listing or Listing()

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        return self._ask({"tests": tests, "broken": broken, "fresh": fresh})

    def measure(self, tests: Lineup, seconds: float) -> list[Ending]:
        return self._ask({"tests": tests, "broken": None, "fresh": False, "measures": True, "seconds": seconds}).endings

    def weigh(self, tests: Lineup) -> list[Ending]:
        return self._ask({"tests": tests, "broken": None, "fresh": False, "weighs": True}).endings

    def faults(self, path: str) -> list[Fault]:
        lane = self._free_lane()
        found = lane.workers.ask({"do": "faults", "path": path}, list[Fault])
        self._idle.put(lane)
        return found

    def _free_lane(self) -> _Lane:
        try:
            return self._idle.get_nowait()
        except Empty:
            return self._new_lane()

    def _ask(self, request: dict[str, Any]) -> Attempt:
        lane = self._free_lane()
        try:
            attempt = lane.workers.ask({"do": "run", **request}, Attempt)
        except TestcarveError:
            lane.cleanups.close()
            if request["broken"] is None:
                return Attempt([Ending(request["tests"][0][0], "hung")])
            return Attempt(problem="broken, it ends the process that runs the tests")
        has_changed = attempt.is_fresh or any(ending.left_changes for ending in attempt.endings)
        self._idle.put(lane) if not has_changed or lane.mender.mend() else lane.cleanups.close()
        return attempt

    def _new_lane(self) -> _Lane:
        project, cleanups = self._project, ExitStack()
        with self._lock:
            if self._cleanups is None:
                raise TestcarveError("the sandbox has been closed")
            self._cleanups.append(cleanups)
            sandbox = cleanups.enter_context(
                Sandbox(project.root, self._files, project.settings.generate.sandbox, True)
            )
            workers = cleanups.enter_context(closing(Workers(lambda **pipes: self._start(sandbox, pipes))))
            # Ending the worker first lets a thread that waits for it give up its pipes.
            cleanups.callback(sandbox.stop_all)
        for path, content in self._setup.overlay.items():
            (sandbox.project / path).parent.mkdir(parents=True, exist_ok=True)
            (sandbox.project / path).write_bytes(content)
        self.caveats = list(sandbox.caveats())
        self._listing = workers.ask({"do": "warm_up", "files": self._setup.collected}, Listing)
        return _Lane(workers, Mender(sandbox, project.root), cleanups)

    def _start(self, sandbox: Sandbox, pipes: dict[str, Any]) -> subprocess.Popen[bytes]:
        project, setup = self._project, self._setup
        place = project.root if sandbox.is_in_place else sandbox.project
        more_roots = [*setup.roots, *(source.import_root for source in setup.sources if not source.script)]
        environment, roots = variables(project, sandbox, self._framework.folder(project), more_roots)
        if setup.is_by_a_model:
            redactor = new_redactor(project.settings.privacy.secret_names)
            environment = {name: redactor.text(value, name) for name, value in environment.items()}
        settings = {
            "tells_details": setup.is_by_a_model,
            "base": str(sandbox.base),
            "project": str(place),
            "original": str(project.root),
            "folder": str(place / self._framework.subfolder(project)),
            "roots": roots,
            "is_confined": sandbox.is_in_place,
            "fork": project.settings.generate.fork,
            "runner": self._framework.name,
            "arguments": self._framework.arguments(project, setup.arguments).settings,
            "test_files": list(setup.test_files),
            "sources": [msgspec.structs.asdict(source) for source in setup.sources],
            "seconds_to_start": _TIMEOUTS_TO_START * project.settings.generate.timeout,
            "secret_names": project.settings.privacy.secret_names,
        }
        file = sandbox.base / "settings.json"
        file.write_bytes(msgspec.json.encode(settings))
        command = [str(project.interpreter.path), str(WORKER), "prove", str(file)]
        return sandbox.popen(command, environment, visible_paths(project, self._files), **pipes)
