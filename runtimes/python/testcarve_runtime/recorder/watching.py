"""Decides which functions a sieved session has to see every call of.

A call can only be kept whole if it was recorded from its start, before anyone knew that it would pass the line. So
the function with the line is never sampled. Nor are those that name it, or name one that does, those that were found
on its stack, and the methods of the objects that any of these were given. All others are sampled as usual.
"""

from __future__ import annotations

import ast
import os
from sys import _getframe
from types import CodeType, FrameType
from typing import Any

from testcarve_runtime.codes import identity, probe_of, slots
from testcarve_runtime.nodes import changed
from testcarve_runtime.outline import Outline, Position
from testcarve_runtime.recorder.calls import MODEST, ROOMY, OpenCall
from testcarve_runtime.recorder.conditions import Condition
from testcarve_runtime.recorder.histories import objects_in
from testcarve_runtime.recorder.loading import LoadedFile, Loader
from testcarve_runtime.recorder.probe import Probe
from testcarve_runtime.recorder.probing import Prober, guarded
from testcarve_runtime.recorder.sieve import SievedSession
from testcarve_runtime.recorder.stops import NoStopError, Stop, stop_at
from testcarve_runtime.snapshot import ROOM_PER_OBJECT


class Watch(SievedSession):
    def __init__(self, settings: dict[str, Any], folder: str, salt: bytes) -> None:
        super().__init__(settings, folder, salt)
        when = settings.get("when") or os.environ.get("TESTCARVE_RECORDING_WHEN")
        self.condition = Condition(self, when) if when and settings["through"] else None
        self._leading: set[str] = set()  # the names of functions that may lead to a wanted call
        self._by_mention: dict[str, list[WatchingProbe]] = {}
        self._classes: set[str] = set()  # whose methods are watched
        self._by_class: dict[str, list[WatchingProbe]] = {}

    def add(self, probe: WatchingProbe, code: CodeType) -> None:
        owner = f"{probe.file.module}:{probe.facts['name'].rpartition('.')[0]}"
        mentions = set(code.co_names).union(code.co_freevars, *(inner.co_names for _, _, inner in slots(code)))
        self.by_symbol[probe.id] = probe
        self._by_class.setdefault(owner, []).append(probe)
        for name in mentions:
            self._by_mention.setdefault(name, []).append(probe)
        if owner in self._classes:
            probe.watch()
        if probe.is_target and not probe.needs_callers:
            self._put_on_the_way(probe)
        elif probe.is_target or probe.facts.get("has_stop") or not self._leading.isdisjoint(mentions):
            self._watch_with_callers(probe)

    def _watch_with_callers(self, probe: WatchingProbe) -> None:
        waiting = [probe]
        while waiting:
            self._put_on_the_way(probe := waiting.pop())
            *owners, name = probe.facts["called_as"].split(".")
            name = owners[-1] if owners and name.endswith("__") else name
            if name not in self._leading:
                self._leading.add(name)
                waiting += self._by_mention.get(name, ())

    def _put_on_the_way(self, probe: WatchingProbe) -> None:
        probe.is_on_the_way = True
        probe.watch()
        if probe.role not in ("function", "closure"):
            self._watch_class(f"{probe.file.module}:{probe.facts['name'].rpartition('.')[0]}")

    def _watch_class(self, name: str) -> None:
        self._classes.add(name)
        for probe in self._by_class.get(name, ()):
            probe.watch()

    def watch_inputs(self, call: OpenCall) -> None:
        given = objects_in([call.record.get("receiver"), call.record.get("args")])
        if new := {part["type"] for part in given if part["t"] == "instance"} - self._classes:
            kinds = [kind for kind in list(self.world._kinds.values()) if kind.name in new]
            for name in new.union(*(kind.bases for kind in kinds)):
                self._watch_class(name)

    def watch_stack(self, frame: FrameType | None, chosen: bool) -> None:
        """A caller that was not being recorded is recorded late, and whole from then on."""
        while frame is not None:
            probe = self.probe_by_code.get(identity(frame.f_code))
            if isinstance(probe, WatchingProbe):
                if not probe.is_on_the_way:
                    self._watch_with_callers(probe)
                if chosen:
                    probe.choose(frame)
            frame = frame.f_back


class WatchingProbe(Probe):
    session: Watch

    def __init__(self, session: Watch, file: LoadedFile, position: Position, facts: dict[str, Any]) -> None:
        super().__init__(session, file, position, facts)
        self.is_watched = self.is_on_the_way = False
        self.is_target = any(self._is_named_by(*target) for target in session.settings["targets"])
        self.needs_callers = self.role == "closure" or self._allowance.is_private  # no test can call it

    def _is_named_by(self, path: str, name: str) -> bool:
        own = self.facts["name"]
        if not name:
            return not path or f"{self.file.path}/".startswith(f"{path}/")
        is_member = own.startswith(f"{name}.") and self.role != "closure"
        return path == self.file.path and (is_member or name in (own, own + self.facts["suffix"]))

    def watch(self) -> None:
        if not self.is_watched and not self.session.stopped:
            self.is_watched = self.armed = True
            self.twins.rouse()

    def passes(self) -> None:
        """Called by instrumented code, at the line."""
        self.session.safely(self._pass, _getframe(1))

    def _pass(self, frame: FrameType) -> None:
        session, call = self.session, self.open.get(identity(frame))
        if not (session.stopped or (call and call.is_chosen and call.has_passed)):
            is_true = session.condition is None or session.condition.holds(frame, self.facts["reads_locals"])
            if is_true or call is None or not call.has_passed:
                session.watch_stack(frame, is_true)
            if call is not None:
                call.has_passed = True

    def choose(self, frame: FrameType) -> None:
        call = self.open.get(identity(frame))
        self.session.choose(call, callers=True)
        if call is None and not self.is_recorded_late(frame):
            super()._record_late(frame, [], None)

    def _begin(self, frame: FrameType) -> None:
        super()._begin(frame)
        if self.is_on_the_way and (call := self.open.get(identity(frame))):
            self.session.watch_inputs(call)
            if self.is_target and self.needs_callers:
                self.session.watch_stack(frame, chosen=False)

    def _describe(self, frame: FrameType, parent: OpenCall | None) -> OpenCall:
        call = super()._describe(frame, parent)
        if self.is_watched:
            call.budget = MODEST if self._allowance.is_private else ROOMY
            call.per_object = ROOM_PER_OBJECT
        return call

    def _charge(self, call: OpenCall, extra: int = 0) -> None:
        if not self.is_watched:
            super()._charge(call, extra)

    def _note_novelty(self, top: FrameType, branch: str) -> None:
        """A new branch is no reason to keep a call."""

    def _record_late(self, frame: FrameType, novel: list[str], error: BaseException | None) -> None:
        """Nor is a new error."""

    def declare(self) -> None:
        """That waits for a call of it to be written."""

    def introduce(self) -> None:
        super().declare()


class _StoppingProber(Prober):
    def __init__(self, outline: Outline, stop: Stop) -> None:
        super().__init__(outline)
        self._stop = stop
        outline.functions[stop.function].facts["has_stop"] = True

    def wrap_body(self, body: list[ast.stmt], at: Any) -> list[ast.stmt]:
        is_empty = self.facts is not None and self.facts.get("has_stop") and not self._stop.before
        return super().wrap_body([guarded(at, "passes"), *body] if is_empty else body, at)

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        rewritten = []
        for node in body:
            statements: list[Any] = super().block([node])
            if (node.lineno, node.col_offset) in self._stop.before and self.facts is not None:
                at = self.nodes(node)
                if self._stop.each_turn:
                    statements = [changed(statements[0], test=at.either(at.call("passes"), statements[0].test))]
                else:
                    statements.insert(0, guarded(at, "passes"))
            rewritten += statements
        return rewritten


class WatchedFile(LoadedFile):
    session: Watch
    probe_class = WatchingProbe

    def __init__(self, session: Watch, path: str, *rest: Any) -> None:
        through = session.settings["through"]
        self.variant = through[1] if through and through[0] == path else 0
        super().__init__(session, path, *rest)
        for _, _, code in slots(self.linked):
            if probe := probe_of(code, WatchingProbe):
                session.add(probe, code)
        if self.variant and not any(probe.facts.get("has_stop") for probe in self._probes.values()):
            try:
                stop_at(self.tree(), self.variant)
            except NoStopError as error:
                session.notice(f"{path}:{self.variant} {error}", path)

    def prober(self, outline: Outline) -> Prober:
        try:
            return _StoppingProber(outline, stop_at(outline.tree, self.variant)) if self.variant else Prober(outline)
        except NoStopError:
            return Prober(outline)


def watching(settings: dict[str, Any], folder: str, salt: bytes) -> Loader:
    return Loader(Watch(settings, folder, salt), WatchedFile)
