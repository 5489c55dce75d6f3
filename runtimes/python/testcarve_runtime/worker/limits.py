"""What a job's process may use of the processor and of memory."""

from __future__ import annotations

import _thread
import signal
from contextlib import suppress
from os import _exit
from time import process_time, sleep  # bound now, as a test may patch them

_EXTRA_MEMORY = 2 << 30
_SECONDS_BETWEEN_LOOKS = 0.02
_NEVER = float("inf")

_deadline: float | None = None  # until there is a thread that watches it


def limit_processor(seconds: float) -> None:
    """The process dies when it has used this much more processor time. 0 lifts the limit."""
    global _deadline
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)
        return
    is_first, _deadline = _deadline is None, process_time() + seconds if seconds else _NEVER
    if is_first:
        _thread.start_new_thread(_watch, ())  # `threading` would show it to the tests


def _watch() -> None:
    while process_time() < (_deadline or _NEVER):
        sleep(_SECONDS_BETWEEN_LOOKS)
    _exit(1)


def memory_limit() -> int:
    """For a process that starts as this one is now. 0 where there is no telling."""
    try:
        import resource

        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[0]) * resource.getpagesize() + _EXTRA_MEMORY
    except (OSError, ImportError):
        return 0


def limit_memory(limit: int) -> None:
    """A fault can turn a loop into one that allocates for ever."""
    if limit:
        import resource

        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
