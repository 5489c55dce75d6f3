"""Decides whether a test notices a break. A failure counts only when nothing but the break can be to blame."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from testcarve.model.trials import Break, Ending, Rig

_FIRST_FEW = 6
_MOST_OBJECTIONS = 12
_MOST_HANGS = 2
_ROUNDS_IF_IT_VARIES = 3
_SLOWER = 5


class Standard(NamedTuple):
    least_seconds: float  # of processor time, before a test is taken to hang
    hangs_count: bool


FOR_PROOF = Standard(0.5, hangs_count=False)
# A generated test is credited with a fault that makes it hang, so the project's own tests are too.
FOR_FAULTS = Standard(0.15, hangs_count=True)


class Objection(NamedTuple):
    """Why a test proves nothing."""

    finding: Literal["unchecked", "hung", "blocked"]
    text: str


@dataclass
class Hearing:
    witness: Ending | None = None
    passed: set[str] = field(default_factory=set)
    objections: dict[str, Objection] = field(default_factory=dict)  # by test
    is_idle: bool = False
    is_cut_short: bool = False
    problem: str = ""

    def is_open(self) -> bool:
        return self.witness is None and not self.problem


class Jury:
    def __init__(
        self,
        rig: Rig,
        seconds: Callable[[str], float],
        may_vary: Callable[[str], bool],
        patience: float,
        standard: Standard,
    ) -> None:
        """`seconds` is how long a test usually takes, and `patience` how much longer it may take unbroken."""
        self._rig, self._seconds, self._may_vary, self._patience = rig, seconds, may_vary, patience
        self._controls: dict[tuple[str, bool], Ending] = {}
        self._standard = standard
        self._flaky: set[str] = set()
        self._steady: set[tuple[str, bool]] = set()

    def hear(self, broken: Break, tests: Iterable[str], fresh: bool, hearing: Hearing) -> None:
        """Tries the tests in turn until one is a witness. Few breaks outlast the first few, so those go first."""
        waiting, hangs, objections = iter(tests), 0, 0
        lineup = list(islice(waiting, _FIRST_FEW))
        while True:
            attempt = self._rig.run([(test, self._limit(test, fresh)) for test in lineup], broken, fresh)
            hearing.is_idle, hearing.problem = attempt.is_idle, attempt.problem
            if not attempt.endings:
                return
            for ending in attempt.endings:
                if ending.status == "passed":
                    hearing.passed.add(ending.test)
                elif ending.status in ("skipped", "missing"):
                    hearing.objections[ending.test] = Objection("blocked", _unbroken(ending))
                elif objection := self._objection(broken, ending, attempt.is_fresh, len(attempt.endings) == 1):
                    hearing.objections[ending.test] = objection
                    hangs, objections = hangs + (ending.status == "hung"), objections + 1
                else:
                    hearing.witness = ending
                    return
            lineup = lineup[len(attempt.endings) :] or list(waiting)
            if not lineup:
                return
            if hangs >= _MOST_HANGS or objections >= _MOST_OBJECTIONS:
                hearing.is_cut_short = True
                return

    def _objection(self, broken: Break, ending: Ending, fresh: bool, was_alone: bool) -> Objection | None:
        test, limit = ending.test, self._limit(ending.test, fresh)
        control = self._controls.get((test, fresh)) or self._control(test, fresh)
        if control.status != "passed":
            return Objection("blocked", _unbroken(control))
        if not was_alone or (ending.status == "hung" and self._limit(test, fresh) > 2 * limit):
            ending = self._alone(broken, test, fresh)
        if ending.status == "hung" and self._standard.hangs_count and control.checks:
            return None
        if objection := _weighed(ending, control):
            return objection
        if self._may_vary(test) and test not in self._flaky and not self._is_steady(broken, control, fresh):
            self._flaky.add(test)
        return Objection("blocked", f"{test} is flaky") if test in self._flaky else None

    def _is_steady(self, broken: Break, control: Ending, fresh: bool) -> bool:
        """That it passes unbroken again and again need be shown only once."""
        test = control.test
        for _ in range(_ROUNDS_IF_IT_VARIES):
            if _weighed(self._alone(broken, test, fresh), control):
                return False
            if (test, fresh) not in self._steady and self._control(test, fresh).status != "passed":
                return False
        self._steady.add((test, fresh))
        return True

    def _alone(self, broken: Break, test: str, fresh: bool) -> Ending:
        endings = self._rig.run([(test, self._limit(test, fresh))], broken, fresh).endings
        return endings[0] if endings else Ending(test, "hung")

    def _control(self, test: str, fresh: bool) -> Ending:
        limit = self._patience / 4 + _SLOWER * self._seconds(test)
        ending = self._controls[test, fresh] = self._rig.run([(test, limit)], None, fresh).endings[0]
        return ending

    def _limit(self, test: str, fresh: bool) -> float:
        """Alone, a test also pays for the fixtures that it shares."""
        control = self._controls.get((test, fresh))
        return self._standard.least_seconds + _SLOWER * max(self._seconds(test), control.seconds if control else 0)


def _weighed(ending: Ending, control: Ending) -> Objection | None:
    test = ending.test
    match ending.status:
        case "failed":
            return None
        case "crashed" | "unloaded" if control.checks and (ending.checks or ending.status == "unloaded"):
            return None
        case "crashed" | "unloaded":
            rest = "has no check from there on" if control.checks else "checks nothing"
            return Objection("unchecked", f"{test} crashes when it is broken, but {rest}")
        case "hung":
            return Objection("hung", f"{test} hangs or dies when it is broken, so no check fails")
        case "stopped":
            return Objection("blocked", f"the sandbox stops {test} when it is broken ({ending.error})")
        case _:
            return Objection("blocked", f"{test} fails only now and then, or after other tests")


def _unbroken(ending: Ending) -> str:
    test, error = ending.test, ending.error
    texts = {
        "skipped": f"{test} is skipped in the sandbox",
        "missing": f"{test} is not collected in the sandbox",
        "unloaded": f"{test} does not load in the sandbox ({error})",
        "stopped": f"the sandbox stops {test} ({error})",
        "hung": f"{test} hangs or dies in the sandbox, even unbroken",
    }
    return texts.get(ending.status, f"{test} fails alone in the sandbox, even unbroken ({error})")
