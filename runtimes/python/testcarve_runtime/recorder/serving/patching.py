"""Gets between a library and its callers, in ways that leave no line in a traceback and can be undone."""

from __future__ import annotations

import _ctypes
import gc
import sys
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

_ABSENT: Any = object()
_IMMUTABLE = 1 << 8
_kept: list[object] = []  # specialised bytecode borrows its reference to a method


def hide(error: BaseException) -> None:
    """Takes the calling frame out of the error's traceback. A bare `raise` does not put it back, from 3.11 on."""
    if error.__traceback__ is not None:
        error.__traceback__ = error.__traceback__.tb_next


class Patcher:
    """Each method does nothing, and returns false, if the library does not have that member yet."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def replace(self, cls: Any, name: str, make: Callable[[Any], Any]) -> bool:
        original = getattr(cls, name, None) if cls is not None and name in dir(cls) else None
        if original is not None:
            self._set(cls, name, wraps(original)(make(original)))
        return original is not None

    def before(self, cls: Any, name: str, listen: Callable[..., None]) -> bool:
        """`listen` gets the arguments of each call that is made while a recorded request is open."""
        session = self._session

        def make(original: Any) -> Any:
            def wrapper(*args: Any, **named: Any) -> Any:
                if (exchange := session.request.get()) is not None and exchange.is_kept:
                    session.safely(listen, exchange, args, named)
                try:
                    return original(*args, **named)
                except BaseException as error:
                    hide(error)
                    raise

            return wrapper

        return self.replace(cls, name, make)

    def after(self, cls: Any, name: str, listen: Callable[..., None]) -> bool:
        """`listen` gets the first argument and the result of each call in any request, so it must be cheap."""
        session = self._session

        def make(original: Any) -> Any:
            def wrapper(owner: Any, /, *args: Any, **named: Any) -> Any:
                try:
                    result = original(owner, *args, **named)
                except BaseException as error:
                    hide(error)
                    raise
                if (exchange := session.request.get()) is not None:
                    session.safely(listen, exchange, owner, result)
                return result

            return wrapper

        return self.replace(cls, name, make)

    def around(self, cls: Any, name: str, listen: Callable[..., None], early: Callable[[Any], Any] = tuple) -> bool:
        """`listen` gets the arguments, as `early` took them, the result and the type of error of each such call."""
        session = self._session

        def make(original: Any) -> Any:
            def wrapper(*args: Any, **named: Any) -> Any:
                exchange = session.request.get()
                given = session.safely(early, args) if exchange is not None and exchange.is_kept else None
                try:
                    result = original(*args, **named)
                except BaseException as error:
                    if given is not None:
                        session.safely(listen, exchange, given, named, None, type(error))
                    hide(error)
                    raise
                if given is not None:
                    session.safely(listen, exchange, given, named, result, None)
                return result

            return wrapper

        return self.replace(cls, name, make)

    def around_awaited(
        self, cls: Any, name: str, listen: Callable[..., None], early: Callable[[Any], Any] = tuple
    ) -> bool:
        """As `around`, for a coroutine."""
        session = self._session

        def make(original: Any) -> Any:
            async def wrapper(*args: Any, **named: Any) -> Any:
                exchange = session.request.get()
                given = session.safely(early, args) if exchange is not None and exchange.is_kept else None
                try:
                    result = await original(*args, **named)
                except BaseException as error:
                    if given is not None:
                        session.safely(listen, exchange, given, named, None, type(error))
                    hide(error)
                    raise
                if given is not None:
                    session.safely(listen, exchange, given, named, result, None)
                return result

            return wrapper

        return self.replace(cls, name, make)

    def attribute(self, cls: Any, name: str, wrap: Callable[[Any], Any]) -> bool:
        """The library's own code reads a wrapped value from its objects. Everyone else reads the real one."""
        if cls is None:
            return False
        package, default = cls.__module__.partition(".")[0], getattr(cls, name, _ABSENT)

        def read(owner: Any) -> Any:
            value = vars(owner).get(name, default)
            if value is _ABSENT:
                raise AttributeError(name)
            is_own = sys._getframe(1).f_globals.get("__name__", "").startswith(package)
            return wrap(value) if is_own and callable(value) else value

        self._set(cls, name, property(read, lambda owner, value: vars(owner).__setitem__(name, value)))
        return True

    def _set(self, cls: Any, name: str, value: Any) -> None:
        before = vars(cls).get(name, _ABSENT)
        _kept.extend((before, value))
        _put(cls, name, value)
        self._session.undo.append(lambda: _put(cls, name, before) if vars(cls).get(name) is value else None)


def _put(cls: Any, name: str, value: Any) -> None:
    if not (isinstance(cls, type) and cls.__flags__ & _IMMUTABLE):
        delattr(cls, name) if value is _ABSENT else setattr(cls, name, value)
        return
    # A class of C is changed in place: a subclass would change the type of the program's connections.
    (members,) = gc.get_referents(vars(cls))
    members.pop(name) if value is _ABSENT else members.__setitem__(name, value)
    api: Any = _ctypes
    pointer = type("Pointer", (api._SimpleCData,), {"_type_": "P"})
    signature = {"_flags_": api.FUNCFLAG_CDECL | api.FUNCFLAG_PYTHONAPI, "_argtypes_": (pointer,), "_restype_": None}
    type("Function", (api.CFuncPtr,), signature)(api.dlsym(api.dlopen(None), "PyType_Modified"))(id(cls))
