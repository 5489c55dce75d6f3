"""Move this process's wall clock, so that a test which depends on today's date fails now and not next month."""

from __future__ import annotations

import ctypes
import functools
import gc
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from time import localtime
from time import time as real_time
from typing import Any

_offset = 0.0
_is_patched = False


class _Builtin:
    """A function that acts as a built-in one does: in a class body it is no method, and it pickles by name."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, getattr(time, name))
        self._name = name
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> str:
        return self._name


def shift(seconds: float) -> None:
    """Move the wall clock forward. Shifts add up. Names bound before the first one keep the real clock."""
    global _offset, _is_patched
    _offset += seconds
    if not _is_patched:
        _is_patched = True
        _patch_time()
        _patch_now()
        _patch_today()


def _now() -> float:
    return real_time() + _offset


def _patch_time() -> None:
    real = dict(vars(time))

    def from_seconds(name: str) -> Callable[..., Any]:
        return lambda seconds=None: real[name](_now() if seconds is None else seconds)

    def offset_of(clock: int) -> float:
        return _offset if clock == real["CLOCK_REALTIME"] else 0

    shifted: dict[str, Callable[..., Any]] = {
        "time": _now,
        "time_ns": lambda: real["time_ns"]() + round(_offset * 1e9),
        "localtime": from_seconds("localtime"),
        "gmtime": from_seconds("gmtime"),
        "ctime": from_seconds("ctime"),
        "asctime": lambda *moment: real["asctime"](*(moment or [localtime(_now())])),
        "strftime": lambda pattern, *moment: real["strftime"](pattern, *(moment or [localtime(_now())])),
        "clock_gettime": lambda clock: real["clock_gettime"](clock) + offset_of(clock),
        "clock_gettime_ns": lambda clock: real["clock_gettime_ns"](clock) + round(offset_of(clock) * 1e9),
    }
    for name in shifted.keys() & real.keys():
        setattr(time, name, _Builtin(name, shifted[name]))


def _patch_now() -> None:
    # Taken from the type's dict, so that a subclass's own fromtimestamp is not involved.
    from_timestamp, real_utcnow = vars(datetime)["fromtimestamp"], vars(datetime)["utcnow"]

    def now(cls: type[datetime], tz: tzinfo | None = None) -> Any:
        return from_timestamp(cls, _now(), tz)

    def utcnow(cls: type[datetime]) -> Any:
        return datetime.__add__(real_utcnow(cls), timedelta(seconds=_offset))

    _set_class_method(datetime, now)
    _set_class_method(datetime, utcnow)


def _patch_today() -> None:
    """`today` mostly asks `time.time`, be that shifted or a test's stand-in. Mend only the types that don't."""
    shifted_time, time.time = time.time, lambda: 86_400.0
    try:
        direct = [cls for cls in (date, datetime) if cls.today().year != 1970]
    finally:
        time.time = shifted_time
    real_today = vars(date)["today"]

    def today(cls: type[date]) -> Any:
        return cls.fromtimestamp(_now()) if cls in direct else real_today(cls)

    if direct:
        _set_class_method(date, today)


def _set_class_method(cls: type, function: Callable[..., Any]) -> None:
    """Change a C type in place. Putting a subclass in its stead would break `type(x) is datetime`, and C extensions."""
    function.__qualname__ = f"{cls.__name__}.{function.__name__}"
    (attributes,) = gc.get_referents(vars(cls))
    attributes[function.__name__] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))
