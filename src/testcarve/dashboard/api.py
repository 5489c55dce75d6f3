"""What the page may ask for, whatever carries the question."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from testcarve.dashboard.runs import Runs
from testcarve.health.history import Period
from testcarve.model.errors import UsageError
from testcarve.workflows import reporting

_TOP = 6
_RUNS = Period(last=40)


class Api:
    def __init__(self, root: Path, runner: Runs, top: Callable[[], int] = lambda: _TOP) -> None:
        """`top` says how many of the slowest and the hungriest tests to list."""
        self._root, self._runner, self._top = root, runner, top
        self._surveying = threading.Lock()
        self._measured: list[str] = []
        self._surveyed: list[str] = []

    def answer(self, name: str, parameters: Mapping[str, str]) -> object:
        """Something that msgspec can encode. Raises `TestcarveError` with a message for the page."""
        answers: dict[str, Callable[[], object]] = {
            "pulse": self._pulse,
            "overview": self._overview,
            "protection": self._protection,
            "source": lambda: reporting.source(self._root, parameters.get("path", "")),
            "run": lambda: self._run(parameters.get("scope", "")),
            "cancel": self._cancel,
        }
        if name not in answers:
            raise UsageError(f"there is no request {name!r}; ask for one of {', '.join(answers)}")
        return answers[name]()

    def _pulse(self) -> object:
        """Cheap enough to ask for every second. The other answers are worth asking for when its stamp changes."""
        activity = self._runner.activity  # First: once a run shows as over, the stamp must cover what it stored.
        paths = sorted({*self._measured, *self._surveyed})
        return {"stamp": f"{reporting.change_stamp(self._root, paths)}-{self._top()}", "activity": activity}

    def _overview(self) -> object:
        overview = reporting.overview(self._root, self._top(), _RUNS)
        self._measured = [file.path for file in overview.status.files]
        return overview

    def _protection(self) -> object:
        with self._surveying:
            protection = reporting.protection(self._root)
        self._surveyed = [file.path for file in protection.files]
        return protection

    def _run(self, scope: str) -> object:
        if scope not in ("all", "affected"):
            raise UsageError(f"there is no scope {scope!r}; run all or affected")
        self._runner.start("all" if scope == "all" else "affected")
        return self._runner.activity

    def _cancel(self) -> object:
        self._runner.cancel()
        return self._runner.activity
