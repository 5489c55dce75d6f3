"""Runs scenarios, faults and finished tests in the project's own interpreter, inside the sandbox."""

import builtins
import itertools
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from testcarve.languages.python.layout import Placer
from testcarve.languages.python.markers import carved_tests
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.render.body import Mode
from testcarve.languages.python.render.calls import SPECIAL_MEMBERS
from testcarve.languages.python.render.module import trial_module
from testcarve.languages.python.render.scope import UnwritableError
from testcarve.languages.python.runtime import RUNTIMES, WORKER
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.catalog import Catalog
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.values import Instance, Named, rewrite, walk
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

_DAY = 86_400
# Hash seed, zone and seconds added to the clock. Every digit of the time differs between them.
_HERE = ("11", "UTC0", 0)
_ELSEWHERE = ("22", "AAA-13:30", 403 * _DAY + 19_987)
_FINAL_RUNS = {
    "forward": ("3", "BBB+8", 0),
    "reversed": ("4", "CCC-5:45", 790 * _DAY + 40_111),
    "shuffled": ("5", "UTC0", 143 * _DAY + 61_000),
}
_TRIAL_MODULE = "carved_test:"
_BUILTIN_TYPES = [f"builtins:{name}" for name, value in vars(builtins).items() if isinstance(value, type)]


class _Trial(msgspec.Struct):
    test: int
    checks: tuple[int, ...] | None


class _SuiteReport(msgspec.Struct):
    passed: list[str]
    failures: dict[str, str]


class PythonBench:
    def __init__(self, project: PythonProject, evidence: Evidence, placer: Placer, sandbox: Sandbox) -> None:
        self.notices: list[str] = []
        self._project, self._evidence, self._placer, self._sandbox = project, evidence, placer, sandbox
        self._numbers = itertools.count()
        self._texts: dict[Verified, dict[str, Any]] = {}
        self._options = [
            o for o in ToolSettings(project.root).pytest_option("addopts") if o.startswith("--import-mode=")
        ]
        sources = list(evidence.sources.values())
        settings = {
            "sources": [msgspec.structs.asdict(source) for source in sources],
            "roots": list(
                dict.fromkeys([*(source.import_root for source in sources), *project.stack.configured_roots])
            ),
            "timeout": project.settings.generate.timeout,
            "secret_names": project.settings.privacy.secret_names,
            "taught": list(project.settings.generate.spellings),
            "preload": [placer.framework],
        }
        self._here = Workers(partial(self._start, "serve", settings | {"metered": True}, _HERE))
        self._elsewhere = Workers(partial(self._start, "serve", settings | {"metered": False}, _ELSEWHERE))

    def close(self) -> None:
        self._here.close()
        self._elsewhere.close()

    def _start(
        self, job: str, settings: dict[str, Any], where: tuple[str, str, int], **pipes: Any
    ) -> subprocess.Popen[bytes]:
        sandbox, interpreter = self._sandbox, self._project.interpreter
        seed, zone, shift = where
        places = {
            "base": sandbox.base,
            "project": sandbox.project,
            "temp": sandbox.temp,
            "original": self._project.root,
        }
        file = sandbox.base / f"settings-{next(self._numbers)}.json"
        file.write_bytes(
            msgspec.json.encode(settings | {name: str(path) for name, path in places.items()} | {"shift": shift})
        )
        variables = {"PYTHONHASHSEED": seed, "TZ": zone, "PYTHONDONTWRITEBYTECODE": "1"}
        libraries = [path for path in interpreter.sys_path if not self._project.root.is_relative_to(path)]
        visible = [RUNTIMES, *interpreter.prefixes, *(p for p in libraries if p not in interpreter.editable_roots)]
        return sandbox.popen([str(interpreter.path), str(WORKER), job, str(file)], variables, visible, **pipes)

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
        found = self._here.ask({"do": "survey", "names": sorted(names), "environment": environment}, Catalog)
        spellings = self._project.settings.generate.spellings
        return replace(found, spellings=spellings, seedable=("random.",), special_members=SPECIAL_MEMBERS)

    def _test(self, scenario: Scenario, mode: Mode) -> dict[str, Any]:
        source, name = trial_module(scenario, self._placer.packages, self._placer.framework, mode)
        return {"source": source, "name": name, "file": str(self._sandbox.project / "carved_test.py")}

    def _run(self, scenario: Scenario, mode: Mode, elsewhere: bool, reads: bool) -> Replay:
        try:
            test = self._test(scenario, mode)
        except UnwritableError as error:
            return Replay(failure=str(error))
        request = {"do": "replay", "test": test, "reads": reads, "twice": mode == "audit" and not elsewhere}
        replay = (self._elsewhere if elsewhere else self._here).ask(request, Replay)
        own = {
            _TRIAL_MODULE + declared.name.replace(":", ".").rpartition(".")[2]: declared.name
            for declared in scenario.types
        }
        return rewrite(replay, lambda part: own.get(part, part) if isinstance(part, str) else part) if own else replay

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        return self._run(scenario, "observe", elsewhere, reads)

    def audit(self, scenario: Scenario, *, elsewhere: bool = False) -> Replay:
        return self._run(scenario, "audit", elsewhere, False)

    def earlier_tests(self) -> tuple[list[Verified], set[str]]:
        passing, keys = [], set()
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
        return passing, keys

    def faults(self) -> list[Fault]:
        return self._here.ask({"do": "faults"}, list[Fault])

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        for test in tests:
            if test not in self._texts and test.scenario is not None:
                self._texts[test] = self._test(test.scenario, "audit") | {"seconds": test.replay.seconds}
        request = {"do": "trial", "path": fault.path, "index": fault.index, "at_import": fault.at_import}
        caught = (
            self._elsewhere.ask(request | {"tests": [self._texts[test] for test in tests]}, _Trial | None)
            if tests
            else None
        )  # type: ignore[arg-type]
        return caught and Catch(tests[caught.test], caught.checks)

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        return self._placer.lay_out(tests)

    def run_files(self, layout: Layout) -> dict[str, str] | None:
        before = {path: (self._sandbox.project / path) for path in layout.files}
        saved = {path: file.read_bytes() if file.exists() else None for path, file in before.items()}
        for path, file in before.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(layout.files[path])
        try:
            tests = list(dict.fromkeys(layout.tests.values()))
            failures = self.run_tests(tests)
        finally:
            for path, file in before.items():
                file.unlink() if (content := saved[path]) is None else file.write_bytes(content)
        unloaded = {path for path in failures if saved.get(path) is not None} - self._placer.avoided
        self._placer.avoided |= unloaded
        return None if unloaded else {test: failures[test] for test in tests if test in failures}

    def run_tests(self, tests: list[str]) -> dict[str, str]:
        """Why each test failed in any of the orders. A key that is only a path is a file that did not load."""
        with ThreadPoolExecutor(len(_FINAL_RUNS)) as threads:
            reports = list(threads.map(partial(self._run_suite, tests), _FINAL_RUNS))
        is_stopped = not any(report.passed or report.failures for report in reports)
        if is_stopped and self._placer.framework == "pytest" and "--noconftest" not in self._options:
            self._options.append("--noconftest")
            self.notices.append(
                "pytest cannot start with this project's conftest.py, so the tests were verified without it"
            )
            return self.run_tests(tests)
        failures = {}
        for report in reports:
            for test in set(tests) - set(report.passed):
                failures[test] = report.failures.get(test.partition("::")[0], "it did not run")
            failures |= report.failures
        return failures

    def _run_suite(self, tests: list[str], order: str) -> _SuiteReport:
        project, sources = self._project, self._evidence.sources.values()
        editable = [root.relative_to(project.root).as_posix() for root in project.interpreter.editable_roots]
        settings = {
            "tests": tests,
            "order": order,
            "framework": self._placer.framework,
            "options": self._options,
            "roots": editable + [source.import_root for source in sources if "--noconftest" in self._options],
            "modules": {source.module: source.path for source in sources},
        }
        process = self._start("suite", settings, _FINAL_RUNS[order], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            output, errors = process.communicate(timeout=project.settings.generate.timeout * (3 + len(tests) / 10))
        except subprocess.TimeoutExpired as error:
            raise TestcarveError(
                "the tests hang when they run together; raise generate.timeout, or name a TARGET"
            ) from error
        finally:
            self._sandbox.stop(process)
        if not output:
            raise TestcarveError(
                f"{self._placer.framework} crashed in the sandbox:\n{errors.decode(errors='replace')[-1500:]}"
            )
        return msgspec.json.decode(output, type=_SuiteReport)
