"""Spares the collector the work that cannot free anything. It pays for part of what the tracker costs."""

from __future__ import annotations

import gc
import io
import sys
from itertools import compress
from types import GeneratorType
from typing import Any

from testcarve_runtime.kinds import class_attribute

_USUAL = gc.get_threshold()
_WHILE_LOADING = 500_000, *_USUAL[1:]
_CLOSING = class_attribute(io.FileIO, "__del__")
_IN_MEMORY = (io.StringIO.close, io.BytesIO.close)


def postpone() -> None:
    """Nearly all that is made before the first test stays."""
    gc.set_threshold(*_WHILE_LOADING)


def resume() -> None:
    if gc.get_threshold() == _WHILE_LOADING:  # or the project has set its own
        gc.set_threshold(*_USUAL)


def pass_over_the_runner() -> None:
    """Before the project is loaded, when all that exists lasts to the end."""
    gc.freeze()


def leave() -> None:
    """At exit. Taking the heap apart is a seventh of a quick suite's time, and needless if no finalizer has work."""
    gc.unfreeze()
    objects = gc.get_objects()
    types = list(map(type, objects))
    try:
        kinds = {kind for kind in set(types) if class_attribute(kind, "__del__") is not None}
        is_idle = all(map(_is_finished, compress(objects, map(kinds.__contains__, types))))
    except Exception:  # a metaclass has made its classes unhashable, or a stream is detached
        return
    if is_idle:
        gc.freeze()


def _is_finished(thing: Any) -> bool:
    """Python flushes the standard streams by itself."""
    kind = type(thing)
    if kind is GeneratorType:
        return thing.gi_frame is None
    if class_attribute(kind, "__del__") is not _CLOSING:
        return False
    holds_nothing = class_attribute(kind, "close") in _IN_MEMORY or (kind is io.FileIO and not thing.closefd)
    if holds_nothing or thing.closed:
        return True
    layers: tuple[object, ...] = (sys.__stdin__, sys.__stdout__, sys.__stderr__)
    for attribute in ("buffer", "raw"):
        layers += tuple(getattr(layer, attribute, None) for layer in layers)
    return any(thing is layer for layer in layers)
