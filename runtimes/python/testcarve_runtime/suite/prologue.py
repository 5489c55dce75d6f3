"""Puts a probe at the start of a function's bytecode, on CPython 3.11.

Unlike the recorder's probes it needs no source, so it costs no second compile and fits code that pytest has rewritten.
The two tables are described in CPython's Objects/locations.md and Objects/exception_handling_notes.txt.
"""

from __future__ import annotations

from functools import cache
from types import CodeType

_LOAD_CONST, _LOAD_ATTR, _POP_JUMP_FORWARD_IF_FALSE, _EXTENDED_ARG, _RESUME = 100, 106, 114, 144, 151
_ATTRIBUTE_CACHE = bytes(8)
_ONE_LINE, _NO_COLUMNS, _LONG, _NOWHERE = 10, 13, 14, 15
_MOST_UNITS = 8  # in one entry of the line table


def with_prologue(code: CodeType, constants: list[object], board: object, switch: str) -> CodeType:
    """The code tests the truth of `board.switch` on entry, and goes on either way."""
    body = code.co_code
    at = body[::2].index(_RESUME) + 1
    prologue = _prologue(len(constants), len(code.co_names))
    units = len(prologue) // 2
    return code.replace(
        co_code=body[: 2 * at] + prologue + body[2 * at :],
        co_consts=(*constants, board),
        co_names=(*code.co_names, switch),
        co_stacksize=max(code.co_stacksize, 1),
        co_linetable=_lines_with(code.co_linetable, at, units),
        co_exceptiontable=code.co_exceptiontable and _handlers_moved(code.co_exceptiontable, units),
    )


@cache
def _prologue(constant: int, name: int) -> bytes:
    loads = _instruction(_LOAD_CONST, constant) + _instruction(_LOAD_ATTR, name)
    return loads + _ATTRIBUTE_CACHE + _instruction(_POP_JUMP_FORWARD_IF_FALSE, 0)


def _instruction(operation: int, argument: int) -> bytes:
    high = _instruction(_EXTENDED_ARG, argument >> 8) if argument > 255 else b""
    return high + bytes((operation, argument & 255))


def _lines_with(table: bytes, at: int, units: int) -> bytes:
    """The prologue lies on the line of the first real instruction, so that a tracer sees no further line."""
    start = covered = 0
    while covered < at:
        covered += (table[start] & 7) + 1
        start += 1
        while table[start] < 128:
            start += 1
    head, form = table[start], table[start] >> 3 & 15
    step, rest = b"\0", table[start:]  # the first entry's step to its line moves to the prologue
    if form in (_NO_COLUMNS, _LONG):
        end = start + 1
        while table[end] & 64:
            end += 1
        step, rest = table[start + 1 : end + 1], bytes((head, 0)) + table[end + 1 :]
    elif _ONE_LINE < form < _NO_COLUMNS:
        step, rest = bytes(((form - _ONE_LINE) << 1,)), bytes((128 | _ONE_LINE << 3 | head & 7,)) + table[start + 1 :]
    entries = b""
    for done in range(0, units, _MOST_UNITS):
        entries += bytes((128 | _NO_COLUMNS << 3 | min(units - done, _MOST_UNITS) - 1,)) + (b"\0" if done else step)
    return table[:start] + entries + rest


def _handlers_moved(table: bytes, units: int) -> bytes:
    """An entry is four numbers: start, length, target and depth."""
    moved = bytearray()
    number = field = 0
    for byte in table:
        number = number << 6 | byte & 63
        if byte & 64:
            continue
        number += units if field in (0, 2) else 0
        digits = [number >> shift & 63 | 64 for shift in (24, 18, 12, 6) if number >> shift] + [number & 63]
        digits[0] |= 128 if field == 0 else 0
        moved += bytes(digits)
        number, field = 0, (field + 1) % 4
    return bytes(moved)
