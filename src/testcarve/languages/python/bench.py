"""Runs scenarios, faults and finished tests in the project's own interpreter, inside the sandbox."""

import builtins
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from msgspec.structs import replace

from testcarve.languages.python.layout import Placer
from testcarve.languages.python.markers import carved_tests
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.render.body import Mode
from testcarve.languages.python.render.calls import SPECIAL_MEMBERS
from testcarve.languages.python.render.module import trial_module
from testcarve.languages.python.render.scope import Scope, UnwritableError
from testcarve.languages.python.spelling_fields import missing_in_recordings
from testcarve.languages.python.style import Style
from testcarve.languages.python.suite_runs import Suite
from testcarve.languages.python.worker_launch import ELSEWHERE, HERE, MORE_SEEDS, Launcher
from testcarve.model.catalog import Catalog
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.values import Instance, Named, rewrite, walk
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

_TRIAL_MODULE = "carved_test:"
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
        launcher, sources = Launcher(project, sandbox), evidence.sources.values()
        self._here = launcher.warm_workers(sources, placer.framework, HERE, metered=True)
        self._elsewhere = launcher.warm_workers(sources, placer.framework, ELSEWHERE, metered=False)
        roots, modules = [source.import_root for source in sources], {source.module: source.path for source in sources}
        self._suite = Suite(launcher, placer.framework, roots, modules)
        self.notices = self._suite.notices
        misspelt = missing_in_recordings(project.settings.generate.spellings, evidence)
        self.notices += [*placer.notices, *map("; ".join, misspelt)]
        self._reseeded = [
            launcher.warm_workers(sources, placer.framework, HERE._replace(hash_seed=seed), metered=False)
            for seed in MORE_SEEDS
        ]

    def close(self) -> None:
        for workers in (self._here, self._elsewhere, *self._reseeded):
            workers.close()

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

    def _test(self, scenario: Scenario, mode: Mode) -> dict[str, Any]:
        placer = self._placer
        scope = Scope(placer.packages, Style(framework=placer.framework), hidden_modules=placer.hidden_modules)
        source, name = trial_module(scenario, scope, mode)
        return {"source": source, "name": name, "file": str(self._sandbox.project / "carved_test.py")}

    def _run(self, scenario: Scenario, mode: Mode, workers: Workers, reads: bool) -> Replay:
        try:
            test = self._test(scenario, mode)
        except UnwritableError as error:
            return Replay(failure=str(error))
        request = {"do": "replay", "test": test, "reads": reads, "twice": mode == "audit" and workers is self._here}
        replay = workers.ask(request, Replay)
        if replay.failure:
            replay = replace(replay, failure=replay.failure.replace(f"{self._sandbox.project}/", ""))
        own = {
            _TRIAL_MODULE + declared.name.replace(":", ".").rpartition(".")[2]: declared.name
            for declared in scenario.types
        }
        return rewrite(replay, lambda part: own.get(part, part) if isinstance(part, str) else part) if own else replay

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        return self._run(scenario, "observe", self._elsewhere if elsewhere else self._here, reads)

    def reseeded(self, scenario: Scenario, *, reads: bool = False) -> Iterator[Replay]:
        return (self._run(scenario, "observe", workers, reads) for workers in self._reseeded)

    def audit(self, scenario: Scenario, *, elsewhere: bool = False) -> Replay:
        return self._run(scenario, "audit", self._elsewhere if elsewhere else self._here, False)

    def unsteady_checks(self, scenarios: Sequence[Scenario]) -> list[set[int] | None]:
        requests = [{"do": "replay", "test": self._test(s, "audit"), "reads": False, "twice": False} for s in scenarios]
        with ThreadPoolExecutor(len(self._reseeded)) as threads:
            runs = list(threads.map(lambda workers: [workers.ask(r, Replay) for r in requests], self._reseeded))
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
                keys.add(carved.key)
                test = {"source": None, "name": carved.name, "file": str(file)}
                replay = self._here.ask({"do": "replay", "test": test, "reads": False, "twice": False}, Replay)
                if replay.failure is None:
                    passing.append(verified := Verified(replay, key=carved.key, cost=1, path=path, name=carved.name))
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
        return self._here.ask({"do": "faults"}, list[Fault])

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        for test in tests:
            if test not in self._texts and test.scenario is not None:
                self._texts[test] = self._test(test.scenario, "audit") | {"seconds": test.replay.seconds}
        request = {"do": "trial", "path": fault.path, "index": fault.index, "at_import": fault.at_import}
        request["tests"] = [self._texts[test] for test in tests]
        caught: _Trial | None = self._elsewhere.ask(request, _Trial | None) if tests else None  # type: ignore[arg-type]
        return Catch(tests[caught.test], caught.checks) if caught else None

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
