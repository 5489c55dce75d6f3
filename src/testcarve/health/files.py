"""Each file's coverage, held against the text that is on the disk now."""

from collections import defaultdict
from typing import Literal, TypeAlias

from msgspec import Struct

from testcarve.health.figures import line_ranges
from testcarve.model.coverage import FileCoverage, coverage_totals
from testcarve.model.digests import content_digest

Text: TypeAlias = Literal["current", "changed", "missing"]
TEXT_NOTES: dict[Text, str] = {"current": "", "changed": "of an older text", "missing": "file is gone"}


class FileHealth(Struct, frozen=True):
    path: str
    text: Text  # how the file on the disk stands to the one that was measured
    lines: int
    lines_covered: int
    branches: int
    branches_covered: int
    missed: tuple[str, ...]


class SourceLine(Struct, frozen=True, omit_defaults=True):
    text: str
    mark: Literal["", "covered", "missed", "partial"] = ""
    untaken: tuple[int, ...] = ()  # where the branches not taken lead; below 1 is a way out


class Source(Struct, frozen=True):
    path: str
    text: Text
    lines: list[SourceLine]


def text_state(file: FileCoverage, content: bytes | None) -> Text:
    if content is None:
        return "missing"
    return "current" if content_digest(content) == file.digest else "changed"


def file_health(file: FileCoverage, text: Text) -> FileHealth:
    totals = coverage_totals([file])
    missed = line_ranges(file.missed_lines, file.lines)
    return FileHealth(
        file.path, text, totals.lines, totals.lines_covered, totals.branches, totals.branches_covered, missed
    )


def marked_source(file: FileCoverage, content: bytes) -> Source:
    """A changed file gets no marks: they would fall on the wrong lines."""
    texts = [line.decode("utf-8-sig", "replace") for line in content.splitlines()]
    if text_state(file, content) != "current":
        return Source(file.path, "changed", [SourceLine(text) for text in texts])
    statements, missed = set(file.lines), set(file.missed_lines)
    untaken = defaultdict(list)
    for start, end in file.missed_branches:
        untaken[start].append(end)

    def marked(number: int, text: str) -> SourceLine:
        if number in missed:
            return SourceLine(text, "missed")
        if number in untaken:
            return SourceLine(text, "partial", tuple(untaken[number]))
        return SourceLine(text, "covered" if number in statements else "")

    return Source(file.path, "current", [marked(number, text) for number, text in enumerate(texts, 1)])
