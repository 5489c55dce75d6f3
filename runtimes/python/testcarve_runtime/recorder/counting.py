"""Counts a twin's calls as cheaply as CPython allows.

`probe.step = probe.step.next` walks a chain that all probes share. It allocates nothing and calls nothing until the
last step, whose `next` is a property. A lambda cannot assign, so it takes an item from `probe.tick` instead, which
costs more than twice as much.
"""

from __future__ import annotations

from sys import _getframe
from typing import Any

from testcarve_runtime.recorder.sites import SiteProbe

_STEPS = 1024  # enough to make the last one cheap, and few enough to stay in the processor's cache


class _Step:
    __slots__ = ("next", "number")

    next: Any
    number: int


class _LastStep:
    number = _STEPS

    @property
    def next(self) -> Any:
        for constant in _getframe(1).f_code.co_consts:
            if issubclass(type(constant), SiteProbe):
                constant.start_over()
                return constant.step  # read last: Python 3.10 may switch threads as a call returns
        return self


def _chain(last: Any) -> Any:
    for number in reversed(range(_STEPS)):
        step = _Step()
        step.number, step.next, last = number, last, step
    return last


LAST_STEP = _LastStep()
FIRST_STEP = _chain(LAST_STEP)
