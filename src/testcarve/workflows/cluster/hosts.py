"""What answers on a worker: the same rig and bench as here, over the worker's own copy of the project."""

import dataclasses
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from testcarve.languages.python.suite.runner import PythonRunner
from testcarve.model.errors import UsageError
from testcarve.model.outcomes import Fault, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.trials import Attempt, Break, Lineup, Rig
from testcarve.project.settings import Settings
from testcarve.store import Store
from testcarve.workflows.benches import Job, Workbench
from testcarve.workflows.selecting import Situation, runner_for


@dataclasses.dataclass(frozen=True)
class RigOrder:
    settings: Settings
    arguments: Sequence[str]
    tests: Collection[str]
    collected: Sequence[str]
    read: Collection[str]
    import_roots: Sequence[str]  # those that an editable install adds on the client

    @contextmanager
    def host(self, root: Path) -> Iterator["_RigHost"]:
        with Store.open(root) as store:
            runner = runner_for(root, _at_home(self.settings), store, self.arguments)
            if isinstance(runner, PythonRunner):
                runner.import_roots = self.import_roots
            situation = Situation(root, store, runner)
            runner.prepare(situation.now.files)
            code = runner.code(situation.ripples, situation.now.files, self.tests)
            with closing(runner.rig(code, self.collected, self.read)) as rig:
                yield _RigHost(rig)


class _RigHost(NamedTuple):
    rig: Rig

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> tuple[Attempt, list[str]]:
        return self.rig.run(tests, broken, fresh), self.rig.caveats


@dataclasses.dataclass(frozen=True)
class BenchOrder:
    set_up: Callable[[Job], AbstractContextManager[Workbench]]
    job: Job
    unloadable: Mapping[str, str]  # the modules that do not load on the client either

    @contextmanager
    def host(self, root: Path) -> Iterator["_BenchHost"]:
        with self.set_up(self.job._replace(root=root, settings=_at_home(self.job.settings))) as workbench:
            for module, why in workbench.services.prepare().unloadable.items():
                if module not in self.unloadable:
                    raise UsageError(f"a worker cannot load {module} ({why}); install the project's dependencies there")
            yield _BenchHost(workbench)


class _BenchHost:
    def __init__(self, workbench: Workbench) -> None:
        self._bench, self._sandbox = workbench.bench, workbench.sandbox
        self._earlier: dict[tuple[str, str], Verified] | None = None
        self._lock = threading.Lock()

    def call(self, method: str, scenario: Scenario, options: dict[str, bool]) -> tuple[Replay, list[str]]:
        return getattr(self._bench, method)(scenario, **options), list(self._sandbox.caveats())

    def trial(self, fault: Fault, tests: list[Verified]) -> tuple[Any, list[str]]:
        """The place of the test that caught it, with the checks that did; False if an earlier test fails here."""
        own = [test if test.scenario else self._earlier_tests().get((test.path, test.name)) for test in tests]
        if None in own:
            return False, []
        catch = self._bench.trial(fault, list(filter(None, own)))
        return catch and (own.index(catch.test), catch.checks), list(self._sandbox.caveats())

    def _earlier_tests(self) -> dict[tuple[str, str], Verified]:
        with self._lock:
            if self._earlier is None:
                self._earlier = {(test.path, test.name): test for test in self._bench.earlier_tests()[0]}
            return self._earlier


def _at_home(settings: Settings) -> Settings:
    """With the interpreter that the worker's own variable names, or else the client's if that is here too."""
    named = settings.generate.python
    python = os.environ.get("TESTCARVE_GENERATE_PYTHON") or (named if named and os.path.isabs(named) else None)
    is_here = python is not None and (python != named or os.path.exists(python))
    return replace(settings, generate=replace(settings.generate, python=python if is_here else None))
