"""Gives each function its verdict, from the runs, the proofs and the code as it is now."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from testcarve.model.digests import content_digest
from testcarve.model.protection import Code, Doubt, Function, Proof, Verdict, Witness
from testcarve.model.suite import FAILING, KnownTest
from testcarve.protect.reach import Reach


@dataclass(frozen=True)
class Knowledge:
    tests: Mapping[str, KnownTest]
    changed: Collection[str]  # the tests that an edit has reached since the last run
    incomplete: str  # why no complete and current run is known; empty if one is
    proofs: dict[str, Proof]
    footings: Mapping[str, Sequence[str]]


class Assessment(NamedTuple):
    verdict: Verdict
    reason: str
    doubt: Doubt | None = None
    proven: Sequence[str] = ()
    known: int = 0  # the tests that reached it in a run
    static: Sequence[str] = ()  # further ones, going by their text

    @property
    def test_count(self) -> int:
        return len(self.proven) or self.known.bit_count() + len(self.static)

    @property
    def label(self) -> str:
        return label(self.verdict, self.test_count)


def label(verdict: Verdict, tests: int) -> str:
    noun = "test" if tests == 1 else "tests"
    return {
        "protected": f"Protected by {tests:,} {noun}",
        "uncertain": f"{tests:,} known {noun} · protection uncertain",
        "unreached": "No test reaches this symbol",
        "unknown": "Protection unknown",
    }[verdict]


def weakest(verdicts: Collection[Verdict]) -> Verdict:
    """Of several functions together. They are `unreached` only if all of them are."""
    if not verdicts or "unknown" in verdicts:
        return "unknown"
    return min(verdicts) if len(set(verdicts)) == 1 else "uncertain"


def is_flaky(test: KnownTest) -> bool:
    return test.flaked_in >= test.revision and test.flaked_in > 0


class Judge:
    def __init__(self, knowledge: Knowledge, code: Code, reach: Reach) -> None:
        self.knowledge, self.code, self.reach = knowledge, code, reach
        self._unsettled = {*knowledge.changed, *(id for id, test in knowledge.tests.items() if test.due)}

    def assess(self, function: Function) -> Assessment:
        proof, reached = self.knowledge.proofs.get(function.symbol), self.reach.of(function.symbol)
        if proof is not None and (proven := self._standing(function, proof)):
            return Assessment("protected", proof.reason, None, proven, reached.tests)
        static = self._static_tests(function, proof)
        if not (reached.has_run or reached.tests or static):
            why = self.knowledge.incomplete
            reason = f"no test is known to reach it, and {why}" if why else "a complete run never executed it"
            if proof is not None and (proof.finding, proof.digest) == ("idle", function.digest):
                return Assessment("unknown" if why else "unreached", f"{reason}; {proof.reason}", "idle")
            return Assessment("unknown" if why else "unreached", reason)
        doubt, reason = self._doubt(function, proof)
        return Assessment("uncertain", reason, doubt, (), reached.tests, static)

    def lineup(self, symbol: str) -> str:
        """Differs once another test reaches the function, or one that does has changed."""
        tests, reached = self.knowledge.tests, self.reach.of(symbol)
        states = (
            f"{id} {tests[id].revision} {tests[id].result.status == 'passed'} {id in self._unsettled}"
            for id in sorted(tests if reached.is_shared else self.reach.ids(reached.tests))
        )
        return content_digest("\n".join(states).encode(errors="replace"))

    def rows(self, written: str) -> list[str]:
        """The known tests that a test in the source stands for."""
        return self.reach.rows.get(written, [])

    def _standing(self, function: Function, proof: Proof) -> list[str]:
        return [each.test for each in proof.witnesses if proof.digest == function.digest and not self._lapse(each)]

    def _lapse(self, witness: Witness) -> str:
        """Why it no longer holds, if it does not."""
        tests, id = self.knowledge.tests, witness.test
        if witness.footing:
            footing = self.knowledge.footings.get(witness.footing)
            rows = [tests[row] for row in self.rows(id) if row not in self._unsettled]
            has_changed = footing is None or not all(map(self.code.marks.__contains__, footing))
        elif id in tests:
            rows = [tests[id]]
            has_changed = id in self._unsettled or tests[id].revision != witness.revision
        else:
            return f"{id}, which proved it, is gone"
        if has_changed:
            return f"{id}, or something that it uses, has changed since it proved this"
        if any(map(is_flaky, rows)):
            return f"{id}, which proved it, has turned out to be flaky"
        if any(row.result.status in (*FAILING, "skipped") for row in rows):
            return f"{id}, which proved it, no longer passes"
        return ""

    def _doubt(self, function: Function, proof: Proof | None) -> tuple[Doubt, str]:
        if proof is None:
            return "unproven", self._why_unproven(function.symbol)
        if proof.digest != function.digest:
            return "stale", "it has changed since it was last broken"
        if proof.finding == "caught":
            return "stale", self._lapse(proof.witnesses[0])
        if proof.finding != "idle" and proof.lineup != self.lineup(function.symbol):
            return "stale", "the tests that reach it have changed since it was last broken"
        return proof.finding, proof.reason

    def _why_unproven(self, symbol: str) -> str:
        reached = self.reach.of(symbol)
        if reached.unfollowed:
            return f"no test was seen to run it, but one may do so unseen: {self.reach.why_unseen(symbol)}"
        if not reached.has_run:
            return "going by their text, tests may reach it; no run has shown that, and it has not been broken"
        if not reached.tests:
            return "it runs before the tests do, and has not been broken to see whether they notice"
        return "tests reach it, but it has not been broken to see whether they notice"

    def _static_tests(self, function: Function, proof: Proof | None) -> list[str]:
        """What a test's text says counts only until the test has run to its end."""
        if not self._untried:
            return []
        earlier = [self.code.written_as(witness.test) for witness in proof.witnesses] if proof else []
        found = dict.fromkeys(t for t in (*earlier, *self.code.static_tests(function.symbol)) if t in self._untried)
        known = self.reach.of(function.symbol).tests
        return [test for test in found if not known & self.reach.bits([test])]

    @cached_property
    def _untried(self) -> set[str]:
        tests = self.knowledge.tests
        open_ended = (id for id in tests if id in self._unsettled or tests[id].result.status in (*FAILING, "cancelled"))
        unseen = (test for test in self.code.tests if test not in self.reach.rows) if self.knowledge.incomplete else ()
        return {*map(self.code.written_as, open_ended), *unseen}.intersection(self.code.tests)
