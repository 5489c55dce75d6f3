"""The comment above a generated test: its key, and a seal that an edit of the test breaks and a formatter does not."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from testcarve.languages.javascript.reading import ask
from testcarve.languages.javascript.suite.outlines import Outline, Unit
from testcarve.languages.written_tests import MARK

KNOWN_BUG = "known bug: "  # starts the title of a test that reproduces a failure


class Marked(NamedTuple):
    key: str
    unit: Unit
    is_sealed: bool

    @property
    def title(self) -> str:
        return self.unit.name.rpartition("::")[2]


def outline_of(path: str, content: bytes) -> Outline:
    return ask("outline", [(path, content)], Outline)[0]


def marked_tests(content: bytes, outline: Outline) -> Iterator[Marked]:
    lines = [line.decode(errors="replace") for line in content.splitlines()]
    for unit in (unit for unit in outline.units if unit.kind == "test" and unit.first > 1):
        if found := MARK.search(lines[unit.first - 2]):
            yield Marked(found[1], unit, found[2] == unit.digest[:4])


def sealed(path: str, content: bytes, keys: Collection[str]) -> bytes:
    """With a new seal for each of these tests."""
    for test in marked_tests(content, outline_of(path, content)):
        if test.key in keys:
            mark = f"// carved {test.key}".encode()
            content = re.sub(mark + rb"([0-9a-f]{4})?\b", mark + test.unit.digest[:4].encode(), content)
    return content
