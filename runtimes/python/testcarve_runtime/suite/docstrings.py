"""Sees which of the project's docstrings are read. Python raises no event for that, so `__doc__` gets a getter."""

from __future__ import annotations

import gc
import sys
from opcode import opmap
from types import CodeType, FrameType, FunctionType
from typing import Any

from testcarve_runtime.suite.origins import RUNNER, STANDARD
from testcarve_runtime.suite.tracker import Tracker

_NAME = "__doc__"
_ONLY_COPY = frozenset({"functools", "dataclasses", "enum", "typing", "unittest", "collections", "abc", "types"})
_LOAD_CONST, _LOAD_ATTR, _STORE_ATTR, _STORE_NAME = map(
    opmap.get, ("LOAD_CONST", "LOAD_ATTR", "STORE_ATTR", "STORE_NAME")
)
_LOADS = frozenset(code for name, code in opmap.items() if name.startswith(("LOAD_FAST", "LOAD_DEREF", "CACHE")))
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
        vars(sys)["_clear_type_cache" if sys.version_info < (3, 13) else "_clear_internal_caches"]()

    def _listen_to(self, kind: type) -> None:
        (namespace,) = gc.get_referents(vars(kind))
        real, places = namespace[_NAME], self._places

        def read(owner: object) -> object:
            text = real.__get__(owner)
            if type(text) is str and text in places:
                self._heard(text, _getframe(1))
            return text

        namespace[_NAME] = property(read, real.__set__, real.__delete__, "")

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
        kind, name = self._tracker.origins[frame.f_code.co_filename]
        if kind is RUNNER or (kind is STANDARD and name in _ONLY_COPY) or not _is_reading(frame):
            return
        asker = self._tracker.origins.asker(frame)
        for place in () if asker.is_runner else self._places[text]:
            self._tracker.use(f"doc:{place}", asker.frame)


def _is_reading(frame: FrameType) -> bool:
    """`property(f)` and `wrapper.__doc__ = f.__doc__` only hand the text on."""
    code, at = frame.f_code, frame.f_lasti
    body = code.co_code
    if body[at] != _LOAD_ATTR:
        return any(type(constant) is str and constant == _NAME for constant in code.co_consts)
    at += 2
    while body[at] in _LOADS:
        at += 2
    return not (body[at] == _STORE_ATTR and code.co_names[body[at + 1]] == _NAME)
