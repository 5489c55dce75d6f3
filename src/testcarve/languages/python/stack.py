"""Detect how a project is tested, laid out and formatted, without running any of it."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from testcarve.languages.python.discovery import PYTEST_DEFAULTS, Discovery, glob_form
from testcarve.languages.python.import_roots import configured_roots, relative_folder, source_roots
from testcarve.languages.python.interpreter import Interpreter
from testcarve.languages.python.line_limit import ruff_limit
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.errors import UsageError

_TEST_FOLDERS = ("tests", "test")
_FILE_PATTERNS = ("test_{}.py", "{}_test.py")
_UNITTEST_FILES = "test*.py"
_DISCOVERY_OPTIONS = {
    "files": "python_files",
    "classes": "python_classes",
    "functions": "python_functions",
    "skipped": "norecursedirs",
}
_RUFF_PLACES = ((".ruff.toml",), ("ruff.toml",), ("pyproject.toml", "tool", "ruff"))
_LINTER_LINE_LENGTHS = (
    *(
        (file, tool, "max-line-length")
        for file in (".flake8", "setup.cfg", "tox.ini")
        for tool in ("flake8", "pycodestyle")
    ),
    ("pyproject.toml", "tool", "pylint", "format", "max-line-length"),
)
_ISORT_LINE_LENGTH = ("pyproject.toml", "tool", "isort", "line_length")
_FORMATTER_LINE_LENGTH = 88
_OUR_LINE_LENGTH = 100
_PYTEST_STYLE = re.compile(rb"^(?:(?:import|from) pytest\b|(?:async )?def test|class Test\w*(?:\(\))?:)", re.MULTILINE)
_UNITTEST_STYLE = re.compile(rb"^class \w+\([^)]*TestCase\b", re.MULTILINE)


@dataclass(frozen=True)
class Stack:
    """A project's conventions. Folders are posix paths from its root, which is "" itself."""

    framework: str
    test_dir: str
    file_pattern: str
    source_roots: tuple[str, ...]
    configured_roots: tuple[str, ...]
    formatter: Literal["ruff", "black"] | None
    line_length: int
    line_limit: int | None = None  # above which its linter complains
    discovery: Discovery = PYTEST_DEFAULTS


def detect_stack(
    root: Path, files: Sequence[str], interpreter: Interpreter, framework: str = "auto", test_dir: str | None = None
) -> Stack:
    """Read the conventions off the project's settings and `files`. A given `framework` or `test_dir` wins."""
    root = root.absolute()
    settings = ToolSettings(root)
    tests = [file for file in files if is_test_file(file)]
    framework = "auto" if framework.startswith("junit") else framework  # that is for another language
    framework = _framework(root, tests, settings, interpreter, framework)
    test_dir = _test_dir(root, settings, test_dir)
    formatter = _formatter(settings)
    file_pattern = _file_pattern(tests, settings.pytest_option("python_files") if framework == "pytest" else [])
    return Stack(
        framework=framework,
        test_dir=test_dir,
        file_pattern=file_pattern,
        source_roots=source_roots(root, files, settings, interpreter),
        configured_roots=configured_roots(root, settings, interpreter, framework, test_dir),
        formatter=formatter,
        line_length=_line_length(settings, formatter),
        line_limit=_line_limit(settings),
        discovery=_pytest_discovery(root, settings) if framework == "pytest" else _unittest_discovery(file_pattern),
    )


def is_test_file(path: str) -> bool:
    """Whether a posix path from the project's root is a test, or supports one."""
    *folders, name = path.split("/")
    return (
        name in ("conftest.py", "tests.py")
        or any(fnmatchcase(name, pattern.format("*")) for pattern in _FILE_PATTERNS)
        or any(folder in _TEST_FOLDERS for folder in folders)
    )


def may_hold_tests(root: Path, path: str) -> bool:
    """By the usual names or by the project's own, before it is known which runner it has."""
    return is_test_file(path) or _pytest_discovery(root, ToolSettings(root)).collects_file(path)


def _framework(root: Path, tests: list[str], settings: ToolSettings, interpreter: Interpreter, asked: str) -> str:
    if asked not in ("auto", "pytest", "unittest"):
        raise UsageError(f"unknown test framework {asked!r}; choose pytest, unittest or auto")
    installed = "pytest" in interpreter.packages
    if asked == "pytest" and not installed:
        raise UsageError(f"pytest is not installed for {interpreter.path}; install it there, or choose unittest")
    if asked != "auto":
        return asked
    if not installed:
        return "unittest"
    configured = settings.pytest_place() or any(file.rpartition("/")[2] == "conftest.py" for file in tests)
    return "unittest" if not configured and _all_unittest(root, tests) else "pytest"


def _all_unittest(root: Path, tests: list[str]) -> bool:
    # Patterns, not a parser: this reads a whole suite on every run, broken files included.
    found = False
    for file in tests:
        try:
            source = (root / file).read_bytes().removeprefix(b"\xef\xbb\xbf") if file.endswith(".py") else b""
        except OSError:
            continue
        if _PYTEST_STYLE.search(source):
            return False
        found = found or bool(_UNITTEST_STYLE.search(source))
    return found


def _test_dir(root: Path, settings: ToolSettings, asked: str | None) -> str:
    if asked is None:
        asked = _testpath(root, settings)
    if asked is None:
        asked = next((name for name in _TEST_FOLDERS if (root / name).is_dir()), "tests")
    folder = relative_folder(root, asked)
    if folder is None:
        raise UsageError(f"the test folder {asked} leads outside the project ({root}); choose one inside it")
    if (root / folder).is_file():
        raise UsageError(f"the test folder {asked} is a file; choose a folder")
    return folder


def _testpath(root: Path, settings: ToolSettings) -> str | None:
    """The best folder among pytest's testpaths, which may also name sources and documents for their doctests."""
    folders = [path for path in _testpaths(root, settings) if not (root / path).is_file()]
    return min(folders, key=lambda folder: "test" not in folder, default=None)


def _testpaths(root: Path, settings: ToolSettings) -> list[str]:
    paths = []
    for entry in settings.pytest_option("testpaths"):
        matches = sorted(glob.glob(entry, root_dir=root, recursive=True))
        if not matches and re.fullmatch(r"[\w/ -]+", entry):
            matches = [entry]  # A folder still to be made.
        paths += [relative_folder(root, match) for match in matches]
    return [path for path in paths if path is not None]


def _pytest_discovery(root: Path, settings: ToolSettings) -> Discovery:
    options = {field: tuple(settings.pytest_option(option)) for field, option in _DISCOVERY_OPTIONS.items()}
    return Discovery(paths=tuple(_testpaths(root, settings)), **{field: o for field, o in options.items() if o})


def _unittest_discovery(file_pattern: str) -> Discovery:
    """A suite whose files follow another pattern than unittest's own must be run with that one."""
    theirs = file_pattern.format("*")
    return Discovery(files=(_UNITTEST_FILES,) if fnmatchcase(theirs, _UNITTEST_FILES) else (_UNITTEST_FILES, theirs))


def _file_pattern(tests: list[str], python_files: list[str]) -> str:
    """Of the patterns that pytest would collect, the one that most existing tests follow."""
    collected = [entry.rpartition("/")[2] for entry in python_files]
    patterns = [pattern for pattern in _FILE_PATTERNS if any(fnmatchcase(pattern.format("x"), g) for g in collected)]
    others = (form.around("{}") for form in map(glob_form, collected) if form)
    patterns = patterns or [pattern for pattern in others if re.fullmatch(r"[\w-]*\{\}[\w-]*\.py", pattern)]
    names = [file.rpartition("/")[2] for file in tests]
    return max(patterns or _FILE_PATTERNS, key=lambda pattern: sum(fnmatchcase(n, pattern.format("*")) for n in names))


def _ruff_place(settings: ToolSettings) -> tuple[str, ...] | None:
    return next((place for place in _RUFF_PLACES if settings.get(*place) is not None), None)


def _formatter(settings: ToolSettings) -> Literal["ruff", "black"] | None:
    """Many projects lint with ruff and format with black, so ruff wins over black only where it is set to format."""
    hooks = re.findall(r"^[ -]*id: *[\"']?([\w-]+)", settings.text(".pre-commit-config.yaml"), re.MULTILINE)
    ruff = _ruff_place(settings)
    if "ruff-format" in hooks or (ruff and settings.get(*ruff, "format") is not None):
        return "ruff"
    if "black" in hooks or settings.get("pyproject.toml", "tool", "black") is not None:
        return "black"
    return "ruff" if ruff else None


def _line_length(settings: ToolSettings, formatter: str | None) -> int:
    places: Sequence[tuple[str, ...]] = (*_LINTER_LINE_LENGTHS, _ISORT_LINE_LENGTH)
    if formatter == "black":
        places = [("pyproject.toml", "tool", "black", key) for key in ("line-length", "line_length")]
    elif formatter == "ruff":
        places = [(*ruff, "line-length")] if (ruff := _ruff_place(settings)) else []
    return _first_length(settings, places) or (_FORMATTER_LINE_LENGTH if formatter else _OUR_LINE_LENGTH)


def _line_limit(settings: ToolSettings) -> int | None:
    ruff = _ruff_place(settings)
    limit = ruff_limit(settings, ruff, _line_length(settings, "ruff")) if ruff else None
    return limit or _first_length(settings, _LINTER_LINE_LENGTHS)


def _first_length(settings: ToolSettings, places: Sequence[tuple[str, ...]]) -> int | None:
    for place in places:
        if (value := settings.get(*place)) is None:
            continue
        digits = re.fullmatch(r"(\d+)\s*(?:[#;].*)?", str(value), re.DOTALL)
        if not digits:
            raise UsageError(f"{place[0]}: {place[-1]} is {value!r}; make it a whole number")
        if int(digits[1]):
            return int(digits[1])
    return None
