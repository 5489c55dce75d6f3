"""Runs scenarios, faults and finished tests in the project's own interpreter, inside the sandbox."""

import builtins
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from testcarve.languages.python.crews import Crew, Crews
from testcarve.languages.python.layout import Placer
from testcarve.languages.python.markers import carved_tests
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.rehearsal import Rehearsal, suite_for
from testcarve.languages.python.render.body import Mode
from testcarve.languages.python.render.bugs import is_marked
from testcarve.languages.python.render.calls import SPECIAL_MEMBERS
from testcarve.languages.python.render.module import loading_module, trial_module
from testcarve.languages.python.render.scope import Scope, UnwritableError
from testcarve.languages.python.services.django_project import is_configuration
from testcarve.languages.python.services.plans import Description
from testcarve.languages.python.spelling_fields import missing_in_recordings
from testcarve.languages.python.worker_launch import MORE_SEEDS, Launcher
from testcarve.model.catalog import Catalog
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.services import Service
from testcarve.model.values import Instance, Named, rewrite, walk
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

_TRIAL_MODULE = "carved_test:"
_REQUEST = re.compile(rb"client\.\w+\(")
_BUILTIN_TYPES = [f"builtins:{name}" for name, value in vars(builtins).items() if isinstance(value, type)]


class _Trial(msgspec.Struct):
    test: int
    checks: tuple[int, ...] | None


class _Survey(Catalog, frozen=True):
    hidden_modules: frozenset[str] = frozenset()


class PythonBench:
    def __init__(self, project: PythonProject, evidence: Evidence, placer: Placer, sandbox: Sandbox) -> None:
        self._project, self._evidence, self._placer, self._sandbox = project, evidence, placer, sandbox
        self._texts: dict[Verified, dict[str, Any]] = {}
        self._services: dict[str, Service] = {}  # by the file of their tests
        self._crew_of_earlier: dict[Verified, Crew] = {}
        self._standing: dict[tuple[Verified, Workers], bool] = {}
        self.launcher = launcher = Launcher(project, sandbox)
        launcher.django, launcher.serves = placer.django, any(process.requests for process in evidence.processes)
        sources = evidence.sources.values()
        self._crews = Crews(partial(launcher.warm_workers, sources, placer.framework), self._loading)
        self._suite = suite_for(launcher, placer, list(sources))
        self.notices = self._suite.notices
        misspelt = missing_in_recordings(project.settings.generate.spellings, evidence)
        self.notices += [*placer.notices, *map("; ".join, misspelt)]

    def close(self) -> None:
        self._crews.close()

    def rehearsal(self) -> Rehearsal:
        launcher, placer, sources = self.launcher, self._placer.portable(), list(self._evidence.sources.values())
        return Rehearsal(self._project, placer, sources, launcher.django, launcher.serves, launcher.has_postgres)

    @property
    def _here(self) -> Workers:
        return self._crews.of(None).here

    def describe(self, service: Service, variables: Mapping[str, str]) -> Description:
        """Loads it as a first test would."""
        try:
            test = self._loading(service)
        except UnwritableError as error:
            return Description(str(error))
        found = self._crews.trying.ask({"do": "describe", "test": test, "variables": variables}, Description)
        return replace(found, failure=found.failure and self._without_scratch(found.failure))

    def try_out(self, scenario: Scenario) -> Replay:
        """A replay in a process that has loaded nothing of the project yet."""
        replay = self._run(scenario, "observe", self._crews.trying, False)
        self._crews.libraries.update(dict.fromkeys(replay.imported))
        return replay

    def warm_up(self, service: Service) -> None:
        """Learns which libraries it loads, so that no fork has to."""
        request = {"do": "replay", "test": self._loading(service), "reads": False, "twice": False}
        self._crews.libraries.update(dict.fromkeys(self._crews.trying.ask(request, Replay).imported))

    def settle_on(self, service: Service) -> None:
        if service.client != "django":
            self._services[self._placer.file_for_requests(service)] = service

    def catalog(self) -> Catalog:
        evidence = self._evidence
        names = {*_BUILTIN_TYPES, *(symbol.name for symbol in evidence.symbols.values())}
        for declared in evidence.types.values():
            names.update([] if declared.origin == "outside" else [declared.name], declared.bases)
        for call in (call for process in evidence.processes for call in process.calls.values()):
            names.update(name for name, _ in call.state)
            names.update(part.name for part in walk(call) if isinstance(part, Named | Instance) and part.name)
        names -= {name for name, declared in evidence.types.items() if declared.origin == "outside"}
        setups = [setup.effect for process in evidence.processes for setup in process.setups]
        environment = {effect.target: effect.answer for effect in setups if isinstance(effect.answer, str)}
        found = self._here.ask({"do": "survey", "names": sorted(names), "environment": environment}, _Survey)
        self._placer.hidden_modules = found.hidden_modules
        spellings = self._project.settings.generate.spellings
        return replace(
            found, spellings=spellings, seedable=("random.",), special_members=SPECIAL_MEMBERS, hash_member="__hash__"
        )

    def _scope(self) -> Scope:
        placer = self._placer
        return Scope(placer.packages, placer.plain_style(), hidden_modules=placer.hidden_modules)

    def _as_test(self, source: str, name: str) -> dict[str, Any]:
        return {"source": source, "name": name, "file": str(self._sandbox.project / "carved_test.py")}

    def _test(self, scenario: Scenario, mode: Mode) -> dict[str, Any]:
        return self._as_test(*trial_module(scenario, self._scope(), mode))

    def _loading(self, service: Service) -> dict[str, Any]:
        return self._as_test(*loading_module(service, self._scope()))

    def _without_scratch(self, text: str) -> str:
        return text.replace(f"{self._sandbox.project}/", "")

    def _workers(self, scenario: Scenario, elsewhere: bool) -> Workers:
        crew = self._crews.of(scenario.service)
        return crew.elsewhere if elsewhere else crew.here

    def _run(self, scenario: Scenario, mode: Mode, workers: Workers, reads: bool, twice: bool = False) -> Replay:
        try:
            test = self._test(scenario, mode)
        except UnwritableError as error:
            return Replay(failure=str(error))
        request = {"do": "replay", "test": test, "reads": reads, "twice": twice}
        replay = workers.ask(request, Replay)
        if replay.failure:
            replay = replace(replay, failure=self._without_scratch(replay.failure))
        own = {
            _TRIAL_MODULE + declared.name.replace(":", ".").rpartition(".")[2]: declared.name
            for declared in scenario.types
        }
        return rewrite(replay, lambda part: own.get(part, part) if isinstance(part, str) else part) if own else replay

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        return self._run(scenario, "observe", self._workers(scenario, elsewhere), reads)

    def reseeded(self, scenario: Scenario, *, reads: bool = False) -> Iterator[Replay]:
        return (self._run(scenario, "observe", workers, reads) for workers in self._crews.of(None).reseeded)

    def audit(self, scenario: Scenario, *, elsewhere: bool = False, once: bool = False) -> Replay:
        return self._run(scenario, "audit", self._workers(scenario, elsewhere), False, twice=not (elsewhere or once))

    def unsteady_checks(self, scenarios: Sequence[Scenario]) -> list[set[int] | None]:
        requests = [{"do": "replay", "test": self._test(s, "audit"), "reads": False, "twice": False} for s in scenarios]
        crews = [self._crews.of(scenario.service) for scenario in scenarios]

        def under(seed: int) -> list[Replay]:
            return [crew.reseeded[seed].ask(request, Replay) for crew, request in zip(crews, requests, strict=True)]

        with ThreadPoolExecutor(len(MORE_SEEDS)) as threads:
            runs = list(threads.map(under, range(len(MORE_SEEDS))))
        return [
            None if any(r.failure for r in replays) else {number for r in replays for number in r.failed_checks}
            for replays in zip(*runs, strict=True)
        ]

    def earlier_tests(self) -> tuple[list[Verified], set[str]]:
        passing, failing, keys = [], [], set()
        for path in self._project.files:
            file = self._sandbox.project / path
            if not (path.endswith(".py") and file.is_file() and b"# carved " in (source := file.read_bytes())):
                continue
            try:
                found = carved_tests(source, path)
            except UsageError as error:
                self.notices.append(str(error))
                continue
            for carved in found:
                if is_marked(b"\n".join(source.splitlines()[carved.first_line - 1 : carved.last_line])):
                    continue  # it is expected to fail, so it neither protects nor needs an update
                keys.add(carved.key)
                test = {"source": None, "name": carved.name, "file": str(file)}
                crew = self._crews.of(self._services.get(path))
                replay = crew.here.ask({"do": "replay", "test": test, "reads": False, "twice": False}, Replay)
                if replay.failure is None:
                    asks = _REQUEST.search(b"\n".join(source.splitlines()[carved.first_line : carved.last_line]))
                    declared = frozenset(self._evidence.sources if asks and self.launcher.serves else ())
                    verified = Verified(replay, key=carved.key, cost=1, path=path, name=carved.name, declared=declared)
                    passing.append(verified)
                    self._crew_of_earlier[verified] = crew
                    self._texts[verified] = test | {"seconds": replay.seconds}
                else:
                    failing.append(f"{path}::{carved.name}")
        if failing:
            more = f" and {len(failing) - 1} more" if len(failing) > 1 else ""
            self.notices.append(
                f"earlier tests that do not pass here were not counted: {failing[0]}{more}; see `testcarve update`"
            )
        return passing, keys

    def faults(self) -> list[Fault]:
        crew = self._crews.of(next(iter(self._services.values()), None))
        faults = crew.here.ask({"do": "faults"}, list[Fault])
        return [f for f in faults if not (self._placer.django and is_configuration(f.path) and f.at_import)]

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        for test in tests:
            if test not in self._texts and test.scenario is not None:
                self._texts[test] = self._test(test.scenario, "audit") | {"seconds": test.replay.seconds}
        crews = [
            self._crew_of_earlier.get(t) or self._crews.of(t.scenario.service if t.scenario else None) for t in tests
        ]
        for crew in dict.fromkeys(crews):
            lineup = [test for test, own in zip(tests, crews, strict=True) if own is crew]
            workers = crew.elsewhere
            if fault.at_import and self._placer.django:
                workers = crew.cold if fault.path in crew.loaded_by_setting_up else crew.set_up
            elif fault.at_import and crew is not self._crews.of(None):
                workers = crew.cold
            request = {"do": "trial", "path": fault.path, "index": fault.index, "at_import": fault.at_import}
            request["tests"] = [self._texts[test] for test in lineup]
            caught: _Trial | None = workers.ask(request, _Trial | None)  # type: ignore[arg-type]
            if caught and (workers is crew.elsewhere or self._stands(lineup[caught.test], workers)):
                return Catch(lineup[caught.test], caught.checks)
        return None

    def _stands(self, test: Verified, workers: Workers) -> bool:
        """Whether it passes there unbroken. Otherwise it would seem to catch every fault."""
        if (test, workers) not in self._standing:
            replay = workers.ask({"do": "replay", "test": self._texts[test], "reads": False, "twice": False}, Replay)
            self._standing[test, workers] = not (replay.failure or replay.failed_checks)
        return self._standing[test, workers]

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        return self._placer.lay_out(tests)

    def run_files(self, layout: Layout) -> dict[str, str] | None:
        tests = list(dict.fromkeys(layout.tests.values()))
        with self._suite.holding(layout.files) as existing:
            failures = self.run_tests(tests)
        unloaded = (existing & set(failures)) - self._placer.avoided
        self._placer.avoided |= unloaded
        return None if unloaded else {test: failures[test] for test in tests if test in failures}

    def run_tests(self, tests: list[str]) -> dict[str, str]:
        """Why each test failed in any of the orders. A key that is only a path is a file that did not load."""
        return self._suite.failures(tests)
