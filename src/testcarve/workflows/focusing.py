"""Checks `--through`, `--when` and `--target` before anything runs.

A file that this interpreter cannot parse may be right for the project's. Its line is then left to the recorder.
"""

import ast
import difflib
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

from testcarve.languages.javascript import launching as node_launching
from testcarve.languages.javascript import reading as scripts
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.jvm import launching as jvm_launching
from testcarve.languages.jvm.conditions import parsed_condition
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.python.borrowing import NoStopError, Outline, stop_at
from testcarve.languages.python.launching import recorded_files
from testcarve.languages.python.parsing import parsed
from testcarve.model.errors import UsageError
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.settings import load_settings
from testcarve.workflows.targets import check_targets


def focus_on(root: Path, through: str | None, when: str | None, targets: Sequence[str]) -> Focus:
    if when is not None and through is None:
        raise UsageError("--when is the condition of --through; name the line, as in --through app.py:12")
    if through is None and not targets:
        return EVERYTHING
    settings = load_settings(root)
    files = [*recorded_files(root, settings), *node_launching.recorded_files(root, settings)]
    files += jvm_launching.recorded_files(root, settings)
    line = None if through is None else _line(root, files, through)
    check = scripts.checked_condition if line and SOURCE.search(line[0]) else _condition
    check = _jvm_condition if line and jvm.SOURCE.search(line[0]) else check
    return Focus(line, "" if when is None else check(when), tuple(_target(root, files, each) for each in targets))


def _line(root: Path, files: list[str], written: str) -> tuple[str, int]:
    ((path, _, line),) = check_targets(root, [written])
    if not line or not (root / path).is_file():
        raise UsageError(f"--through takes a file and a line, as in app.py:12, and {written!r} is not that")
    _check_recorded(path, files, written)
    if line > (last := len((root / path).read_bytes().splitlines())):
        raise UsageError(f"{written} is past the end of the file, whose last line is {last}")
    if SOURCE.search(path):
        if why := scripts.why_no_stop(root, path, line):
            raise UsageError(f"{written} {why}")
    elif jvm.SOURCE.search(path):
        text = (root / path).read_bytes().splitlines()[line - 1].strip()
        if not any(first <= line <= last for _, first, last in _functions(root, path) or ()):
            raise UsageError(f"{written} is in no function; choose a line of one")
        if not text or text.startswith((b"//", b"/*", b"*", b"@")):
            raise UsageError(f"{written} has no statement; choose a line that does")
    elif tree := _parsed(root / path):
        try:
            stop_at(tree, line)
        except NoStopError as error:
            raise UsageError(f"{written} {error}") from None
    return path, line


def _condition(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.strip(), "--when", "eval", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", error)
        raise UsageError(f"--when is no Python expression ({reason}); write one such as 'amount > 100'") from None
    return text


def _jvm_condition(text: str) -> str:
    parsed_condition(text)
    return text


def _target(root: Path, files: list[str], written: str) -> tuple[str, str]:
    ((path, name, line),) = check_targets(root, [written])
    _check_recorded(path, files, written)
    if not (name or line):
        return path, ""
    if (functions := _functions(root, path)) is None:
        if line or not (root / path).is_file():
            raise UsageError(f"{path or 'the root'} does not parse; name the function as file::Class.method")
        return path, name
    if line:
        around = [own for own, first, last in functions if first <= line <= last]
        named = [own for own in around if not re.search(r"<(lambda|anonymous)>(#\d+)?$", own)]
        if not (named := named or around[: bool(SOURCE.search(path))]):
            raise UsageError(f"line {line} of {path} is in no function; choose one that is")
        return path, named[-1]
    names = [own for own, _, _ in functions]
    if not any(own == name or own.startswith(f"{name}.") for own in names):
        alike = [own for own in names if own.endswith(f".{name}")] or difflib.get_close_matches(name, names)
        raise UsageError(f"{path} has no function {name}" + (f"; did you mean {alike[0]}?" if alike else ""))
    return path, name


def _functions(root: Path, path: str) -> list[tuple[str, int, int]] | None:
    """Each with its first and last line, an outer one before those in it."""
    if SOURCE.search(path):
        symbols = scripts.symbols_of(root, path).symbols
        return [(each.id.partition("::")[2], each.first_line, each.last_line) for each in symbols] or None
    if jvm.SOURCE.search(path):
        return [(u.name, u.first, u.last) for u in outline_of(path, (root / path).read_bytes()).functions] or None
    tree = _parsed(root / path)
    facts = [function.facts for function in Outline(tree).functions.values()] if tree else []
    return [(each["name"] + each["suffix"], each["first_line"], each["last_line"]) for each in facts] if tree else None


def _check_recorded(path: str, files: list[str], written: str) -> None:
    if path and not any(f"{file}/".startswith(f"{path}/") for file in files):
        raise UsageError(f"{written} is not among the files that are recorded; see record.include and exclude")


def _parsed(file: Path) -> ast.Module | None:
    try:
        return parsed(file.read_bytes())
    except (SyntaxError, OSError):
        return None
