"""Gathers the inputs of a failure: from the recordings, a run of the failed test, and the pasted text itself."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from testcarve.languages.python.failures.claims import read_claim
from testcarve.languages.python.failures.literals import Literals, new_redactor
from testcarve.languages.python.failures.locating import Locator
from testcarve.languages.python.failures.rerunning import Rerun, rerun
from testcarve.languages.python.project import PythonProject
from testcarve.model.evidence import Evidence, Process
from testcarve.model.failures import Failure
from testcarve.model.trace import FORMAT, Header, Source, Symbol
from testcarve.workflows.leads import Case, Lead, find_cases
from testcarve.workflows.progress import Progress


class Inputs:
    def __init__(self, project: PythonProject, locator: Locator, stored: Evidence) -> None:
        self.notices: list[str] = []
        self._project, self._locator, self._stored = project, locator, stored
        self._literals = Literals(locator, new_redactor(project.settings.privacy.secret_names))
        self._reruns: dict[str, Rerun] = {}  # by test
        self._sources: dict[str, Source] = {}
        self._symbols: dict[str, Symbol] = {}

    def with_tracebacks(self, cases: list[Case], progress: Progress) -> list[Case]:
        """A test that the text only names is run for its traceback."""
        bare = [case for case in cases if not case.failure.chain]
        self._rerun(bare, progress)
        failures = [self._failure_here(case) or case.failure if case in bare else case.failure for case in cases]
        cases = find_cases(failures, self._locator)
        for case in (case for case in cases if not case.failure.chain):
            why = self._reruns[case.test].obstacles.get(case.test, "it passes here") if case.test else ""
            case.why_not[None] = f"the text has no traceback of this test, and {why or 'the project has no such test'}"
        return cases

    def gather(self, cases: list[Case], progress: Progress) -> Evidence:
        """Also gives each case the calls that are its own."""
        self._rerun(cases, progress)
        for raised in (raised for case in cases for raised in case.failure.chain):
            self._literals.learn(raised)
        processes = list(self._stored.processes)
        for case in cases:
            if case.test:
                self._study_run(case, case.test)
            processes += [*case.runs, *(process for lead in case.leads for process in self._shown(lead))]
        sources, symbols, types = self._literals.sources | self._sources, dict(self._symbols), self._literals.types
        for each in (self._stored, *(run.evidence for run in self._reruns.values())):
            sources, symbols, types = sources | each.sources, symbols | each.symbols, types | each.types
        return Evidence(tuple(processes), sources, symbols, types)

    def _rerun(self, cases: list[Case], progress: Progress) -> None:
        if tests := list(dict.fromkeys(case.test for case in cases if case.test and case.test not in self._reruns)):
            progress("running the failed test", 0, 0)
            self._reruns |= dict.fromkeys(tests, rerun(self._project, tests))

    def _failure_here(self, case: Case) -> Failure | None:
        failures = self._reruns[case.test].failures.get(case.test, []) if case.test else []
        test = case.failure.test
        same = (each for each in failures if not (test and each.test) or each.test.case == test.case)
        return next((Failure(each.chain, test) for each in same), None)

    def _study_run(self, case: Case, test: str) -> None:
        run = self._reruns[test]
        if why := run.obstacles.get(test):
            self.notices.append(f"{test} was run in the sandbox, and did not show the failure: {why}")
            if case.assertion:
                case.why_not[None] = f"its test was run again, and {why}"
                return
        name = test.partition("::")[2] + (case.failure.test.case if case.failure.test else "")

        def is_own(flow: str) -> bool:
            return not flow.startswith("test:") or flow.replace("::", ".").endswith(f".{name.replace('::', '.')}")

        case.runs = [
            dataclasses.replace(process, calls={n: call for n, call in process.calls.items() if is_own(call.flow)})
            for process in run.evidence.processes
        ]
        if case.assertion:
            symbols = run.evidence.symbols
            called = {symbols[c.wraps or c.symbol].member for p in case.runs for c in p.calls.values() if c.outermost}
            chain = (self._failure_here(case) or case.failure).chain
            case.claim = read_claim(case.assertion, chain[0].message, called, self._locator, self._literals)

    def _shown(self, lead: Lead) -> Iterator[Process]:
        """Each call has a process of its own, as none came before another."""
        if lead.place and not lead.place.line:
            self.notices.append(
                f"line {lead.place.entry.line} of {lead.place.path} has changed since the traceback, so any "
                f"{lead.raised.name} in {lead.place.function} counts as that failure"
            )
        header = Header(FORMAT, "python", root=f"{self._project.root}/")
        script = next(
            iter(self._locator.frames(dataclasses.replace(lead.raised, entries=lead.raised.entries[:1]))), None
        )
        for frame in lead.frames:
            assert frame.symbol is not None
            is_script = script is not None and script.path == frame.path and script.symbol is None
            self._sources[frame.path] = replace(self._locator.source(frame.path), script=is_script)
            self._symbols[frame.symbol.id] = frame.symbol
            lead.shown[frame] = [Process("", "", header, {call.id: call}) for call in self._literals.calls(frame)]
            yield from lead.shown[frame]
