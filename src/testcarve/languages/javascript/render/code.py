"""Code that knows where it may be broken into lines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

INDENT = "  "
_WIDTH = 100


class UnwritableError(Exception):
    """No test can spell it."""


@dataclass(frozen=True)
class Group:
    """On one line if it fits, and otherwise with each item on its own."""

    open: str
    items: tuple[Code, ...]
    close: str


Code: TypeAlias = "str | Group | tuple[Code, ...]"


def call(function: Code, *args: Code) -> Code:
    return function, Group("(", args, ")")


def array(items: Iterable[Code]) -> Group:
    return Group("[", tuple(items), "]")


def record(entries: Iterable[Code]) -> Group:
    return Group("{", tuple(entries), "}")


def flat(code: Code) -> str:
    if isinstance(code, Group):
        space = " " * (code.open == "{" and bool(code.items))
        return f"{code.open}{space}{', '.join(map(flat, code.items))}{space}{code.close}"
    return code if isinstance(code, str) else "".join(map(flat, code))


def laid_out(code: Code, margin: str) -> str:
    """Of the groups on a line that is too long, the longest is broken."""
    parts, whole = _parts(code), margin + flat(code)
    groups = [at for at, part in enumerate(parts) if isinstance(part, Group) and part.items]
    if len(whole) <= _WIDTH or not groups:
        return whole
    at = max(groups, key=lambda at: len(flat(parts[at])))
    group, before, after = parts[at], parts[:at], parts[at + 1 :]
    assert isinstance(group, Group)
    *firsts, last = group.items
    head = flat((before, group.open, *((item, ", ") for item in firsts)))
    if group.open == "(" and _ends_in_a_literal(last) and len(margin + head) < _WIDTH * 0.8:
        return laid_out((head, last, group.close, flat(after)), margin)
    inner = (f"{laid_out(item, margin + INDENT)}," for item in group.items)
    return "\n".join([laid_out((before, group.open), margin), *inner, laid_out((group.close, after), margin)])


def _ends_in_a_literal(code: Code) -> bool:
    """Then the call that it is the last argument of need not be broken too."""
    last = next((part for part in reversed(_parts(code)) if part != ")"), "")
    if not (isinstance(last, Group) and last.items):
        return False
    return last.open != "(" or (len(last.items) == 1 and _ends_in_a_literal(last.items[0]))


def _parts(code: Code) -> tuple[str | Group, ...]:
    return tuple(part for each in code for part in _parts(each)) if isinstance(code, tuple) else (code,)
