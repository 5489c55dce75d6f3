"""Sets `testcarve test` and `prove` beside bare pytest and pytest-testmon, on published suites."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measuring import Measure, measure, measure_machine
from subjects import TESTCARVE, Subject, checkout, environment

VERSIONS = {"marshmallow": "4.4.0", "sqlparse": "0.6.1"}
COLUMNS = ("Suite", "Command", "Elapsed", "CPU", "Against", "Ratio, elapsed", "Ratio, CPU", "Target")

_REPEATS, _MOST_PROOFS = 5, 3
_CLOCKS = ("seconds", "cpu_seconds")
_BARE, _THEIR_LEARNING, _THEIR_ANSWER = "pytest", "testmon, learning", "testmon, no change"
_LEARNING, _ANSWER, _PROOF = "`test`, learning", "`test --affected`, no change", "`prove`"


class _Line(NamedTuple):
    way: str
    against: str = ""
    target: float = 0


_LINES = (
    _Line(_BARE),
    _Line(_THEIR_LEARNING, _BARE),
    _Line(_LEARNING, _BARE, 1.3),
    _Line(_THEIR_ANSWER, _BARE),
    _Line(_ANSWER, _THEIR_ANSWER, 0.5),
    _Line(_PROOF, _BARE, 3),
)


class _Copies(NamedTuple):
    """No tool sees another's files, and only testmon's copy has testmon installed."""

    bare: Subject
    theirs: Subject
    ours: Subject


def rows(python: str, packages: Sequence[str] | None, repeats: int | None) -> Iterator[Sequence[str]]:
    plain, with_testmon = environment(python, "suite")[0], environment(python, "suite", "testmon")[0]
    can_prove = subprocess.run([TESTCARVE, "prove", "--help"], capture_output=True).returncode == 0
    for package, version in VERSIONS.items():
        if packages and package not in packages:
            continue
        with tempfile.TemporaryDirectory() as folder:
            pythons = zip(_Copies._fields, (plain, with_testmon, plain), strict=True)
            copies = _Copies(*(checkout(each, package, version, Path(folder, name)) for name, each in pythons))
            _one_repeat(copies, with_proof=False)  # writes the bytecode
            measured = [_one_repeat(copies, can_prove and n < _MOST_PROOFS) for n in range(repeats or _REPEATS)]
        suite = f"{package}, {_passed(measured[0][_BARE]):,} tests"
        yield from ((suite, *_cells(line, [runs for runs in measured if line.way in runs])) for line in _LINES)


def _one_repeat(copies: _Copies, with_proof: bool) -> dict[str, Measure]:
    """Each of our commands runs next to the one that it is held against."""
    bare, theirs, ours = copies
    ours.forget_recordings()
    for file in theirs.root.glob(".testmondata*"):
        file.unlink()
    testmon = theirs, theirs.python, "-m", "pytest", "--testmon"
    runs = {
        _THEIR_LEARNING: _run(*testmon),
        _BARE: _run(bare, bare.python, "-m", "pytest"),
        _LEARNING: _run(ours, TESTCARVE, "test"),
        _THEIR_ANSWER: _run(*testmon),
        _ANSWER: _run(ours, TESTCARVE, "test", "--affected"),
    }
    counts = {way: _passed(run) for way, run in runs.items()}
    if not counts[_BARE] == counts[_LEARNING] == counts[_THEIR_LEARNING] > 0 or counts[_ANSWER]:
        raise SystemExit(f"the commands did not run the expected tests of {ours.root.name}; these passed: {counts}")
    if with_proof:
        runs[_PROOF] = measure_machine([TESTCARVE, "prove"], ours.root, ours.variables)
    return runs


def _run(project: Subject, *command: str | Path) -> Measure:
    return measure(command, project.root, project.variables)


def _passed(run: Measure) -> int:
    """By the last line, where pytest counts apart those that were expected to fail."""
    counts = re.findall(r"(\d[\d,]*) x?passed", run.output.rstrip().rpartition("\n")[2])
    return sum(int(count.replace(",", "")) for count in counts)


def _cells(line: _Line, repeats: list[dict[str, Measure]]) -> Sequence[str]:
    way, against, target = line
    times, ratios = ["not run", ""], ["", ""]
    if repeats:
        times = [f"{median(getattr(runs[way], clock) for runs in repeats):.2f} s" for clock in _CLOCKS]
    if repeats and against:
        ratios = [
            f"{median(getattr(runs[way], clock) / getattr(runs[against], clock) for runs in repeats):.2f}×"
            for clock in _CLOCKS
        ]
    return way, *times, against, *ratios, f"{target:g}×" if target else ""
