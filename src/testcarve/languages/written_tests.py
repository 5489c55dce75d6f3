"""Tests as they stand in a file, in the languages that mark a generated one with a `//` comment above it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from testcarve.languages.outlined import Outline, Unit
from testcarve.model.errors import UsageError

MARK = re.compile(r"// carved ([0-9a-f]{6})([0-9a-f]{4})?\b")


class WrittenTest(NamedTuple):
    name: str  # with its groups, as in its id
    first: int
    last: int
    text: str  # with its margin, and its mark if it has one

    @property
    def is_carved(self) -> bool:
        return bool(MARK.search(self.text))


def parsing_text(
    root: Path, path: str, content: bytes | None, outline_of: Callable[[str, bytes], Outline[Unit]]
) -> str:
    """Of the file, or of the `content` that stands for it."""
    try:
        text = ((root / path).read_bytes() if content is None else content).decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot read {path} as UTF-8: {error}; correct that first") from error
    if problem := outline_of(path, text.encode()).error:
        raise UsageError(f"{path} does not parse: {problem}; correct that first")
    return text.replace("\r\n", "\n")


def cut_out(text: str, places: Iterable[tuple[str, int, int]]) -> list[WrittenTest]:
    """Each place is a name, and the first and the last line."""
    lines, found = text.split("\n"), []
    for name, first, last in places:
        first -= first > 1 and bool(MARK.search(lines[first - 2]))
        found.append(WrittenTest(name, first, last, "\n".join(lines[first - 1 : last])))
    return found


def without_the_carved(text: str, tests: Iterable[WrittenTest]) -> str:
    """The lines keep their numbers."""
    carved = {line for test in tests if test.is_carved for line in range(test.first, test.last + 1)}
    return "\n".join("" if number in carved else line for number, line in enumerate(text.split("\n"), 1))


class Assertions(NamedTuple):
    """How a language spells them."""

    whole: re.Pattern[str]
    expected: re.Pattern[str]  # a literal that is expected, after the first group
    softening: re.Pattern[str]

    def weakenings(self, old: str, new: str) -> list[str]:
        """A new expected value is none. Anything else that is done to an assertion may be."""
        was, now = (self.whole.findall(text) for text in (old, new))
        gone = Counter(map(self._form, was)) - Counter(map(self._form, now))
        verb = "deletes" if len(now) < len(was) else "weakens or rewrites"
        found = [f"it {verb} an assertion: {each}" for each in dict.fromkeys(was) if self._form(each) in gone]
        if was and len(self.softening.findall(new)) > len(self.softening.findall(old)):
            added = "a condition, a handler or a return"
            found.append(f"it may weaken an assertion: it adds {added} that can pass one over")
        return found

    def _form(self, assertion: str) -> str:
        return self.expected.sub(r"\1", assertion)
