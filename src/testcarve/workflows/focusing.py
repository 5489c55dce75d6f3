"""Checks `--through`, `--when` and `--target` before anything runs.

A file that this interpreter cannot parse may be right for the project's. Its line is then left to the recorder.
"""

import ast
import difflib
import warnings
from collections.abc import Sequence
from pathlib import Path

from testcarve.languages.python.borrowing import NoStopError, Outline, stop_at
from testcarve.languages.python.launching import Focus, recorded_files
from testcarve.languages.python.parsing import parsed
from testcarve.model.errors import UsageError
from testcarve.project.settings import load_settings
from testcarve.workflows.targets import check_targets


def focus_on(root: Path, through: str | None, when: str | None, targets: Sequence[str]) -> Focus:
    if when is not None and through is None:
        raise UsageError("--when is the condition of --through; name the line, as in --through app.py:12")
    files = recorded_files(root, load_settings(root)) if through is not None or targets else []
    line = None if through is None else _line(root, files, through)
    return Focus(line, "" if when is None else _condition(when), tuple(_target(root, files, each) for each in targets))


def _line(root: Path, files: list[str], written: str) -> tuple[str, int]:
    ((path, _, line),) = check_targets(root, [written])
    if not line or not (root / path).is_file():
        raise UsageError(f"--through takes a file and a line, as in app.py:12, and {written!r} is not that")
    _check_recorded(path, files, written)
    if line > (last := len((root / path).read_bytes().splitlines())):
        raise UsageError(f"{written} is past the end of the file, whose last line is {last}")
    if tree := _parsed(root / path):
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


def _target(root: Path, files: list[str], written: str) -> tuple[str, str]:
    ((path, name, line),) = check_targets(root, [written])
    _check_recorded(path, files, written)
    if not (name or line):
        return path, ""
    if (tree := _parsed(root / path)) is None:
        if line or not (root / path).is_file():
            raise UsageError(f"{path or 'the root'} cannot be read as Python; name the function as file::Class.method")
        return path, name
    functions = [function.facts for function in Outline(tree).functions.values()]
    if line:
        named = [facts for facts in functions if not facts["name"].endswith("<lambda>")]
        if not (around := [facts for facts in named if facts["first_line"] <= line <= facts["last_line"]]):
            raise UsageError(f"line {line} of {path} is in no function; choose one that is")
        return path, around[-1]["name"] + around[-1]["suffix"]
    names = [facts["name"] + facts["suffix"] for facts in functions]
    if not any(own == name or own.startswith(f"{name}.") for own in names):
        alike = [own for own in names if own.endswith(f".{name}")] or difflib.get_close_matches(name, names)
        raise UsageError(f"{path} has no function {name}" + (f"; did you mean {alike[0]}?" if alike else ""))
    return path, name


def _check_recorded(path: str, files: list[str], written: str) -> None:
    if path and not any(f"{file}/".startswith(f"{path}/") for file in files):
        raise UsageError(f"{written} is not among the Python files that are recorded; see record.include and exclude")


def _parsed(file: Path) -> ast.Module | None:
    try:
        return parsed(file.read_bytes())
    except (SyntaxError, OSError):
        return None
