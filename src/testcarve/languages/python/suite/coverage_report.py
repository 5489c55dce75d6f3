"""Asks coverage.py, in the project's interpreter, which lines and branches a file has and which were missed."""

import os
import subprocess
from collections.abc import Collection, Mapping
from importlib.util import find_spec

import msgspec

from testcarve.languages.python.launching import recorded_files
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.runtime import COVERAGE_REPORT
from testcarve.model.coverage import Arc, FileArcs, FileCoverage
from testcarve.model.errors import TestcarveError
from testcarve.project.temporary import temporary_folder


class _File(msgspec.Struct):
    executed_lines: list[int]
    missing_lines: list[int]
    excluded_lines: list[int]
    executed_branches: list[Arc] = []
    missing_branches: list[Arc] = []


class _Report(msgspec.Struct):
    files: dict[str, _File]


def spare_coverage() -> str:
    """The folder of our own copy."""
    spec = find_spec("coverage")
    assert spec is not None and spec.origin is not None
    return os.path.dirname(spec.origin)


def counted_files(project: PythonProject, run: Collection[str]) -> list[str]:
    """The program's files that have run, and the others of their packages. Tests and stray scripts do not count."""
    files = set(project.files)

    def package_of(path: str) -> str:
        while f"{os.path.dirname(path)}/__init__.py" in files:
            path = os.path.dirname(path)
        return path

    packages = set(map(package_of, run))
    sources = (path for path in recorded_files(project.root, project.settings) if path.endswith(".py"))
    return [path for path in sources if package_of(path) in packages]


def report(project: PythonProject, taken: Mapping[str, FileArcs]) -> list[FileCoverage]:
    """It leaves out a file that does not parse, or that the project's settings omit."""
    arcs = {path: file.arcs for path, file in taken.items()}
    if not arcs:
        return []
    with temporary_folder() as temp:
        file = temp / "report.json"
        command = [str(project.interpreter.path), "-B", "-E", str(COVERAGE_REPORT), spare_coverage(), str(file)]
        done = subprocess.run(command, input=msgspec.json.encode(arcs), cwd=project.root, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise TestcarveError(f"coverage.py could not make its report ({said}); upgrade the project's coverage")
        files = msgspec.json.decode(file.read_bytes(), type=_Report).files if file.exists() else {}
    named = {name.replace(os.sep, "/"): found for name, found in files.items()}
    return [
        FileCoverage(
            path,
            taken[path].digest,
            tuple(sorted({*found.executed_lines, *found.missing_lines}.difference(found.excluded_lines, [0]))),
            tuple(found.missing_lines),
            tuple(sorted({*found.executed_branches, *found.missing_branches})),
            tuple(found.missing_branches),
        )
        for path, found in named.items()
        if path in taken
    ]
