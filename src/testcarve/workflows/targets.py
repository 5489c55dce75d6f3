"""Resolves the TARGETs of a command line to functions."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from testcarve.model.errors import NotRecordedError, UsageError
from testcarve.model.protection import Code, Function
from testcarve.model.trace import Symbol


def inside_project(root: Path, path: str | Path, what: str) -> str:
    """A path from the working directory, as one from the root."""
    whole = Path(path).resolve()
    if not whole.is_relative_to(root):
        raise UsageError(f"{what} {path} is outside the project ({root}); choose one inside it, or pass --root")
    return "" if whole == root else whole.relative_to(root).as_posix()


def check_targets(root: Path, targets: Sequence[str]) -> list[tuple[str, str, int]]:
    """Each as (path, dotted name or "", line or 0)."""
    parsed = []
    for target in targets:
        match = re.fullmatch(r"(.*?)(?:::(.+)|:(\d+))?", target, re.DOTALL)
        assert match is not None
        if not Path(match[1]).exists():
            raise UsageError(
                f"{match[1]} does not exist; a TARGET is a folder, a file, file::Class.method or file:line, "
                "and a command goes after --"
            )
        parsed.append(
            (inside_project(root, match[1], "the target"), (match[2] or "").replace("::", "."), int(match[3] or 0))
        )
    return parsed


def resolve_targets(root: Path, targets: Sequence[str], symbols: Mapping[str, Symbol]) -> set[str]:
    chosen: set[str] = set()
    symbols = {id: symbol for id, symbol in symbols.items() if not symbol.generated}
    for target, (path, name, line) in zip(targets, check_targets(root, targets), strict=True):
        found = [s for s in symbols.values() if not path or s.path == path or s.path.startswith(f"{path}/")]
        if line:
            around = [symbol for symbol in found if symbol.first_line <= line <= symbol.last_line]
            name = max(around, key=lambda symbol: symbol.first_line).id.partition("::")[2] if around else "?"
        if name:
            found = [s for s in found if re.match(rf"{re.escape(name)}($|[.#])", s.id.partition("::")[2])]
        if not found:
            raise NotRecordedError(f"no current recording has a call in {target}; record a run that uses it")
        chosen.update(symbol.id for symbol in found)
    return chosen if targets else set(symbols)


def functions_in(target: tuple[str, str, int], functions: Iterable[Function]) -> list[Function]:
    """A function's name, or one of its lines, stands for it alone. The name of a class stands for all in it."""
    path, name, line = target
    found = [each for each in functions if not path or each.path == path or each.path.startswith(f"{path}/")]
    if line:
        around = [each for each in found if each.path == path and each.first <= line <= each.last]
        return sorted(around, key=lambda each: each.first)[-1:]
    if not name:
        return found
    names = [(each.symbol.partition("::")[2], each) for each in found]
    named = [each for own, each in names if name in (own, own.partition("#")[0])]
    return named or [each for own, each in names if own.startswith(f"{name}.")]


def why_not_found(target: tuple[str, str, int], code: Code) -> str:
    path, name, line = target
    if path in code.unreadable:
        return f"{path} does not parse ({code.unreadable[path]})"
    if code.is_test_code(path):
        return f"{path} belongs to the tests; name the code that they test"
    names = [each.symbol.partition("::")[2] for each in code.functions.values() if each.path == path]
    if not (names and (name or line)):
        return f"{path or 'the project'} holds no function"
    if line:
        return f"line {line} of {path} is in no function"
    alike = [own for own in names if own.endswith(f".{name}")] or difflib.get_close_matches(name, names)
    return f"{path} has no function {name}" + (f"; did you mean {alike[0]}?" if alike else "")


def as_target(root: Path, symbol: str, folder: Path) -> str:
    """The symbol as it is written in a command that runs in that folder."""
    if folder == root:
        return symbol
    path, colons, name = symbol.partition("::")
    return os.path.relpath(root / path, folder).replace(os.sep, "/") + colons + name
