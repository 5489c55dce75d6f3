"""Runs scenarios, faults and finished tests in the project's own JVM, inside the sandbox."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from testcarve.languages.jvm.classes import CONSTRUCTOR, PublicNames
from testcarve.languages.jvm.lab import Compiled, Lab
from testcarve.languages.jvm.layout import Placer
from testcarve.languages.jvm.markers import marked_tests
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.rehearsal import JvmRehearsal, failures_in
from testcarve.languages.jvm.render.program import Act, Expression, Program, UnwritableError
from testcarve.languages.jvm.render.resources import as_json
from testcarve.languages.jvm.types import Type, class_named
from testcarve.languages.rewriting import failure_of
from testcarve.model.catalog import Catalog
from testcarve.model.errors import TestcarveError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.trace import Parameter
from testcarve.model.trials import Break
from testcarve.model.values import Build, Instance
from testcarve.verify.sandbox import Sandbox

_MORE_TRIES = 2  # the JVM has no hash seed, but a result may depend on chance or on an object's identity
_FAULTS_FOR_THE_TEXT = 4


class _Trial(Struct):
    test: int
    checks: tuple[int, ...] | None = None


class JvmBench:
    def __init__(self, project: JvmProject, evidence: Evidence, placer: Placer, sandbox: Sandbox) -> None:
        self.notices: list[str] = []
        self.project, self._evidence, self._placer, self.lab = project, evidence, placer, Lab(project, sandbox)
        self._tests: dict[Verified, dict[str, Any]] = {}
        placer.classes.describe, placer.reads_back = self.lab.describe, self._reads_back

    def close(self) -> None:
        self._placer.classes.describe = self._placer.reads_back = None
        self.lab.close()

    def rehearsal(self) -> JvmRehearsal:
        return JvmRehearsal(self.project, self._placer)

    def catalog(self) -> Catalog:
        classes, constructors = self._placer.classes, {}
        for name in self._evidence.types:
            usable = [
                f.member for f in classes.members(Type(class_named(name)), CONSTRUCTOR) if classes.can_use(f, None)
            ]
            longest = max((member.parameters for member in usable), key=len, default=())
            constructors[name] = tuple(map(Parameter, longest))
        return Catalog(
            PublicNames(classes),
            constructors,
            private_prefixes=("#",),
            hash_member="hashCode",
            any_error="java.lang:Throwable",
            is_typed=True,
        )

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        return self._run(replace(scenario, checks=()), elsewhere, observes=True, reads=reads)

    def try_out(self, scenario: Scenario) -> Replay:
        return self.replay(scenario)

    def reseeded(self, scenario: Scenario, *, reads: bool = False) -> Iterator[Replay]:
        return (self.replay(scenario, reads=reads) for _ in range(_MORE_TRIES))

    def audit(self, scenario: Scenario, *, elsewhere: bool = False, once: bool = False) -> Replay:
        return self._run(scenario, elsewhere, twice=not (elsewhere or once))

    def unsteady_checks(self, scenarios: Sequence[Scenario]) -> list[set[int] | None]:
        runs = ([self.audit(scenario, once=True) for _ in range(_MORE_TRIES)] for scenario in scenarios)
        return [None if any(r.failure for r in own) else {n for r in own for n in r.failed_checks} for own in runs]

    def earlier_tests(self) -> tuple[list[Verified], set[str]]:
        passing, failing, keys = [], [], set()
        for path in self.project.test_files:
            for written in (each for each in marked_tests(path, self.project.read(path)) if not each.is_known_bug):
                keys.add(written.key)
                id = f"{path}::{written.unit.name}"
                (ending,) = self.lab.run([(id, self.project.settings.generate.timeout)], are_generated=True).endings
                if ending.status == "passed":
                    replay = Replay(reached=ending.reached, calls=ending.calls, seconds=ending.seconds)
                    passing.append(Verified(replay, key=written.key, cost=1, path=path, name=written.unit.name))
                    self._tests[passing[-1]] = self.lab.test(id, ending.seconds + 1, is_generated=True) | {
                        "calls": ending.calls
                    }
                else:
                    failing.append(id)
        if failing:
            more = f" and {len(failing) - 1} more" if len(failing) > 1 else ""
            self.notices.append(f"earlier tests that do not pass here were not counted: {failing[0]}{more}")
        return passing, keys

    def faults(self) -> list[Fault]:
        return self.lab.ask({"do": "faults", "paths": list(self._evidence.sources)}, list[Fault])

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        for test in tests:
            if test not in self._tests and test.scenario is not None:
                own = {"program": self._placer.program(test.scenario), "seconds": test.replay.seconds}
                self._tests[test] = own | {"calls": test.replay.calls}
        request = {"do": "trial", "break": _break(fault), "tests": [self._tests[test] for test in tests]}
        caught: _Trial | None = self.lab.ask(request, _Trial | None, elsewhere=True) if tests else None  # type: ignore[arg-type]
        return Catch(tests[caught.test], caught.checks) if caught else None

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        return self._placer.lay_out(tests)

    def run_files(self, layout: Layout) -> dict[str, str] | None:
        """The faults were tried on the program, so the compiled text must show that it fails on one too."""
        compiled = self.lab.compile(layout.files)
        failures = failures_in(self.lab, layout, compiled, thoroughly=True)
        for path in {id.partition("::")[0] for id in layout.tests.values()}:
            own = [id for id in layout.tests.values() if id.startswith(f"{path}::")]
            is_existing = self._placer.before.get(path) is not None and path not in self._placer.avoided
            if is_existing and len(own) > 1 and failures.keys() >= set(own):
                self._placer.avoided.add(path)
                return None
        if compiled.errors and not failures:
            path, line, error = compiled.errors[0]
            raise TestcarveError(f"{path} would not compile at line {line} ({error}); choose another file with --into")
        proofless = (
            ()
            if compiled.errors
            else (
                id for test, id in layout.tests.items() if id not in failures and not self._can_fail(id, test, compiled)
            )
        )
        return failures | dict.fromkeys(proofless, "its text passes under the faults that it was chosen for")

    def _can_fail(self, id: str, test: Chosen, compiled: Compiled) -> bool:
        attempts = (
            self.lab.run([(id, 1)], _break(fault), compiled, are_generated=True)
            for fault in test.faults[:_FAULTS_FOR_THE_TEXT]
        )
        return not test.faults or any(failure_of(ending) for each in attempts for ending in each.endings)

    def _run(self, scenario: Scenario, elsewhere: bool, **options: bool) -> Replay:
        try:
            return self.lab.ask(
                {"do": "replay", "program": self._placer.program(scenario), **options}, Replay, elsewhere
            )
        except UnwritableError as error:
            return Replay(failure=str(error))

    def _reads_back(self, reading: Expression, build: Build) -> bool:
        program = Program((Act(reading, is_last=True),))
        read = self.lab.ask({"do": "replay", "program": program, "observes": True}, Replay).result
        return isinstance(read, Instance) and bool(as_json(build).items() <= as_json(read).items())


def _break(fault: Fault) -> Break:
    return Break(fault.path, fault.line, fault.index)
