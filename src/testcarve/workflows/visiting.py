"""One stay in running processes, whose recorders answer with files in the trace folder."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path

from testcarve.languages.processes import Running, is_alive, named
from testcarve.model.errors import TestcarveError
from testcarve.model.focus import Focus
from testcarve.workflows.progress import Listener

_POLL_SECONDS = 0.1
_SECONDS_TO_ANSWER = 15


class Visit(ABC):
    def __init__(self, variables: Mapping[str, str], folder: Path, family: list[Running], listener: Listener) -> None:
        self._variables, self._folder, self._family, self._listener = variables, folder, family, listener
        self._joined: list[int] = []
        self._problems: list[str] = []

    @abstractmethod
    def wake(self) -> None: ...

    def stay(self, seconds: float | None, calls: Callable[[], int]) -> float:
        if not self._joined:
            raise TestcarveError(self._problems[0])
        return stay_with(named(self._joined), seconds, self._listener, self._goes_on, calls)

    def leave(self) -> list[str]:
        def staying() -> list[int]:
            return [pid for pid in self._joined if is_alive(pid) and not (self._folder / f"{pid}.left").exists()]

        self._ask_to_leave()
        wait_until(lambda: not staying())
        late = [
            f"{named(slow)} had not yet put its code back; it does so when it next can" for slow in [staying()] if slow
        ]
        return [*self._problems, *late]

    def _goes_on(self) -> bool:
        return any(map(is_alive, self._joined))

    @abstractmethod
    def _ask_to_leave(self) -> None: ...


def stay_with(
    whom: str, seconds: float | None, listener: Listener, goes_on: Callable[[], bool], calls: Callable[[], int]
) -> float:
    """Gives the seconds that it lasted."""
    listener.tell(f"joined     {whom}; {'Ctrl-C ends it' if seconds is None else f'for {seconds:g} s'}")
    started = time.monotonic()
    while time.monotonic() - started < (seconds or math.inf) and goes_on() and not listener.wants_to_stop():
        listener.progress("recording", calls(), 0)
        time.sleep(_POLL_SECONDS)
    return time.monotonic() - started


def tell_focus(focus: Focus, listener: Listener) -> None:
    places = [name or path or "the project" for path, name in focus.targets]
    places += ["calls through {}:{}".format(*focus.through)] if focus.through else []
    if places:
        listener.tell(f"tracing    {', '.join(places)}")


def wait_until(is_done: Callable[[], bool]) -> None:
    ends = time.monotonic() + _SECONDS_TO_ANSWER
    while not is_done() and time.monotonic() < ends:
        time.sleep(_POLL_SECONDS / 5)
