"""Sees which of the project's docstrings are read. Python raises no event for that, so `__doc__` gets a getter."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from opcode import opmap, opname
from types import CodeType, FrameType, FunctionType
from typing import Any

from testcarve_runtime.codes import identity
from testcarve_runtime.suite.builtin_types import set_in_type
from testcarve_runtime.suite.origins import RUNNER, STANDARD
from testcarve_runtime.suite.tracker import Tracker

_NAME = "__doc__"
_MOST_WRAPPERS = 20
_ONLY_COPY = frozenset(
    {"functools", "contextlib", "dataclasses", "enum", "typing", "unittest", "collections", "abc", "types"}
)
_LOAD_CONST, _LOAD_ATTR, _STORE_ATTR, _STORE_NAME = map(
    opmap.get, ("LOAD_CONST", "LOAD_ATTR", "STORE_ATTR", "STORE_NAME")
)
_FARTHEST = 32  # bytes that the next few instructions lie in
_getframe = sys._getframe


class ClassDoc(str):
    """Lies in a class's namespace. Whoever asks the class or an instance gets the plain text."""

    heard: Any = None

    def __get__(self, instance: object, owner: object = None) -> str:
        text = str.__str__(self)
        ClassDoc.heard(text, _getframe(1))
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str.__str__(self),)


class Docstrings:
    """A docstring is known by its text, so that it is recognised on a wrapper that has copied it."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._places: dict[str, list[str]] = {}
        ClassDoc.heard = self._heard
        for kind in (FunctionType, property):
            self._listen_to(kind)

    def _listen_to(self, kind: type) -> None:
        real, places = vars(kind)[_NAME], self._places

        def read(owner: object) -> object:
            text = real.__get__(owner)
            if type(text) is str and text in places:
                self._heard(text, _getframe(1))
            elif text is None and type(owner) is FunctionType:
                self._heard_none(owner, _getframe(1))
            return text

        set_in_type(kind, _NAME, property(read, real.__set__, real.__delete__, ""))

    def of_function(self, code: CodeType, place: str) -> None:
        if code.co_consts and type(text := code.co_consts[0]) is str:
            self._places.setdefault(text, []).append(place)

    def of_class(self, code: CodeType, constants: list[Any], place: str) -> None:
        """Puts a `ClassDoc` among the constants of its body."""
        if _NAME not in code.co_names:
            return
        body, store = code.co_code, bytes((_STORE_NAME or 0, code.co_names.index(_NAME) & 255))
        at = next((at for at in range(2, len(body), 2) if body[at : at + 2] == store), 0)
        if at and body[at - 2] == _LOAD_CONST and type(text := constants[body[at - 1]]) is str:
            self._places.setdefault(text, []).append(place)
            constants[body[at - 1]] = ClassDoc(text)

    def _heard(self, text: str, frame: FrameType) -> None:
        self._report(self._places[text], frame)

    def _heard_none(self, function: FunctionType, frame: FrameType) -> None:
        """A new docstring would be read."""
        self._report(self._places_behind(function), frame)

    def _places_behind(self, function: object) -> Iterator[str]:
        for _ in range(_MOST_WRAPPERS):
            if type(function) is not FunctionType:
                return
            if probe := self._tracker.probes.by_code.get(identity(function.__code__)):
                yield probe.place
            function = vars(function).get("__wrapped__")

    def _report(self, places: Iterable[str], frame: FrameType) -> None:
        kind, name = self._tracker.origins[frame.f_code.co_filename]
        if kind is RUNNER or (kind is STANDARD and name in _ONLY_COPY) or not (reading := _reading(frame)):
            return
        asker = self._tracker.origins.asker(frame)
        for place in () if asker.is_runner else places:
            self._tracker.use(f"{reading}:{place}", asker.frame)


def _reading(frame: FrameType) -> str:
    """The kind of link. `property(f)` and `wrapper.__doc__ = f.__doc__` make none, as they only hand the text on."""
    code, at = frame.f_code, frame.f_lasti
    body = code.co_code
    if body[at] != _LOAD_ATTR:
        return "doc" if any(type(each) is str and each == _NAME for each in code.co_consts) else ""
    following = [at for at in range(at + 2, min(at + _FARTHEST, len(body)), 2) if opname[body[at]] != "CACHE"]
    names = [opname[body[at]] for at in following]
    if names[0].endswith("_NONE") or names[:2] == ["LOAD_CONST", "IS_OP"]:
        return "has_doc"
    after = next((at for at in following if not opname[body[at]].startswith(("LOAD_FAST", "LOAD_DEREF"))), at)
    return "" if body[after] == _STORE_ATTR and code.co_names[body[after + 1]] == _NAME else "doc"
