"""Keeps what each context uses: a test, a shared fixture, a statement that runs at import, or the suite itself."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from testcarve_runtime.codes import identity
from testcarve_runtime.suite.children import Children
from testcarve_runtime.suite.journal import Journal, Link
from testcarve_runtime.suite.origins import PROJECT, RUNNER, Origins
from testcarve_runtime.suite.probes import Probe, probes_for_this_python

SUITE = "suite"

_LEADER = "TESTCARVE_SUITE_LEADER"
_IS_FUNCTION = 1  # CO_OPTIMIZED
_MOST_ENTRIES = 2000  # that one statement reports of one function
_current_frames = sys._current_frames


class Tracker:
    """A process that runs tests *leads*. All that any other does is one context, which its leader's tests take over."""

    def __init__(self, settings: dict[str, Any], folder: str) -> None:
        self.origins = Origins(settings["root"], settings["files"])
        self.probes = probes_for_this_python(self._entered)
        self.listeners: list[Callable[[str], None]] = []  # each is told of every new context
        self.importing: set[int] = set()  # threads
        self._folder = folder
        self._leader = os.environ.get(_LEADER, "")
        self._children: Children | None = None
        self.follow()
        if not self._leader:
            self.lead()

    @property
    def leads(self) -> bool:
        return self._children is not None

    def lead(self) -> None:
        if not self.leads:
            os.environ[_LEADER] = self._leader = str(os.getpid())
            self._children = Children(os.path.join(self._folder, self._leader))
            self._begin(self._folder)

    def follow(self) -> None:
        self._children = None
        self._begin(os.path.join(self._folder, self._leader))

    def _begin(self, folder: str) -> None:
        self.journal = Journal(folder)
        self.context = SUITE
        self._has_tested = False
        self._left: dict[str, str] = {}
        self._links: set[Link] = set()
        self._statements: dict[str, set[Link]] = {}
        self._facts: set[tuple[str, str]] = set()
        self.importing.clear()
        self.probes.arm_all()

    # Contexts.

    def switch(self, context: str) -> str:
        """Returns the one that ends. A context may be taken up again."""
        is_between_tests = self.context == SUITE and self._has_tested
        self._has_tested = self._has_tested or context.startswith("test:")
        if self._children is not None and not is_between_tests:
            for child in self._children.since_last_look():
                self._links.add((f"context:{child}", ""))
        if self.context.startswith(("test:", "fixture:")):
            self._note_running_threads()
        if not self.probes.is_intact():
            self._links.add(("anything:it runs under a profiler", ""))
        ended, links, statements = self.context, self._links, self._statements
        self.context, self._links, self._statements = context, set(), {}
        self.probes.arm_all()
        for name, used in list(statements.items()) if statements else ():
            self.journal.write_trail(name, used)
        if links:
            self.journal.write_trail(ended, links)
        for listener in self.listeners:
            listener(context)
        return ended

    @contextmanager
    def within(self, context: str) -> Iterator[None]:
        outer = self.switch(context)
        try:
            yield
        finally:
            self.switch(outer)

    def _note_running_threads(self) -> None:
        """A loop that an earlier context started serves this one too."""
        frames: dict[int, Any] = _current_frames()
        del frames[get_ident()]
        for frame in frames.values():
            while frame is not None:
                if probe := self.probes.by_code.get(identity(frame.f_code)):
                    self._links.add((probe.node, ""))
                frame = frame.f_back

    # Links.

    def use(self, node: str, frame: FrameType | None = None, by: str = "") -> None:
        """`frame` is the project's nearest."""
        link = node, by or (self.place(frame) if frame else "")
        statement = self._statement_under(frame) if frame and self.importing else ""
        if statement:
            self._statements.setdefault(statement, set()).add(link)
        elif link not in self._links:
            self._add(link)

    def leave(self, node: str) -> None:
        """The context has set it, for any later one to find."""
        self._left[node] = self.context

    def forget(self, node: str) -> None:
        self._left.pop(node, None)

    def find(self, node: str) -> None:
        maker = self._left.get(node, self.context)
        if maker != self.context and maker.startswith(("test:", "fixture:")):
            self.use(f"context:{maker}")

    def note(self, kind: str, *values: str) -> None:
        """Facts about the whole run."""
        if new := [value for value in values if (kind, value) not in self._facts]:
            self._facts.update((kind, value) for value in new)
            send = self.journal.hold if self.leads and kind != "interrupted" else self.journal.write
            send("facts", kind=kind, values=new)

    def place(self, frame: FrameType) -> str:
        code = frame.f_code
        if probe := self.probes.by_code.get(identity(code)):
            return probe.place
        return f"{self.origins[code.co_filename].name}:{frame.f_lineno}:"

    def _add(self, link: Link) -> None:
        self._links.add(link)
        if self._children is None:  # a child may be killed at any time
            self.journal.write_trail(SUITE, {link}, at_once=True)

    def _entered(self, probe: Probe, frame: FrameType | None) -> None:
        """`frame` is that of its caller."""
        by, caller = "", frame
        while caller is not None:
            code = caller.f_code
            if known := self.probes.by_code.get(identity(code)):
                by = known.place
                break
            kind, path = self.origins[code.co_filename]
            if kind is PROJECT:
                by = f"{path}:{caller.f_lineno}:"
            if by or kind is RUNNER:
                break
            caller = caller.f_back
        link = probe.node, by
        if self.importing and (statement := self._statement_under(frame)):
            self._statements.setdefault(statement, set()).add(link)
            probe.entries = probe.entries + 1 if probe.statement == statement else 1
            probe.statement = statement
            if probe.entries < _MOST_ENTRIES:
                return
            self._charge_to_whole_modules(link, frame)
        # In this order, so that a switch in another thread cannot leave it disarmed and unreported.
        self.probes.disarm(probe)
        self._links.add(link)
        if self._children is None:
            self._add(link)

    def _top_frames(self, frame: FrameType | None) -> Iterator[tuple[str, FrameType]]:
        """Those that run a module of the project, or the body of a class that is in no function. Innermost first."""
        in_class = None
        while frame is not None:
            code = frame.f_code
            kind, path = self.origins[code.co_filename]
            if kind is PROJECT and code.co_name == "<module>":
                yield path, in_class or frame
                in_class = None
            elif kind is PROJECT and not code.co_flags & _IS_FUNCTION:
                in_class = in_class or frame
            else:
                in_class = None
            frame = frame.f_back

    def _statement_under(self, frame: FrameType | None) -> str:
        if get_ident() in self.importing:
            for path, top in self._top_frames(frame):
                return f"import:{path}:{top.f_lineno}:"
            self.importing.discard(get_ident())
        return ""

    def _charge_to_whole_modules(self, link: Link, frame: FrameType | None) -> None:
        for path, _ in self._top_frames(frame):
            self._statements.setdefault(f"import:{path}:0:", set()).add(link)
