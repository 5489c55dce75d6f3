"""Records parts of two large published suites, holds their results against a bare run's, and generates from them."""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import Measure, measure
from subjects import TESTCARVE, Subject, checkout, environment

COLUMNS = ("Suite", "Tests", "Bare", "Recorded", "Functions", "Trace", "Targets", "New tests", "Time", "Memory")


class _Suite(NamedTuple):
    version: str
    command: str  # after `python`
    result: str  # the pattern of a line that names a test and its outcome
    targets: str


SUITES = {
    "django": _Suite(
        "5.2.20",
        "tests/runtests.py --parallel 1 --verbosity 2 utils_tests template_tests forms_tests queries pagination",
        r"^(\S.* \.\.\. (?:ok|FAIL|ERROR|skipped|expected failure|unexpected success))",
        "django/utils/dateparse.py django/utils/datastructures.py django/core/paginator.py",
    ),
    "networkx": _Suite(
        "3.6.1",
        "-m pytest -v -p no:cacheprovider networkx/classes networkx/linalg networkx/algorithms/shortest_paths "
        "networkx/algorithms/centrality networkx/utils",
        r"^(\S+::.* (?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS))",
        "networkx/linalg/laplacianmatrix.py networkx/utils/union_find.py networkx/algorithms/shortest_paths/astar.py",
    ),
}


def _run(project: Subject, suite: _Suite, *before: str | Path) -> tuple[Measure, list[str]]:
    """A suite may fail here for reasons of its own; it must then fail alike when it is recorded."""
    line = shlex.join(map(str, [*before, project.python, *suite.command.split()]))
    run = measure(["sh", "-c", f"{line} 2>&1 || true"], project.root, project.variables)
    return run, sorted(re.findall(suite.result, run.output, re.MULTILINE))


def row(python: Path, package: str, folder: Path) -> Sequence[str]:
    suite = SUITES[package]
    project = checkout(python, package, suite.version, folder)
    project.variables["TESTCARVE_RECORD_MAX_MEGABYTES"] = "200"
    measure([python, "-m", "compileall", "-q", package], project.root, project.variables)
    (bare, expected), (recorded, found) = _run(project, suite), _run(project, suite, TESTCARVE, "record", "--")
    if found != expected or not expected:
        raise SystemExit(f"{package} gave other results when recorded: {sorted({*found} ^ {*expected})[:20]}")
    size = sum(file.stat().st_size for file in project.root.glob(".testcarve/traces/*/*.jsonl"))
    command = [TESTCARVE, "generate", "--json", "--apply", *suite.targets.split()]
    generated = measure(command, project.root, project.variables)
    report = json.loads(generated.output)
    reached = sum(function["status"] != "skipped" for function in report["functions"])
    return (
        f"{package} {suite.version}",
        f"{len(expected):,}",
        f"{bare.seconds:.0f} s",
        f"{recorded.seconds:.0f} s",
        re.findall(r"calls of ([\d,]+) functions", recorded.output)[-1],
        f"{size / 2**20:.0f} MB",
        f"{reached} of {len(report['functions'])} tested",
        str(len(report["tests"])),
        f"{generated.seconds:.0f} s",
        f"{generated.megabytes:,.0f} MB",
    )


def rows(python: str, packages: Sequence[str] | None) -> Iterator[Sequence[str]]:
    for package in (package for package in SUITES if not packages or package in packages):
        with tempfile.TemporaryDirectory() as folder:
            yield row(environment(python, "big")[0], package, Path(folder))
