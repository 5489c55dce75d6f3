"""One stay in running Python processes."""

import math
import time
from collections.abc import Callable, Mapping

from testcarve.languages.processes import Running, is_alive, named
from testcarve.languages.python.attach import waking
from testcarve.languages.python.attach.switchboard import Switchboard
from testcarve.model.errors import TestcarveError
from testcarve.workflows.progress import Listener

_POLL_SECONDS = 0.1
_SECONDS_BEFORE_TELLING = 2
_LEAST_SECONDS_TO_ANSWER = 5
_SECONDS_TO_LEAVE = 15
_BLOCKED = "its main thread sits in a blocking call"


class PythonVisit:
    def __init__(self, variables: Mapping[str, str], family: list[Running], listener: Listener) -> None:
        self._board, self._family, self._listener = Switchboard(variables), family, listener
        self._woken: list[Running] = []
        self._refusals = {
            each.pid: f"cannot join process {each.pid}: {each.obstacle}" for each in family if not each.way
        }

    def wake(self) -> None:
        for process in (process for process in self._family if process.way):
            try:
                waking.wake(process, self._board.address)
                self._woken.append(process)
            except TestcarveError as error:
                self._refusals[process.pid] = str(error)
            while self._board.serve(0):
                pass

    def stay(self, seconds: float | None, calls: Callable[[], int]) -> float:
        """Returns for how long it recorded."""
        board, listener = self._board, self._listener
        limit = math.inf if seconds is None else seconds
        started, told = time.monotonic(), False
        joined_at, announced = math.inf, set[int]()
        while not listener.wants_to_stop():
            is_busy, now = board.serve(_POLL_SECONDS), time.monotonic()
            pending = [process.pid for process in self._pending() if is_alive(process.pid)]
            loading = board.connected().intersection(pending)
            is_ready = not pending or (not loading and now - started > _SECONDS_BEFORE_TELLING)
            joined_at = min(joined_at, now) if board.joined and not loading else joined_at
            if is_ready and (new := sorted(board.joined.intersection(p.pid for p in self._woken) - announced)):
                announced.update(new)
                until = "Ctrl-C ends it" if seconds is None else f"for {seconds:g} s"
                listener.tell(f"joined     {named(new)}; {until}")
            if is_ready and pending and not told:
                told = True
                listener.tell(f"waiting    for {named(pending)}: {_BLOCKED}, and is joined when that returns")
            deadline = joined_at + limit if board.joined or loading else started + max(limit, _LEAST_SECONDS_TO_ANSWER)
            if now > deadline or not (is_busy or board.connected() or (pending and not self._has_ended())):
                break
            listener.progress("recording", calls(), 0)
        if not board.joined:
            raise TestcarveError(
                next(iter(self._problems()), f"process {self._family[0].pid} ended before it answered")
            )
        return max(0.0, time.monotonic() - joined_at)

    def leave(self) -> list[str]:
        slow = self._board.close(_SECONDS_TO_LEAVE)
        for process in self._pending():
            waking.give_up(process, is_alive(process.pid))
        late = [f"{named(sorted(slow))} had not yet put its code back; it does so when it next can"] if slow else []
        return [*self._problems(), *late]

    def _pending(self) -> list[Running]:
        answered = self._board.joined | self._board.failures.keys()
        return [process for process in self._woken if process.pid not in answered]

    def _has_ended(self) -> bool:
        """A child that never answers must not keep us once the process itself has gone, or has refused."""
        pid = self._family[0].pid
        return pid in self._board.failures or not is_alive(pid)

    def _problems(self) -> list[str]:
        problems = self._refusals | {
            pid: f"cannot join process {pid}: {why}" for pid, why in self._board.failures.items()
        }
        for process in self._pending():
            if is_alive(process.pid):
                other = ", or it has no start-up hook" if process.way == "hook" else ""
                advice = "give it some work while testcarve waits"
                problems[process.pid] = f"process {process.pid} did not answer: {_BLOCKED}{other}; {advice}"
        return [problems[process.pid] for process in self._family if process.pid in problems]
