"""Measures how much each test allocates at its peak, with tracemalloc."""

from __future__ import annotations

import tracemalloc


class PeakMemory:
    def __init__(self) -> None:
        self._before = 0
        self._is_ours = False

    def begin(self) -> None:
        self._is_ours = not tracemalloc.is_tracing()
        if self._is_ours:
            tracemalloc.start()
        tracemalloc.reset_peak()
        self._before = tracemalloc.get_traced_memory()[0]

    def end(self) -> int | None:
        """None if the test has stopped the tracing."""
        peak = max(0, tracemalloc.get_traced_memory()[1] - self._before) if tracemalloc.is_tracing() else None
        if self._is_ours:
            tracemalloc.stop()
        return peak
