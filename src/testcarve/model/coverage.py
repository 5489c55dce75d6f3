"""Which lines and branches of the project its tests run."""

from collections.abc import Collection
from typing import TypeAlias

from msgspec import Struct

from testcarve.model.suite import CoverageTotals

Arc: TypeAlias = tuple[int, int]  # a step from one line to the next


class FileArcs(Struct, frozen=True):
    """What each context took of one file."""

    digest: str
    marks: tuple[int, ...]  # one for each line, by which it is found again after an edit
    arcs: tuple[Arc, ...] = ()
    taken: dict[str, list[int]] = {}  # places in `arcs`


class Lines(Struct, frozen=True):
    """What one test ran of one file."""

    lines: list[int]
    branches: list[Arc]


class FileCoverage(Struct, frozen=True):
    """Of all tests together, whichever run measured each. A branch is (from line, to line); below 1 is a way out."""

    path: str
    digest: str  # `content_digest` of the text that these line numbers refer to
    lines: tuple[int, ...]
    missed_lines: tuple[int, ...]
    branches: tuple[tuple[int, int], ...]
    missed_branches: tuple[tuple[int, int], ...]


def coverage_totals(files: Collection[FileCoverage]) -> CoverageTotals:
    lines, branches = sum(len(file.lines) for file in files), sum(len(file.branches) for file in files)
    return CoverageTotals(
        lines,
        lines - sum(len(file.missed_lines) for file in files),
        branches,
        branches - sum(len(file.missed_branches) for file in files),
    )
