"""Breaks one function, and says what that shows."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice

from testcarve.model.protection import Finding, Function, Proof, Witness
from testcarve.model.trials import Break, Rig
from testcarve.protect.jury import FOR_PROOF, Hearing, Jury, Objection
from testcarve.protect.lineups import Lineups
from testcarve.protect.verdicts import Judge, is_flaky

_FEW, _MANY = 25, 100  # of the tests that were not seen to reach a function
_IDLE = "it does nothing, so there is nothing to break"


class Prover:
    def __init__(self, judge: Judge, rig: Rig, patience: float) -> None:
        self._judge, self._reach, self._tests = judge, judge.reach, judge.knowledge.tests
        self._lineups = Lineups(judge)
        self._jury = Jury(rig, self._lineups.seconds, self._lineups.may_vary, patience, FOR_PROOF)
        self._lock = threading.Lock()

    def prove(self, function: Function) -> Proof | None:
        """None if no test reaches it. Any thread may call this."""
        symbol, hearing = function.symbol, Hearing()
        broken = Break(function.path, function.first, name=symbol.partition("::")[2])
        reached = self._reach.of(symbol)
        tests = reached.tests & self._lineups.usable
        loaded = tests & reached.entering if reached.runs_early else tests
        self._jury.hear(broken, self._lineups.against(symbol, loaded), False, hearing)
        if hearing.is_idle:
            return Proof(function.digest, "idle", _IDLE)
        if not (reached.has_run or reached.tests):
            return None
        if tests and reached.is_shared and hearing.is_open():
            self._jury.hear(broken, self._lineups.against(symbol, tests), True, hearing)
        if reached.has_run and hearing.is_open():
            self._try_unseen(symbol, broken, tests, hearing)
        if (ending := hearing.witness) is not None:
            self._lineups.favour(ending.test)
            how = {"failed": "fails a check", "crashed": f"fails with {ending.error}"}.get(ending.status, "fails")
            witness = Witness(ending.test, self._tests[ending.test].revision)
            return Proof(function.digest, "caught", f"with its body emptied, {ending.test} {how}", (witness,))
        return self._without_witness(function, hearing)

    def _try_unseen(self, symbol: str, broken: Break, tried: int, hearing: Hearing) -> None:
        """A test may use a result that an earlier test or an import has left, and so never have entered it."""
        reached, code, usable = self._reach.of(symbol), self._judge.code, self._lineups.usable
        with self._lock:
            named = self._reach.bits(code.static_tests(symbol)) & usable & ~tried
            loading = self._reach.bits(code.tests_loading(symbol)) if reached.is_shared else 0
        others = usable & ~tried & ~named if reached.is_shared else 0
        beside = others and others & self._reach.of_any(_beside(symbol, code.functions))
        tiers = (
            (named, _FEW),
            (beside, _FEW),
            (others & ~beside & loading, _MANY),
            (others & ~beside & ~loading, _MANY),
        )
        for tests, most in tiers:
            if tests and hearing.is_open():
                more = Hearing()
                self._jury.hear(broken, islice(self._lineups.against(symbol, tests), most), reached.is_shared, more)
                if more.witness and more.witness.status == "unloaded" and tests != named:
                    text = "broken, it keeps its module from loading, so no test gets to check it"
                    hearing.objections[more.witness.test], more.witness = Objection("unchecked", text), None
                hearing.witness = more.witness
                if not reached.tests:
                    hearing.passed |= more.passed
                    hearing.objections |= more.objections
                    hearing.is_cut_short |= more.is_cut_short or tests.bit_count() > most

    def _without_witness(self, function: Function, hearing: Hearing) -> Proof:
        symbol, reached = function.symbol, self._reach.of(function.symbol)
        objections = sorted(hearing.objections.values(), key=lambda objection: objection.finding == "blocked")
        objections += (self._unusable(test) for test in self._reach.ids(reached.tests & ~self._lineups.usable)[:1])
        texts = [hearing.problem] if hearing.problem else []
        if passed := len(hearing.passed):
            texts.append(f"the broken body survived {passed:,} test{'' if passed == 1 else 's'}")
        texts += [objection.text for objection in objections[:1]]
        texts += ["not every test was tried"] if hearing.is_cut_short else []
        if reached.unfollowed:
            texts.append(f"a test may run it unseen: {self._reach.why_unseen(symbol)}")
        reason = "; ".join(texts) or "it runs before the tests do, and no test that passes is there to notice"
        first = objections[0].finding if objections else "blocked"
        finding: Finding = "survived" if passed and first == "blocked" and not hearing.problem else first
        return Proof(function.digest, finding, reason, lineup=self._judge.lineup(symbol))

    def _unusable(self, test: str) -> Objection:
        known = self._tests[test]
        why = "is flaky" if is_flaky(known) else "is skipped" if known.result.status == "skipped" else "does not pass"
        return Objection("blocked", f"{test} {why}, and so proves nothing")


def _beside(symbol: str, functions: Iterable[str]) -> Iterator[str]:
    """Those of its class, or else of its file."""
    path, _, name = symbol.partition("::")
    owner, dot, _ = name.rpartition(".")
    return (other for other in functions if other.startswith(f"{path}::{owner}{dot}"))
