"""Swaps a busy function's code for a twin that has only the probes still needed, and back."""

from __future__ import annotations

import gc
from time import thread_time
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING
from weakref import WeakSet

from testcarve_runtime.codes import identity, overwrite, probe_of, slots

if TYPE_CHECKING:
    from testcarve_runtime.recorder.cache import Needs
    from testcarve_runtime.recorder.probe import Probe

# Calls of a disarmed function, for each of its lines, that cost as much as compiling its twin would.
_CALLS_PER_LINE = 150
_CALLS_BETWEEN_LOOKS = 100
_TURNS_PER_CALL = 8  # a guess, for a function with a loop
_CALLS_PER_SECOND = 2_000_000


class Twins:
    def __init__(self, probe: Probe, position: tuple[int, int]) -> None:
        self.due = 0  # the count of calls at which to swap
        self.review_at = 0
        self._probe = probe
        self._position = position
        self._full: CodeType | None = None
        self._quiet: CodeType | None = None
        self._current: CodeType | None = None
        self._compiled_for: object = None
        self._holders: list[tuple[CodeType, int]] = []  # the code that makes this function, if it is a closure
        self._functions: WeakSet[FunctionType] | None = None
        self._kept: list[CodeType] = []  # they are known by address
        self._wait = 0
        self._compile_at = 0

    def adopt(self, code: CodeType, holder: CodeType | None = None, index: int = 0) -> None:
        session = self._probe.session
        session.probe_by_code[identity(code)] = self._probe
        session.world.symbols[identity(code)] = self._probe.id
        self._kept.append(code)
        if self._full is None:
            self._full = self._current = code
        if holder is not None and self._probe.role == "closure":
            self._holders.append((holder, index))

    def postpone(self, counted: int) -> None:
        facts = self._probe.facts
        if not self._wait:
            lines = min(40, 3 + facts["last_line"] - facts["first_line"])
            self._wait = _CALLS_PER_LINE * lines // (_TURNS_PER_CALL if facts["loops"] else 1)
        self._compile_at = counted + self._wait
        is_shelved = self._quiet is None and self._probe.file.shelf.of(self._position)
        self.due = counted + (min(self._wait, _CALLS_BETWEEN_LOOKS) if is_shelved else self._wait)

    def quieten(self, frame: FrameType, counted: int) -> None:
        probe, needs = self._probe, self._needs()
        if counted < self._compile_at:  # too early to compile one, but an earlier run's may watch enough
            shelved = [n for n in probe.file.shelf.of(self._position) if n[0] >= needs[0] and n[1] >= needs[1]]
            if not shelved:
                self.due = min(self._compile_at, counted + _CALLS_BETWEEN_LOOKS)
                return
            needs, self._compile_at = min(shelved, key=lambda n: len(n[0]) + len(n[1])), counted
        self.due = counted + 100 * self._wait  # should this fail
        was_quiet, quiet = self._current is not self._full, self._twin(needs)
        if self._functions is None:
            self._functions = WeakSet()
        named = probe.function(frame)
        if named is not None and named.__code__ is frame.f_code:
            self._functions.add(named)
        elif was_quiet or not self._holders:
            # Closures made from now on are quiet anyway, so the heap is searched only for those that stay busy.
            started = thread_time()
            self._functions.update(f for f in gc.get_referrers(frame.f_code) if type(f) is FunctionType)
            self._wait = 2 * self._wait + int((thread_time() - started) * _CALLS_PER_SECOND)
        self._use(quiet)
        self.due = counted + self._wait
        self.review_at = 2 * self.due

    def review(self, counted: int) -> None:
        """A twin that stays busy sheds the probes that have done their job since it was made."""
        self.review_at = 2 * counted
        if self._current is self._quiet and (quiet := self._twin(self._needs())) is not self._current:
            self._use(quiet)

    def _needs(self) -> Needs:
        probe = self._probe
        return frozenset(range(1, len(probe.on))) - probe.seen, frozenset(probe.watched_roots())

    def _twin(self, needs: Needs) -> CodeType:
        if self._quiet is None or needs != self._compiled_for:
            self._quiet, self._compiled_for = self._probe.file.twin(self._position, needs), needs
            self.adopt(self._quiet)
            self._adopt_inner(self._quiet)
        return self._quiet

    def rouse(self) -> None:
        if self._full is not None and self._current is not self._full:
            self._use(self._full)

    def _adopt_inner(self, code: CodeType) -> None:
        """The closures of a new twin go on with the code that they have now."""
        for holder, index, inner in list(slots(code)):
            if probe := probe_of(inner, type(self._probe)):
                probe.twins._holders.append((holder, index))
                overwrite(holder, index, probe.twins._current)

    def _use(self, code: CodeType) -> None:
        self._current = code
        for holder, index in self._holders:
            overwrite(holder, index, code)
        for function in list(self._functions or ()):
            if self._probe.session.probe_by_code.get(identity(function.__code__)) is self._probe:
                function.__code__ = code
