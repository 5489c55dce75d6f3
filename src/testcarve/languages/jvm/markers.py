"""The comment above a generated test: its key, and a seal that an edit of the test breaks and a formatter does not."""

import re
from collections.abc import Collection, Iterator
from textwrap import dedent
from typing import NamedTuple

from testcarve.languages.jvm.outlines import Unit, outline_of
from testcarve.languages.written_tests import MARK

KNOWN_BUG = re.compile(r"known[ _]?bug", re.IGNORECASE)  # starts the name of a test that reproduces a failure


class Marked(NamedTuple):
    key: str
    unit: Unit
    is_sealed: bool

    @property
    def is_known_bug(self) -> bool:
        return bool(KNOWN_BUG.match(self.unit.member))


def marked_tests(path: str, content: bytes) -> Iterator[Marked]:
    lines = content.splitlines()
    for unit in outline_of(path, content).units if b"// carved " in content else ():
        if unit.kind == "test" and (found := MARK.search(lines[unit.first - 2].decode(errors="replace"))):
            yield Marked(found[1], unit, found[2] == unit.digest[:4])


def sealed(path: str, content: bytes, keys: Collection[str]) -> bytes:
    """With a new seal for each of these tests."""
    for test in (test for test in marked_tests(path, content) if test.key in keys):
        mark = f"// carved {test.key}".encode()
        content = re.sub(mark + rb"([0-9a-f]{4})?\b", mark + test.unit.digest[:4].encode(), content)
    return content


def code_of(path: str, content: bytes, key: str) -> str:
    """The generated test that has this key."""
    own = (content.splitlines()[t.unit.first - 2 : t.unit.last] for t in marked_tests(path, content) if t.key == key)
    return dedent(b"\n".join(next(own, [])).decode(errors="replace"))
