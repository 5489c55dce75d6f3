"""What recording Python on another machine needs: the files of the kit, and what may come back."""

import posixpath
import re
from pathlib import Path

from testcarve.languages.runtimes import RUNTIMES
from testcarve.record.mapping import Record
from testcarve.record.vetting import Rules

RUNNER = "record.py"
_PARTS = (
    "python/boot/*.py",
    "python/load_recorder.py",
    "python/testcarve_runtime/*.py",
    "python/testcarve_runtime/recorder/**/*.py",
    "redaction/rules.json",
)


def files() -> dict[str, Path]:
    """By their places in the kit."""
    found = {file.relative_to(RUNTIMES).as_posix(): file for part in _PARTS for file in RUNTIMES.glob(part)}
    return found | {RUNNER: RUNTIMES / "python" / "run_kit.py"}


def _modules(source: Record) -> tuple[str, ...]:
    path = posixpath.relpath(source["path"], source.get("import_root") or ".")
    stem = posixpath.splitext(path)[0].removesuffix("/__init__")
    return stem.replace("/", "."), stem


RULES = Rules(
    name=re.compile(r"[\w.-]*:[\w.<>\[\], |#]*"),
    dotted=re.compile(r"[\w.-]*"),
    is_identifier=str.isidentifier,
    modules=_modules,
    runs_on_import=re.compile(r"(?:antigravity|this|idlelib|turtledemo|test|__hello__|__phello__)\b|.+\.__main__\b"),
    runs_things=re.compile(
        r"_?(?:subprocess|multiprocessing|concurrent|ctypes|code|pdb|bdb|pickle|shelve|importlib|frozen_importlib|runpy"
        r"|os|posix|pty|webbrowser|timeit|cProfile|profile|trace|doctest|unittest|venv|zipimport|io|pyio|socket)\b"
        r"|types:(?:Code|Function|Lambda)Type|builtins:(?:code|function)$"
    ),
    plainest={"foreign": "builtins:object", "error": "builtins:Exception"},
)
