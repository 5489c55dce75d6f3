"""Resolves the TARGETs of a command line to recorded functions."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from testcarve.model.errors import NothingToTestError, UsageError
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
    for target, (path, name, line) in zip(targets, check_targets(root, targets), strict=True):
        found = [s for s in symbols.values() if not path or s.path == path or s.path.startswith(f"{path}/")]
        if line:
            around = [symbol for symbol in found if symbol.first_line <= line <= symbol.last_line]
            name = max(around, key=lambda symbol: symbol.first_line).id.partition("::")[2] if around else "?"
        if name:
            found = [s for s in found if re.match(rf"{re.escape(name)}($|[.#])", s.id.partition("::")[2])]
        if not found:
            raise NothingToTestError(f"no current recording has a call in {target}; record a run that uses it")
        chosen.update(symbol.id for symbol in found)
    return chosen if targets else set(symbols)
