"""Swaps a busy function's code for a twin that has only the probes still needed, and back."""

from __future__ import annotations

import gc
from time import perf_counter, thread_time
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING
from weakref import WeakSet

from testcarve_runtime.codes import identity, overwrite, probe_of, slots

if TYPE_CHECKING:
    from testcarve_runtime.recorder.cache import Needs
    from testcarve_runtime.recorder.probe import Probe

# A twin is compiled once going without it has cost as much. Prices are in calls of a disarmed function.
_PRICE = 500
_PRICE_PER_BRANCH = 30
_PRICE_PER_SECOND = 2_000_000
_TURNS_PER_LOOP = 6  # a guess
_TWIN_CALLS = 20  # whose counts, or whose needless switches, cost as much as one such call
_CALLS_BETWEEN_LOOKS = 100
_SECONDS_AHEAD = 1  # for which a function is expected to go on being called at the same rate


class Twins:
    def __init__(self, probe: Probe, position: tuple[int, int]) -> None:
        self.due = 0  # the count of calls at which to swap
        self.has_lost_count = False
        self._was_surprised = False
        self._review_at = 0
        self._probe = probe
        self._position = position
        self._full: CodeType | None = None
        self._current: CodeType | None = None
        self._watching: Needs | None = None  # None while the full code is in use
        self._linked: dict[Needs, CodeType] = {}
        self._holders: list[tuple[CodeType, int]] = []  # the code that makes this function, if it is a closure
        self._functions: WeakSet[FunctionType] | None = None
        self.kept: list[CodeType] = []  # they are known by address
        self._price = _PRICE + _PRICE_PER_BRANCH * len(probe.facts["branches"])
        self._wait: int = self._price // _TURNS_PER_LOOP ** min(probe.facts["loops"], 2)
        self._compile_at = 0
        self._postponed = 0, 0.0  # at which count, and when

    def adopt(self, code: CodeType, holder: CodeType | None = None, index: int = 0) -> None:
        session = self._probe.session
        session.probe_by_code[identity(code)] = self._probe
        session.world.symbols[identity(code)] = self._probe.id
        self.kept.append(code)
        if self._full is None:
            self._full = self._current = code
        if holder is not None and self._probe.role == "closure":
            self._holders.append((holder, index))

    def start_afresh(self) -> None:
        """A forked child counts its own calls, unless it has inherited a closure that does not."""
        self.count_again()
        self.has_lost_count &= self._probe.role == "closure"
        self.postpone(0)

    def postpone(self, counted: int) -> None:
        self._compile_at, self._postponed = counted + self._wait, (counted, perf_counter())
        self.due = counted + min(self._wait, _CALLS_BETWEEN_LOOKS)

    def quieten(self, frame: FrameType, counted: int) -> None:
        probe, needs = self._probe, self._needs(counted)
        if counted < self._compile_at:  # it is early to compile one, but an earlier one may watch enough
            shelved = [each for each in probe.file.shelf.of(self._position) if _covers(each, needs)]
            if not shelved and not self._will_repay(counted):
                self.due = min(self._compile_at, counted + _CALLS_BETWEEN_LOOKS)
                return
            needs, self._compile_at = min(shelved, key=lambda n: len(n[0]) + len(n[1]), default=needs), counted
        self.due = counted + 100 * self._wait  # should this fail
        if self._functions is None:
            self._functions = WeakSet()
        named = probe.function(frame)
        if named is not None and named.__code__ is frame.f_code:
            self._functions.add(named)
        elif self._watching or not (self._holders or any(f.__code__ is frame.f_code for f in self._functions)):
            # Closures made from now on are quiet anyway, so the heap is searched only for those that stay busy.
            started = thread_time()
            self._functions.update(f for f in gc.get_referrers(frame.f_code) if type(f) is FunctionType)
            self._wait = 2 * self._wait + int((thread_time() - started) * _PRICE_PER_SECOND)
        self._use(needs)
        self.due = counted + self._wait
        self._review_at = counted + _TWIN_CALLS * self._wait

    def is_review_due(self, counted: int) -> bool:
        is_counting = self._watching is not None and self._watching[2]
        return is_counting and (counted >= self._review_at or not self._must_count(counted))

    def review(self, counted: int) -> None:
        """A twin that stays busy sheds the probes that have done their job since it was made."""
        self._review_at = 2 * counted
        self._use(self._needs(counted))

    def rouse(self) -> None:
        """Goes back to the full code for a while."""
        if self._watching:
            self._use(None)
            self.postpone(self._probe.total())

    def watch(self, root: int) -> None:
        if self._watching and root not in self._watching[1]:
            self.rouse()

    def note_new_branch(self) -> None:
        """A twin has no probes at the call sites behind it, and calls that are recorded later may come this way."""
        self._was_surprised |= self._watching is not None
        self.rouse()

    def count_again(self) -> None:
        """Without a count, one call cannot be told from the next."""
        if self._watching and not self._watching[2]:
            self.rouse()

    def _will_repay(self, counted: int) -> bool:
        calls, seconds = counted - self._postponed[0], perf_counter() - self._postponed[1]
        return calls * _SECONDS_AHEAD >= self._wait * seconds

    def _must_count(self, counted: int) -> bool:
        session = self._probe.session
        return counted < _TWIN_CALLS * self._price or session.counted < session.settings["max_counted"]

    def _needs(self, counted: int) -> Needs:
        """A closure or a paused frame keeps its code, so it could not be roused when its dormant roots wake."""
        probe = self._probe
        roots = probe.telling_roots(dormant_too=probe.role == "closure" or probe.facts["drive"] != "plain")
        if self._was_surprised:
            roots |= probe.untried_roots()
        return frozenset(range(1, len(probe.facts["branches"]))) - probe.seen, roots, self._must_count(counted)

    def _twin(self, needs: Needs) -> CodeType:
        if needs not in self._linked:
            code = self._linked[needs] = self._probe.file.twin(self._position, needs)
            self.adopt(code)
            self._adopt_inner(code)
        return self._linked[needs]

    def _adopt_inner(self, code: CodeType) -> None:
        """The closures of a new twin go on with the code that they have now."""
        for holder, index, inner in list(slots(code)):
            if probe := probe_of(inner, type(self._probe)):
                probe.twins._holders.append((holder, index))
                overwrite(holder, index, probe.twins._current)

    def _use(self, needs: Needs | None) -> None:
        code = self._twin(needs) if needs else self._full
        assert code is not None
        self._current, self._watching = code, needs
        self.has_lost_count |= needs is not None and not needs[2]
        for holder, index in self._holders:
            overwrite(holder, index, code)
        for function in list(self._functions or ()):
            old = function.__code__
            if old is not code and self._probe.session.probe_by_code.get(identity(old)) is self._probe:
                function.__code__ = code


def _covers(twin: Needs, needs: Needs) -> bool:
    return twin[0] >= needs[0] and twin[1] >= needs[1] and twin[2] >= needs[2]
