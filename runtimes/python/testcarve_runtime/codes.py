"""Puts instrumented code objects in the place of the originals.

Every way of running a file (import, script, runpy, a debugger, coverage.py) raises the `exec` audit event with the
module's code just before it runs. Its functions are constants of that code, so overwriting those slots instruments
them with no import hook, no extra frame and no change to the module-level code.
"""

from __future__ import annotations

import _ctypes
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any

# Unique among live objects, like id(), which would wake every audit hook.
identity: Callable[[Any], int] = object.__hash__

BOARD = " board"

_COMPREHENSIONS = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"}


class _Pointer(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "P"


def placeholder(position: tuple[int, int]) -> str:
    """Stands for a function's probe. With `BOARD` after it, it stands for the probe's `board`."""
    return f"\0testcarve {position[0]}:{position[1]}"


def overwrite(holder: CodeType, index: int, code: CodeType) -> None:
    """Replace one constant of `holder` in place. The old one is kept alive for good, as frames may be running it."""
    constants = holder.co_consts
    slot = _Pointer.from_address(id(constants) + tuple.__basicsize__ + index * tuple.__itemsize__)
    if slot.value != id(constants[index]):
        raise RuntimeError("this interpreter lays out tuples in an unknown way")
    _ctypes.Py_INCREF(code)
    slot.value = id(code)


def copied(code: CodeType) -> CodeType:
    """It keeps its constants when those of `code` are overwritten."""
    return code.replace(co_consts=(*code.co_consts,))


def link(code: CodeType, probes: Mapping[str, Any]) -> CodeType:
    """Turn placeholders into the objects that they stand for."""
    constants = list(code.co_consts)
    for index, constant in enumerate(constants):
        if type(constant) is CodeType:
            constants[index] = link(constant, probes)
        elif type(constant) is str and (probe := probes.get(constant.removesuffix(BOARD))):
            constants[index] = probe.board if constant.endswith(BOARD) else probe
    return code.replace(co_consts=tuple(constants))


def slots(code: CodeType) -> Iterator[tuple[CodeType, int, CodeType]]:
    """Each code object inside, at any depth, with the one that holds it and its index there."""
    for index, inner in enumerate(code.co_consts):
        if type(inner) is CodeType:
            yield code, index, inner
            yield from slots(inner)


def probe_of(code: CodeType, kind: type) -> Any:
    """The probe of a function's linked code. A comprehension only borrows that of its function."""
    if code.co_name in _COMPREHENSIONS:
        return None
    return next((constant for constant in code.co_consts if type(constant) is kind), None)


def graft(running: CodeType, original: CodeType, instrumented: CodeType) -> list[str]:
    """Give `running` the instrumented functions and classes; returns the names of those that had to be left.

    One is left if it is not what the source compiles to, because some other tool has rewritten it.
    """
    before, after = _by_place(original), _by_place(instrumented)
    left = []
    for index, inner in enumerate(running.co_consts):
        if type(inner) is not CodeType:
            continue
        place = inner.co_name, inner.co_firstlineno
        plain, probed = before.get(place, []), after.get(place, [])
        if inner in plain and len(plain) == len(probed):
            overwrite(running, index, probed[plain.index(inner)])
        elif not inner.co_name.startswith(("<", "__annotate")):
            left.append(inner.co_name)
    return left


def _by_place(code: CodeType) -> dict[tuple[str, int], list[CodeType]]:
    found: dict[tuple[str, int], list[CodeType]] = {}
    for inner in code.co_consts:
        if type(inner) is CodeType:
            found.setdefault((inner.co_name, inner.co_firstlineno), []).append(inner)
    return found
