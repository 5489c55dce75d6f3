"""The lines of a test's body, and the tidying that makes them read as if written by hand."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from testcarve.languages.python.render.expressions import CLOSE, OPEN, TIGHT, variable
from testcarve.languages.python.render.scope import RESERVED

_VARIABLE = re.compile(f"{OPEN}([^{OPEN}-{TIGHT}]*)([{CLOSE}{TIGHT}])")
_ROOM = 84
_ALWAYS_INLINE = 24
_SPECIAL_NAMES = {"@result": "result", "@error": "raised", "@response": "response"}


@dataclass
class Line:
    """`data` builds a value and does nothing else. A `block` is a `with` statement's items."""

    kind: Literal["data", "call", "statement", "block", "check"]
    text: str
    depth: int
    bind: str | None = None
    is_atom: bool = True
    is_fluent: bool = False  # a call that returns its receiver, which its text starts with
    is_guarded: bool = False  # the call that is expected to raise; nothing else may move into it
    starts_section: bool = False
    keyword: str = "with"
    can_join: bool = False  # a block that may share its `with` with the one before


def _uses(line: Line, name: str) -> int:
    return sum(found == name for found, _ in _VARIABLE.findall(line.text))


def _substitute(user: Line, source: Line) -> None:
    assert source.bind is not None
    tight = source.text if source.is_atom else f"({source.text})"
    user.text = user.text.replace(variable(source.bind), source.text).replace(variable(source.bind, True), tight)
    user.starts_section |= source.starts_section


def tidy(lines: list[Line]) -> list[Line]:
    lines = _chain_fluent_calls(lines)
    _inline(lines, into=("data",))  # first, so that a value's full length decides whether it keeps its name
    _inline(lines, into=("data", "call", "statement", "block", "check"))
    return _join_blocks(lines)


def _inline(lines: list[Line], into: Collection[str]) -> None:
    for at in range(len(lines) - 1, -1, -1):
        line = lines[at]
        if line.bind is None:
            continue
        users = [later for later in lines[at + 1 :] if _uses(later, line.bind)]
        if not users and line.kind == "data":
            del lines[at]
        elif not users:
            line.bind = None
        elif sum(_uses(user, line.bind) for user in users) > 1 or users[0].kind not in into:
            continue
        elif _may_inline(line, lines[at + 1 :], users[0]):
            _substitute(users[0], line)
            del lines[at]


def _may_inline(line: Line, later: list[Line], user: Line) -> bool:
    between = later[: next(at for at, other in enumerate(later) if other is user)]
    fits = len(line.text) + len(user.text) - len(line.bind or "") <= _ROOM
    if line.kind == "data":
        is_movable = OPEN not in line.text or all(other.kind in ("data", "block") for other in between)
        is_built = "(" in line.text
        fits |= is_built and f"{line.text.partition('(')[0]}(" in user.text  # it joins others of its kind
        if user.kind == "check" and line.bind != "@result" and any(other.kind == "call" for other in between):
            return False
        return (
            is_movable
            and (fits or len(line.text) <= _ALWAYS_INLINE)
            and not (user.is_guarded and is_built and not fits)
        )
    if line.kind != "call" or user.is_guarded or user.depth != line.depth or user.kind == "block":
        return False
    if line.bind == "@result":
        return not between and fits
    return fits and user.kind != "check" and all(other.kind == "data" and OPEN not in other.text for other in between)


def _chain_fluent_calls(lines: list[Line]) -> list[Line]:
    """`job = every(); job.hour; job.at(…)` becomes `job = every().hour.at(…)`."""
    chained: list[Line] = []
    for line in lines:
        before = next((other for other in reversed(chained) if other.kind != "data" or OPEN in other.text), None)
        if line.is_fluent and before is not None and before.kind == "call" and before.depth == line.depth:
            receiver = variable(before.bind or "", tight=True)
            start = _VARIABLE.match(before.text) if before.is_fluent and before.bind is None else None
            receiver = start[0] if start else receiver
            if before.is_atom and line.text.startswith(f"{receiver}.") and _uses(line, receiver[1:-1]) == 1:
                chained.remove(before)
                before.text += line.text.removeprefix(receiver)
                chained.append(before)
                continue
        chained.append(line)
    return chained


def _join_blocks(lines: list[Line]) -> list[Line]:
    joined: list[Line] = []
    for at, line in enumerate(lines):
        before = joined[-1] if joined else None
        if before is not None and before.can_join and line.can_join and line.depth == before.depth + 1:
            before.text = f"{before.text}{_as(before)}, {line.text}"
            before.bind = line.bind
            for later in lines[at + 1 :]:
                later.depth -= later.depth > before.depth + 1
        else:
            joined.append(line)
    return joined


def _as(line: Line) -> str:
    return f" as {variable(line.bind)}" if line.bind else ""


def source(lines: list[Line], taken: Collection[str]) -> list[str]:
    """With each variable under a name that shadows nothing."""
    names: dict[str, str] = {}

    def named(match: re.Match[str]) -> str:
        if match[1] not in names:
            name = _SPECIAL_NAMES.get(match[1]) or re.sub(r"\W", "_", match[1], flags=re.ASCII).strip("_") or "value"
            name = re.sub(r"_\d+$", "", name if name[0].isalpha() else f"value_{name}")
            if name in RESERVED or name in taken or name == "item":
                name = (
                    f"the_{name}"
                    if name != "item" or any("for item in" in line.text for line in lines) or name in taken
                    else name
                )
            numbered = (name if n == 1 else f"{name}_{n}" for n in range(1, len(names) + len(taken) + 3))
            names[match[1]] = next(free for free in numbered if free not in names.values() and free not in taken)
        return names[match[1]]

    written = []
    for at, line in enumerate(lines):
        if line.kind == "block":
            text = f"{line.keyword} {line.text}{_as(line)}:"
            if at + 1 == len(lines) or lines[at + 1].depth <= line.depth:
                text += "\n    pass"
        else:
            text = f"{variable(line.bind)} = {line.text}" if line.bind else line.text
        if (
            line.starts_section
            and (at > 1 or (at == 1 and line.bind == "@response"))
            and lines[at - 1].kind != "block"
            and any(other.kind != "data" for other in lines[:at])
        ):
            written.append("")
        written += ["    " * line.depth + part for part in _VARIABLE.sub(named, text).split("\n")]
    return written
