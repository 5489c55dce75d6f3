"""Makes sense of a run's journals while it goes on, so that little is left to do when it ends."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Self

from testcarve.languages.journals import Journals

if TYPE_CHECKING:
    from testcarve.languages.python.impact.units import Outline
    from testcarve.languages.python.suite.trails import Learnt, Trails

# A runner takes a while to report and exit after its last test, and the sooner that is seen, the more of it is used.
_SECONDS_BETWEEN_LOOKS, _SECONDS_NEAR_THE_END = 0.1, 0.015
_NEARLY_ALL = 0.8


class Digest:
    """A context manager around the run. Beside it, `outline` is called first, and `ahead` after the last test."""

    def __init__(
        self,
        root: Path,
        journals: Journals,
        outline: Callable[[], Mapping[str, Outline]],
        ahead: Callable[[Learnt], None],
    ) -> None:
        self._root, self._journals, self._outline, self._ahead = root, journals, outline, ahead
        self._has_ended, self._thread = Event(), Thread(target=self._follow)
        self._trails: Trails
        self._early: tuple[int, Learnt] | None = None  # with how much had been read
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self._thread.join()

    def learnt(self) -> Learnt:
        """After the run, once the journals have been read to their end."""
        if self._error is not None:
            raise self._error
        if self._early is not None and self._early[0] == self._journals.read:
            return self._early[1]
        return self._trails.learnt()

    def _follow(self) -> None:
        try:
            self._has_ended.wait(_SECONDS_NEAR_THE_END)  # the runner starts first
            from testcarve.languages.python.suite.trails import Places, Trails

            self._trails = Trails(self._root, self._journals, Places(self._outline()))
            while self._early is None and not self._has_ended.wait(self._pause()):
                with self._journals.lock:
                    self._look()
        except Exception as error:
            self._error = error

    def _pause(self) -> float:
        is_near = len(self._journals.results) >= _NEARLY_ALL * len(self._journals.chosen) > 0
        return _SECONDS_NEAR_THE_END if is_near else _SECONDS_BETWEEN_LOOKS

    def _look(self) -> None:
        journals = self._journals
        journals.catch_up()
        self._trails.get_ahead()
        if journals.has_finished():
            journals.catch_up(with_children=True)
            self._early = journals.read, self._trails.learnt()
            self._ahead(self._early[1])
