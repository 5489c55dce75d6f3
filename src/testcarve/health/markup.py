"""Puts a user's text into Markdown so that it stays text."""

import re
from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))


def cell(text: str) -> str:
    return code(text).replace("|", r"\|")


def code(text: str) -> str:
    """Unlike backslashes, a code span also keeps GitHub from making links, mentions and emoji."""
    line = _printable(text).strip()
    fence, padding = _fence(line, 1), " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""


def block(text: str, language: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def prose(text: str) -> str:
    """One of our own sentences, which may quote the user. What it has between backticks is code."""
    parts = _printable(text).split("`")
    if len(parts) % 2 == 0:
        parts = ["`".join(parts)]
    marks = r"([\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|:(?=//)|(?<=www)\.|(?<=\w)@)"
    return "".join(code(part) if at % 2 else re.sub(marks, r"\\\1", part) for at, part in enumerate(parts))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))
