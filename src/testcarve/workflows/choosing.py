"""Seeds faults, chooses the tests, and runs their final text."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from testcarve.choose.covering import cover
from testcarve.choose.naming import name_tests
from testcarve.choose.selecting import behaviour, select, with_needed_checks
from testcarve.choose.trials import Lineups, likely_caught, sample
from testcarve.model.language import Bench
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.trace import Symbol
from testcarve.verify.expecting import loosened
from testcarve.workflows.crediting import OwnSuite
from testcarve.workflows.parallel import in_parallel
from testcarve.workflows.progress import Progress

_ROUNDS = 10

# Gives a shorter test that catches the same faults, and how it catches each.
Refine = Callable[[Verified, dict[Fault, Catch]], tuple[Verified, dict[Fault, Catch]]]


@dataclass(frozen=True)
class Choice:
    layout: Layout
    earlier: list[Verified]
    own: list[Verified]  # those that people have written
    faults: list[Fault]
    caught: dict[Fault, Verified]  # by a new test, an earlier one, or one of the project's own
    reasons: dict[str, str]  # for a function, why one of its tests was withdrawn

    def tests(self) -> list[Verified]:
        return [*self.earlier, *self.own, *(test.verified for test in self.layout.tests)]


class Chooser:
    def __init__(
        self,
        bench: Bench,
        suite: OwnSuite,
        symbols: Mapping[str, Symbol],
        progress: Progress,
        keep_all: bool,
        refine: Refine,
    ) -> None:
        self._suite, self._refine = suite, refine
        self._refined: set[Verified] = set()
        self._bench, self._symbols, self._progress, self._keep_all = bench, symbols, progress, keep_all
        self._catches: dict[Fault, Catch] = {}
        self._proofs: dict[Verified, tuple[Fault, Catch]] = {}  # for tests that were first to catch no fault
        self._reasons: dict[str, str] = {}
        self._steady: set[Verified] = set()

    def choose(self, candidates: list[Verified], focus: set[str], most_faults: int) -> Choice:
        self._progress("running earlier tests", 0, 0)
        earlier, written = self._bench.earlier_tests()
        failing = written - {test.key for test in earlier}
        self._withdraw({t: "its earlier test fails; see `testcarve update`" for t in candidates if t.key in failing})
        every_fault = self._bench.faults()
        reached = {spot for test in earlier for spot in test.replay.reached if spot.rpartition("@")[0] in focus}
        reached = reached.union(*(test.replay.reached for test in candidates))
        faults = sample(every_fault, reached, most_faults, frozenset().union(*(test.declared for test in candidates)))
        has_new = any(test.key not in written for test in candidates)
        own = self._suite.tests() if has_new and not self._keep_all else []
        untried = faults
        for _ in range(_ROUNDS):
            self._try(untried, candidates, earlier)
            tests = [*earlier, *own, *candidates]
            new = [test for test in candidates if test.key not in written]
            selected = new if self._keep_all else select(tests, self._catches, written)
            shorter = self._shorter(selected)
            selected, candidates = ([shorter.get(test, test) for test in each] for each in (selected, candidates))
            needless = self._absorbed(selected, tests) if shorter and not self._keep_all else []
            selected = [test for test in selected if test not in needless]
            steadier = self._steadier(selected)
            candidates = [*candidates, *filter(None, steadier.values())]
            withdrawn = set(steadier) or self._unprovable(selected, every_fault)
            if not withdrawn:
                layout, withdrawn = self._run_final(self._chosen(selected, [*earlier, *own]))
            if not withdrawn:
                break
            candidates = [test for test in candidates if test not in withdrawn]
            untried = [fault for fault, catch in self._catches.items() if catch.test in withdrawn]
        else:  # each replacement failed in turn, so settle for those that stand
            fallen = [t for t in selected if t in withdrawn or t not in self._steady or not self._caught_by(t)]
            unsteady = {test.scenario.symbol: "its test does not pass reliably" for test in fallen if test.scenario}
            self._reasons = unsteady | self._reasons
            selected = [test for test in selected if test not in fallen]
            while (result := self._run_final(self._chosen(selected, [*earlier, *own])))[1]:
                selected = [test for test in selected if test not in result[1]]
            layout = result[0]
        standing = {*earlier, *own, *(test.verified for test in layout.tests)}
        caught = {fault: catch.test for fault, catch in self._catches.items() if catch.test in standing}
        return Choice(layout, earlier, own, faults, caught, self._reasons)

    def _try(self, faults: Sequence[Fault], candidates: list[Verified], earlier: list[Verified]) -> None:
        lineups = Lineups([*earlier, *candidates], cover({test: behaviour(test) for test in candidates}))
        results = in_parallel(
            "trying faults", lambda f: self._bench.trial(f, lineups.against(f)), faults, self._progress
        )
        for fault, catch in zip(faults, results, strict=True):
            self._catches.pop(fault, None)
            if catch is not None:
                self._catches[fault] = catch
        new = [fault for fault, catch in zip(faults, results, strict=True) if catch and catch.test.scenario]
        self._catches |= self._suite.catches(new)

    def _caught_by(self, test: Verified) -> list[tuple[Fault, Catch]]:
        own = [(fault, catch) for fault, catch in self._catches.items() if catch.test is test]
        return own or ([self._proofs[test]] if test in self._proofs else [])

    def _shorter(self, tests: list[Verified]) -> dict[Verified, Verified]:
        """A request's test loses its rows only now that it is known which faults it is there for."""
        long = [test for test in tests if test.scenario and test.scenario.service and test not in self._refined]

        def refine(test: Verified) -> tuple[Verified, dict[Fault, Catch]]:
            return self._refine(test, {fault: catch for fault, catch in self._catches.items() if catch.test is test})

        results = in_parallel("dropping rows", refine, long, self._progress) if long else []
        for shorter, catches in results:
            self._catches |= catches
            self._refined.add(shorter)
        return {test: shorter for test, (shorter, _) in zip(long, results, strict=True)}

    def _absorbed(self, selected: list[Verified], tests: list[Verified]) -> list[Verified]:
        """A fault goes to the first test to catch it, so a request with more rows may make a plainer one needless."""
        kept = list(selected)
        elsewhere = set().union(*(behaviour(test) for test in tests if test.scenario is None))

        def absorb(twins: list[Verified]) -> None:
            for test in sorted(twins, key=lambda test: test.cost):
                others = [other for other in twins if other is not test and other in kept]
                if not others or behaviour(test) - elsewhere.union(*map(behaviour, others)):
                    continue
                faults = [fault for fault, catch in list(self._catches.items()) if catch.test is test]
                moved = {}
                for fault in sorted(faults, key=lambda fault: fault.at_import):
                    if (catch := self._bench.trial(fault, others)) is None:
                        break
                    moved[fault] = catch
                else:
                    self._catches.update(moved)
                    kept.remove(test)

        routes: dict[object, list[Verified]] = defaultdict(list)
        for test in selected:
            if test.scenario and test.scenario.service:
                routes[test.scenario.symbol, test.scenario.checks[0].expected].append(test)
        in_parallel("merging tests", absorb, list(routes.values()), self._progress)
        return [test for test in selected if test not in kept]

    def _steadier(self, tests: list[Verified]) -> dict[Verified, Verified | None]:
        """A small set often comes out in the same order under two hash seeds. Gives a replacement for each test that
        was lucky, if one can be made."""
        unchecked = [test for test in tests if test not in self._steady and test.scenario is not None]
        self._progress("varying the hash seed", 0, 0)
        replacements: dict[Verified, Verified | None] = {}
        for test, failed in zip(
            unchecked, self._bench.unsteady_checks([t.scenario for t in unchecked if t.scenario]), strict=True
        ):
            if failed == set():
                self._steady.add(test)
                continue
            scenario = test.scenario and failed and loosened(test.scenario, failed)
            replacements[test] = dataclasses.replace(test, scenario=scenario) if scenario else None
            self._refined.update(filter(None, [replacements[test]]))
            self._withdraw({} if scenario else {test: "its result depends on the hash seed"})
        return replacements

    def _unprovable(self, tests: list[Verified], faults: list[Fault]) -> set[Verified]:
        """A test that no fault can make fail protects nothing."""
        caught = set(self._catches)

        def prove(test: Verified) -> tuple[Fault, Catch] | None:
            trials = ((fault, self._bench.trial(fault, [test])) for fault in likely_caught(test, faults, caught))
            return next(((fault, catch) for fault, catch in trials if catch is not None), None)

        doubtful = [test for test in tests if not self._caught_by(test)]
        proofs = in_parallel("proving tests", prove, doubtful, self._progress)
        self._proofs |= {test: proof for test, proof in zip(doubtful, proofs, strict=True) if proof is not None}
        return self._withdraw({t: "no seeded fault makes its test fail" for t in doubtful if t not in self._proofs})

    def _withdraw(self, reasons: dict[Verified, str]) -> set[Verified]:
        self._reasons |= {test.scenario.symbol: reason for test, reason in reasons.items() if test.scenario}
        return set(reasons)

    def _chosen(self, tests: list[Verified], earlier: list[Verified]) -> list[Chosen]:
        tests = sorted(tests, key=lambda test: (bool(test.replay.raised), test.cost, test.place))
        catches = {test: self._caught_by(test) for test in tests}
        scenarios = {t: with_needed_checks(t.scenario, [c for _, c in catches[t]]) for t in tests if t.scenario}
        names = name_tests(scenarios, self._symbols)
        holders: dict[str, int] = defaultdict(int)
        for test in (*tests, *earlier):
            for spot in test.replay.reached:
                holders[spot] += 1
        return [
            Chosen(
                test,
                scenario,
                names[test],
                tuple(fault for fault, _ in catches[test]),
                sum(holders[spot] == 1 and spot.rpartition("@")[2].isdigit() for spot in test.replay.reached),
            )
            for test, scenario in scenarios.items()
        ]

    def _run_final(self, tests: list[Chosen]) -> tuple[Layout, set[Verified]]:
        self._progress("running the final tests", 0, 0)
        layout = self._bench.lay_out(tests)
        if layout.too_long:
            return layout, self._withdraw(
                {test.verified: "its test would be too long to review" for test in layout.too_long}
            )
        failures = self._bench.run_files(layout) if tests else {}
        if failures is None:
            return self._run_final(tests)
        failed = {test.verified: failures[name] for test, name in layout.tests.items() if name in failures}
        return layout, self._withdraw({test: f"its test fails among the others: {why}" for test, why in failed.items()})
