"""What the project's own tests cover already, so that `generate` need not."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.scenarios import Replay
from testcarve.model.trials import Break, Ending, MeasuringRig
from testcarve.protect.jury import FOR_FAULTS, Hearing, Jury

_MOST_AGAINST_A_FAULT = 60
_TIMEOUTS_FOR_FAULTS = 3


class Credit:
    """It gives the tests one `timeout` to run in, and the faults a few. What is not tried by then gets no credit."""

    def __init__(self, rig: MeasuringRig, timeout: float, may_vary: Callable[[str], bool]) -> None:
        self._rig, self._timeout = rig, timeout
        self._tests: dict[str, Verified] = {}
        self._reaching: dict[str, list[str]] = defaultdict(list)
        self._jury = Jury(rig, lambda test: self._tests[test].replay.seconds, may_vary, timeout, FOR_FAULTS)
        self._catches: dict[Fault, Catch | None] = {}
        self._ends_by = 0.0
        self._unrun = self._untried = 0
        self._failing: list[Ending] = []

    def measure(self, tests: Sequence[str], focus: Collection[str]) -> list[Verified]:
        """Those that pass, check something, and reach the functions in focus."""
        waiting, ends_by = list(tests), time.monotonic() + self._timeout
        while waiting and (left := ends_by - time.monotonic()) > 0:
            endings = self._rig.measure([(test, self._timeout / 4) for test in waiting], left)
            waiting = waiting[max(len(endings), 1) :]
            for ending in endings:
                reached = frozenset(spot for spot in ending.reached if spot.rpartition("@")[0] in focus)
                if ending.status == "passed" and ending.checks and reached:
                    path, _, name = ending.test.partition("::")
                    replay = Replay(reached=reached, calls=ending.calls, seconds=ending.seconds)
                    self._tests[ending.test] = Verified(replay, cost=1, path=path, name=name)
                elif ending.status not in ("passed", "skipped"):
                    self._failing.append(ending)
        self._unrun = len(waiting)
        self._line_up()
        return list(self._tests.values())

    def catch(self, fault: Fault) -> Catch | None:
        """Any thread may call this."""
        if fault not in self._catches:
            self._catches[fault] = self._try(fault)
        return self._catches[fault]

    def notices(self) -> list[str]:
        found = []
        if self._failing:
            first, more = self._failing[0], len(self._failing) - 1
            test = f"{first.test} ({first.error or first.status}){f' and {more:,} more' if more else ''}"
            found.append(f"the project's own tests that do not pass in the sandbox were not counted: {test}")
        if self._unrun or self._untried:
            left = (
                f"{self._unrun:,} of them were not run" if self._unrun else f"{self._untried:,} faults were not tried"
            )
            found.append(
                f"time ran out for the project's own tests ({left}), so a new test may repeat one of them; "
                "name a TARGET, or raise generate.timeout"
            )
        return found

    def _line_up(self) -> None:
        """Those that make the fewest calls first, and each test before a second row of any."""
        turns: Counter[str] = Counter()
        merits = {}
        for id in sorted(self._tests, key=lambda id: self._tests[id].replay.calls):
            turns[written := id.partition("[")[0]] += 1
            merits[id] = turns[written]
        for id in sorted(merits, key=merits.__getitem__):
            reached = self._tests[id].replay.reached
            for place in {*reached, *(spot.partition("::")[0] for spot in reached)}:
                self._reaching[place].append(id)

    def _try(self, fault: Fault) -> Catch | None:
        tests = self._reaching.get(fault.spot) or (self._reaching.get(fault.path) if fault.at_import else None)
        if not tests:
            return None
        self._ends_by = self._ends_by or time.monotonic() + _TIMEOUTS_FOR_FAULTS * self._timeout
        if time.monotonic() > self._ends_by:
            self._untried += 1
            return None
        hearing, broken = Hearing(), Break(fault.path, fault.line, fault.index)
        for fresh in (False, True) if fault.ran_at_import else (fault.at_import,):
            if hearing.is_open():
                self._jury.hear(broken, tests[:_MOST_AGAINST_A_FAULT], fresh, hearing)
        return Catch(self._tests[hearing.witness.test], None) if hearing.witness else None
