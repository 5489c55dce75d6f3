"""Gives a function that is already loaded another body."""

from __future__ import annotations

import gc
import inspect
import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FunctionType

from testcarve_runtime import codes

_Place = tuple[str, int]  # a file, and the line on which a function starts
_real_path = cache(os.path.realpath)


class LiveCode:
    """The functions that exist now, and the code from which closures will be made."""

    def __init__(self, project: str) -> None:
        self._functions: dict[_Place, list[FunctionType]] = defaultdict(list)
        self._slots: dict[_Place, list[tuple[CodeType, int]]] = defaultdict(list)
        files: dict[str, str] = {}
        holders: dict[int, CodeType] = {}
        for function in (thing for thing in gc.get_objects() if type(thing) is FunctionType):
            code = function.__code__
            if code.co_filename not in files:
                files[code.co_filename] = os.path.realpath(code.co_filename)
            if files[code.co_filename].startswith(project) and code.co_name != "<lambda>":
                self._functions[files[code.co_filename], code.co_firstlineno].append(function)
                holders[codes.identity(code)] = code
        for code in holders.values():
            for holder, index, inner in codes.slots(code):
                self._slots[files[code.co_filename], inner.co_firstlineno].append((holder, index))

    def swap(self, file: str, line: int, name: str, body: str) -> Callable[[], None]:
        """Compiles the new code. Call the result only in a forked child, as there is no way back."""
        place, new = (_real_path(file), line), partial(_with_body, body=body)
        functions = [(f, new(f.__code__)) for f in self._functions.get(place, ()) if f.__code__.co_name == name]
        slots = ((holder, index, holder.co_consts[index]) for holder, index in self._slots.get(place, ()))
        constants = [(holder, index, new(code)) for holder, index, code in slots if code.co_name == name]

        def swap() -> None:
            for function, code in functions:
                function.__code__ = code
            for holder, index, code in constants:
                codes.overwrite(holder, index, code)

        return swap


def _with_body(code: CodeType, body: str) -> CodeType:
    """It has the same parameters, and names the same variables of a closure in code that never runs."""
    names = iter(code.co_varnames)
    ordered = [next(names) for _ in range(code.co_argcount)]
    named = [next(names) for _ in range(code.co_kwonlyargcount)]
    if code.co_posonlyargcount:
        ordered.insert(code.co_posonlyargcount, "/")
    rest = [f"*{next(names)}"] if code.co_flags & inspect.CO_VARARGS else ["*"] if named else []
    more = [f"**{next(names)}"] if code.co_flags & inspect.CO_VARKEYWORDS else []
    is_async = code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
    head = f"{'async ' if is_async else ''}def inner({', '.join([*ordered, *rest, *named, *more])})"
    free = ", ".join(code.co_freevars)
    outer = compile(f"def outer({free}):\n {head}: {body}; return; [{free}]", code.co_filename, "exec")
    inner = next(found for _, _, found in codes.slots(outer) if found.co_name == "inner")
    flags = inner.co_flags | code.co_flags & inspect.CO_ITERABLE_COROUTINE
    naming = {name: getattr(code, name) for name in ("co_name", "co_qualname") if hasattr(code, name)}
    return inner.replace(co_firstlineno=code.co_firstlineno, co_flags=flags, **naming)
