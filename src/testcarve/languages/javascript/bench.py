"""Runs scenarios, faults and finished tests in the project's own Node, inside the sandbox."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.javascript.layout import Placer
from testcarve.languages.javascript.markers import KNOWN_BUG
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import imports_of
from testcarve.languages.javascript.rehearsal import NodeRehearsal
from testcarve.languages.javascript.render.blocks import TRIAL_FILE, TRIAL_TITLE, trial_file
from testcarve.languages.javascript.render.body import Mode
from testcarve.languages.javascript.render.code import UnwritableError
from testcarve.languages.javascript.render.scope import GLOBAL, Exports
from testcarve.languages.javascript.runners import Runner, why_unloaded
from testcarve.model.catalog import Catalog
from testcarve.model.errors import TestcarveError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.trace import Parameter
from testcarve.project.files import content_of
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

T = TypeVar("T")

# Each has its zone, and the seconds by which its clock is ahead.
_HERE, _ELSEWHERE = ("UTC", 0), ("Pacific/Chatham", 403 * 86_400 + 19_043)
_FINAL_ZONE = "America/St_Johns"
_MORE_TRIES = 3  # JavaScript has no hash seed, but a result may depend on chance
_ERRORS = ("Error", "EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError")
_HARMLESS = (
    "Array",
    "BigInt",
    "Boolean",
    "Date",
    "Map",
    "Number",
    "Object",
    "RegExp",
    "Set",
    "String",
    "parseFloat",
    "parseInt",
)


class _Survey(Catalog, frozen=True):
    defaults: dict[str, str] = {}  # noqa: RUF012
    es_modules: frozenset[str] = frozenset()
    apps: dict[str, str] = {}  # noqa: RUF012
    failure: str = ""


class Trial(Struct):
    test: int
    checks: tuple[int, ...] | None


class _InTurn(Struct):
    failures: tuple[str | None, ...] = ()


class NodeBench:
    def __init__(self, project: NodeProject, evidence: Evidence, placer: Placer, sandbox: Sandbox) -> None:
        self.notices: list[str] = []
        self.apps: dict[str, str] = {}  # those that are exported, with their frameworks
        self.project, self._evidence, self._placer, self._sandbox = project, evidence, placer, sandbox
        self._confinement = Confinement(project, sandbox)
        self.runner = Runner(self._confinement)
        self._here, self._elsewhere = (Workers(partial(self._start, *place)) for place in (_HERE, _ELSEWHERE))
        self._texts: dict[Verified, dict[str, Any]] = {}

    def close(self) -> None:
        self._here.close()
        self._elsewhere.close()

    def new_workers(self) -> Workers:
        return Workers(partial(self._start, *_HERE))

    def rehearsal(self) -> NodeRehearsal:
        return NodeRehearsal(self.project, self._placer)

    def catalog(self) -> Catalog:
        scripts = [path for path, source in self._evidence.sources.items() if source.script]
        found = self.ask({"do": "survey", "scripts": scripts, "variables": self.variables_at_import()}, _Survey)
        if found.failure:
            raise TestcarveError(f"the project cannot be loaded in the sandbox: {found.failure}")
        self.apps = found.apps
        classes = frozenset(found.public[name] for name in found.constructors)
        self._placer.exports = Exports(classes, found.defaults, found.es_modules)
        built_in = {f"{GLOBAL}:{name}": f"{GLOBAL}:{name}" for name in (*_ERRORS, *_HARMLESS)}
        # An error whose class no test can name is expected by its message alone.
        errors = [f"{GLOBAL}:Thrown", *(name for name, type in self._evidence.types.items() if type.form == "error")]
        message = (Parameter("text", "positional", optional=True),)
        return replace(
            found,
            public=dict.fromkeys(errors, f"{GLOBAL}:Error") | built_in | dict(found.public),
            any_error=f"{GLOBAL}:Error",
            constructors=dict.fromkeys(errors, message) | found.constructors,
        )

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        return self._run(scenario, "observe", elsewhere, reads=reads, twice=False)

    def try_out(self, scenario: Scenario) -> Replay:
        return self.replay(scenario)

    def variables_at_import(self) -> dict[str, str]:
        effects = (setup.effect for process in self._evidence.processes for setup in process.setups)
        return {effect.target: effect.answer for effect in effects if isinstance(effect.answer, str)}

    def reseeded(self, scenario: Scenario, *, reads: bool = False) -> Iterator[Replay]:
        return (self.replay(scenario, reads=reads) for _ in range(_MORE_TRIES))

    def audit(self, scenario: Scenario, *, elsewhere: bool = False, once: bool = False) -> Replay:
        return self._run(scenario, "audit", elsewhere, reads=False, twice=not (elsewhere or once))

    def unsteady_checks(self, scenarios: Sequence[Scenario]) -> list[set[int] | None]:
        runs = ([self.audit(scenario, once=True) for _ in range(_MORE_TRIES)] for scenario in scenarios)
        return [None if any(r.failure for r in own) else {n for r in own for n in r.failed_checks} for own in runs]

    def earlier_tests(self) -> tuple[list[Verified], set[str]]:
        files = {path: self._sandbox.project / path for path in filter(SOURCE.search, self.project.files)}
        marked = [(p, text) for p, file in files.items() if b"// carved " in (text := content_of(file) or b"")]
        passing, failing, keys = [], [], set()
        for (path, _), outline in zip(marked, imports_of(marked), strict=True):
            self.notices += [f"{path} does not parse ({outline.problem}), so its tests were not counted"] * bool(
                outline.problem
            )
            for written in (each for each in outline.tests if each.key and not each.title.startswith(KNOWN_BUG)):
                keys.add(written.key)
                test = {"file": path, "title": written.title}
                replay = self.ask({"do": "replay", "test": test, "reads": False, "twice": False}, Replay)
                if replay.failure is None:
                    passing.append(Verified(replay, key=written.key, cost=1, path=path, name=written.title))
                    self._texts[passing[-1]] = test | {"seconds": replay.seconds}
                else:
                    failing.append(f"{path}::{written.title}")
        if failing:
            more = f" and {len(failing) - 1} more" if len(failing) > 1 else ""
            self.notices.append(f"earlier tests that do not pass here were not counted: {failing[0]}{more}")
        return passing, keys

    def faults(self) -> list[Fault]:
        return self.ask({"do": "faults"}, list[Fault])

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        for test in tests:
            if test not in self._texts and test.scenario is not None:
                self._texts[test] = self._test(test.scenario, "audit") | {"seconds": test.replay.seconds}
        request = {"do": "trial", "path": fault.path, "index": fault.index, "tests": [self._texts[t] for t in tests]}
        caught: Trial | None = self.ask(request, Trial | None, elsewhere=True) if tests else None  # type: ignore[arg-type]
        return Catch(tests[caught.test], caught.checks) if caught else None

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        return self._placer.lay_out(tests)

    def run_files(self, layout: Layout) -> dict[str, str] | None:
        with self.runner.holding(layout.files):
            if (failures := self._mistyped(layout)) is None or failures:
                return failures
            for path in layout.files:
                if (own := self._run_file(path, layout)) is None:
                    return None
                failures |= own
        return failures

    def _run_file(self, path: str, layout: Layout) -> dict[str, str] | None:
        """Forwards by the project's framework, and backwards by a worker."""
        ids = {id.split("::", 2)[2]: id for id in layout.tests.values() if id.startswith(f"{path}::")}
        titles = list(ids)
        report = self.runner.run(path, len(titles), _FINAL_ZONE)
        is_new = self._placer.before.get(path) is None
        if report.outcomes.keys().isdisjoint(titles):
            if is_new or path in self._placer.avoided:
                raise TestcarveError(
                    f"{self.project.framework} ran no test of {path}: {why_unloaded(report)}; "
                    "if it looks elsewhere, set generate.test_dir"
                )
            self._placer.avoided.add(path)
            return None
        request = {"do": "in_turn", "tests": [{"file": path, "title": title} for title in reversed(titles)]}
        backwards = dict(zip(reversed(titles), self.ask(request, _InTurn, elsewhere=True).failures, strict=False))
        # The worker knows only what generated tests use, so a file with the user's own may not load there.
        backwards = backwards if is_new or not all(backwards.values()) else {}
        failures = {title: report.outcomes.get(title, "it did not run") or backwards.get(title) for title in titles}
        return {ids[title]: why for title, why in failures.items() if why}

    def _mistyped(self, layout: Layout) -> dict[str, str] | None:
        """None if casts may help."""
        ids, failures = {test.verified.key: id for test, id in layout.tests.items()}, {}
        for path, line, error in self.runner.type_errors([path for path in layout.files if path.endswith("ts")]):
            above = b"\n".join(layout.files[path].splitlines()[:line]).decode(errors="replace")
            if (key := "".join(re.findall(r"// carved ([0-9a-f]{6})", above)[-1:])) in ids:
                failures[key] = f"it does not pass `tsc --strict`: {error}"
        if failures.keys() - self._placer.loose:
            self._placer.loose.update(failures)
            return None
        return {ids[key]: why for key, why in failures.items()}

    def _test(self, scenario: Scenario, mode: Mode) -> dict[str, Any]:
        return {"file": TRIAL_FILE, "title": TRIAL_TITLE, "source": trial_file(scenario, self._placer.exports, mode)}

    def _run(self, scenario: Scenario, mode: Mode, elsewhere: bool, **options: bool) -> Replay:
        try:
            return self.ask({"do": "replay", "test": self._test(scenario, mode), **options}, Replay, elsewhere)
        except UnwritableError as error:
            return Replay(failure=str(error))

    def ask(self, request: dict[str, Any], answer: type[T], elsewhere: bool = False) -> T:
        workers = self._elsewhere if elsewhere else self._here
        return workers.ask(request | {"seconds": self.project.settings.generate.timeout}, answer)

    def _start(self, zone: str, shift: int, **pipes: Any) -> Any:
        names = self.project.settings.privacy.secret_names
        settings = {"sources": list(self._evidence.sources), "shift_seconds": shift, "secret_names": names}
        return self._confinement.start([runtime.WORKER, json.dumps(settings)], {"TZ": zone}, **pipes)
