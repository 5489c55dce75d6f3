"""Insert text between the lines of a Python file, in its encoding, and keep every byte that it has."""

from __future__ import annotations

import codecs
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from testcarve.languages.python.concrete_syntax import cst, rewrite
from testcarve.model.errors import UsageError

# What a backslash and the character after it become when a raw string is made an ordinary one.
_RAW_ESCAPES = {"\\": r"\\", '\\"': r"\\\"", "\\'": r"\\\'", "\\\n": r"\\\n"}


@dataclass(frozen=True)
class Insertion:
    """Statements to put after the first `line` lines, with at least so many blank lines on either side."""

    line: int
    statements: tuple[cst.BaseStatement, ...]
    blank_before: int
    blank_after: int
    margin: str = ""
    """The indentation of the block that they join."""


def insert(source: bytes, insertions: Iterable[Insertion], old_indent: str, new_indent: str, path: str) -> bytes:
    """Apply the insertions, whose levels of `new_indent` become `old_indent`. Those on one line keep their order."""
    bom = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0].removesuffix("-sig")
    newline = Counter(re.findall(rb"\r\n|\r|\n", source) or [b"\n"]).most_common(1)[0][0]
    lines = source.removeprefix(bom).splitlines(keepends=True)

    # From the bottom up, so that each line number still holds when its turn comes.
    ordered = sorted((item for item in insertions if item.statements), key=lambda item: item.line)
    for insertion in reversed(ordered):
        text = _code(insertion, old_indent, new_indent, encoding)
        try:
            added = [line + newline for line in text.encode(encoding).splitlines()]
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise UsageError(
                f"{path} is in {encoding}, which cannot hold {letters!r} in a name; write to a new file instead"
            ) from None
        above, below = lines[: insertion.line], lines[insertion.line :]
        if above and not above[-1].endswith((b"\n", b"\r")):
            above[-1] += newline
        before = insertion.blank_before - _blanks(reversed(above)) if above else 0
        after = insertion.blank_after - _blanks(below) if below else 0
        lines = [*above, *[newline] * before, *added, *[newline] * after, *below]
    return bom + b"".join(lines)


def _blanks(lines: Iterable[bytes]) -> int:
    return len(list(takewhile(bytes.isspace, lines)))


def _code(insertion: Insertion, old_indent: str, new_indent: str, encoding: str) -> str:
    def adapt(_: cst.CSTNode, node: cst.CSTNode) -> cst.CSTNode:
        if isinstance(node, cst.ParenthesizedWhitespace):
            hanging = node.last_line.value.replace(new_indent, old_indent)
            return node.with_changes(last_line=cst.SimpleWhitespace(hanging))
        if isinstance(node, cst.EmptyLine) and not node.comment:
            return cst.EmptyLine(indent=False)
        return _encodable(node, encoding)

    statements = [rewrite(statement, adapt) for statement in insertion.statements]
    block = cst.IndentedBlock(statements, indent=insertion.margin or None)
    module = cst.Module([], default_indent=old_indent)
    return "".join(map(module.code_for_node, [block] if insertion.margin else statements)).lstrip("\n")


def _encodable(node: cst.CSTNode, encoding: str) -> cst.CSTNode:
    """The same string or comment, with escapes for the characters that the encoding lacks."""

    def escaped(text: str, raw: bool = False) -> str:
        if raw:
            text = re.sub(r"""\\["'\n]?""", lambda found: _RAW_ESCAPES[found[0]], text)
        return "".join(char if _fits(char, encoding) else ascii(char)[1:-1] for char in text)

    if isinstance(node, cst.Comment) and not _fits(node.value, encoding):
        return node.with_changes(value=escaped(node.value))
    if isinstance(node, cst.SimpleString) and not _fits(node.value, encoding):
        literal = escaped(node.value[len(node.prefix) :], "r" in node.prefix)
        return node.with_changes(value=node.prefix.replace("r", "") + literal)
    if isinstance(node, cst.FormattedString):
        texts: dict[cst.CSTNode, str] = {
            part: part.value for part in node.parts if isinstance(part, cst.FormattedStringText)
        }
        if not _fits("".join(texts.values()), encoding):
            raw = "r" in node.prefix
            parts = [cst.FormattedStringText(escaped(texts[p], raw)) if p in texts else p for p in node.parts]
            return node.with_changes(start=f"f{node.quote}", parts=parts)
    return node


def _fits(text: str, encoding: str) -> bool:
    """Encoding alone is not proof: Shift JIS writes a yen sign as a backslash."""
    return text.encode(encoding, "replace").decode(encoding, "replace") == text
