"""Keeps the view of the saved project current, away from the loop that answers the editor."""

import asyncio
import gc
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from testcarve.lsp.editor import Editor
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError
from testcarve.model.protection import Function
from testcarve.project.files import is_foreign_folder
from testcarve.workflows import reporting, viewing
from testcarve.workflows.protecting import Explained
from testcarve.workflows.viewing import View

_QUIET_SECONDS = 0.1  # "save all" is one refresh
_POLL_SECONDS = 1


class Surveyor:
    """While idle, it only looks at the time of the store's file."""

    def __init__(self, editor: Editor, on_change: Callable[[], None]) -> None:
        self.view: View | None = None
        self.problem = ""  # why there is none
        self._editor, self._on_change = editor, on_change
        self._is_due, self._has_looked, self._is_settled = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._is_asked, self._must_refresh, self._touched = True, False, set[str]()
        self._stamp = ""
        self._explainer = ThreadPoolExecutor(1)
        self._is_due.set()

    def look_again(self, must_refresh: bool = False) -> None:
        """Otherwise the lenses are refreshed only if they differ."""
        self._is_asked, self._must_refresh = True, self._must_refresh or must_refresh
        self._is_settled.clear()
        self._is_due.set()

    def touch(self, paths: Iterable[str]) -> None:
        """These may have changed on the disk."""
        root = self._editor.root
        own = {p for p in paths if not any(is_foreign_folder(root / folder) for folder in Path(p).parents[:-1])}
        if own:
            self._touched |= own
            self._is_settled.clear()
            self._is_due.set()

    async def latest(self) -> View | None:
        """It waits only for the first."""
        await self._has_looked.wait()
        return self.view

    async def current(self) -> View:
        await self._is_settled.wait()
        if self.view is None:
            raise TestcarveError(self.problem)
        return self.view

    async def explain(self, view: View, functions: Iterable[Function], most_paths: int) -> list[Explained]:
        work = self._explainer.submit(lambda: [view.explain(function, most_paths) for function in functions])
        return await asyncio.wrap_future(work)

    async def keep_up(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_due.wait(), _POLL_SECONDS)
                await asyncio.sleep(_QUIET_SECONDS)
            self._is_asked |= self._stamp != reporting.change_stamp(self._editor.root, ())
            self._is_due.clear()
            is_asked, must_refresh, touched = self._is_asked, self._must_refresh, self._touched
            self._is_asked, self._must_refresh, self._touched = False, False, set()
            if is_asked or (touched and await asyncio.to_thread(self._has_changed, touched)):
                await self._look(must_refresh)
            if not self._is_due.is_set():
                self._is_settled.set()

    def _has_changed(self, paths: set[str]) -> bool:
        if self.view is None:
            return True
        known = self.view.digests
        contents = {path: reporting.content(self._editor.root, path) for path in paths}
        return any(known.get(p) != (None if data is None else content_digest(data)) for p, data in contents.items())

    async def _look(self, must_refresh: bool) -> None:
        before, self._stamp = self.view, reporting.change_stamp(self._editor.root, ())
        try:
            self.view, self.problem = await asyncio.to_thread(self._new_view), ""
        except TestcarveError as error:
            self.view, self.problem = None, str(error)
        except Exception as error:  # or the server would go on showing what no longer holds
            self.view, self.problem = None, f"a bug kept the project from being read: {error!r}"
        for notice in self.view.notices if self.view else ():
            self._editor.warn(notice)
        if self._has_looked.is_set() and (must_refresh or _shown(before) != _shown(self.view)):
            self._editor.refresh_lenses()
        self._has_looked.set()
        self._on_change()

    def _new_view(self) -> View:
        root, preferences = self._editor.root, self._editor.preferences
        if not preferences.enabled:
            raise TestcarveError("the setting testcarve.enabled is off")
        files, most = viewing.source_files(root), preferences.analysis.max_files
        if not files:
            raise TestcarveError(f"{root} has no source file in a language that testcarve knows")
        if files > most:
            raise TestcarveError(
                f"{root} has {files:,} source files, and testcarve.analysis.maxFiles is {most:,}; raise that setting"
            )
        gc.unfreeze()
        view = View(root)
        gc.collect()
        gc.freeze()  # or a request would now and then wait for a collection that walks the whole view
        return view


def _shown(view: View | None) -> object:
    return view and [
        (judged.function, judged.assessment.label, judged.usage.calls, judged.is_recorded)
        for functions in view.by_path.values()
        for judged in functions.values()
    ]
