"""Reduce code to what it means, so that two spellings of it compare equal.

Seals in users' repositories are hashes of this form. Any change to it makes their tests look edited.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator

from testcarve.languages.python.concrete_syntax import cst, docstring

_LAYOUT = frozenset(
    {"lpar", "rpar", "lbracket", "rbracket", "lbrace", "rbrace", "comma", "semicolon", "dot", "equal"}
    | {"colon", "first_colon", "second_colon", "trailing_comma", "leading_lines", "lines_after_decorators"}
)


def fingerprint(*parts: object) -> str:
    """ASCII text that is the same for nodes that differ only in layout, comments, docstrings or literal spelling."""
    with warnings.catch_warnings(action="ignore"):  # Evaluating a literal warns of unknown escapes.
        return _form(parts)


def _form(node: object) -> str:
    if isinstance(node, list | tuple):
        return f"[{','.join(map(_form, node))}]"
    if not isinstance(node, cst.CSTNode):
        return ascii(node)
    if isinstance(node, cst.Name):
        return ascii(node.value)
    if isinstance(node, cst.BaseSuite | cst.SimpleStatementLine):
        return _form([statement for statement in _statements(node) if docstring(statement) is None])
    if isinstance(node, cst.SimpleString | cst.ConcatenatedString | cst.FormattedString):
        return f"String{_form(_joined(_pieces(node)))}"
    if isinstance(node, cst.Integer):
        return hex(node.evaluated_value)
    if isinstance(node, cst.Float | cst.Imaginary):
        return ascii(node.evaluated_value)
    if isinstance(node, cst.Subscript) and len(node.slice) == 1 and isinstance(node.slice[0].comma, cst.Comma):
        return f"TupleSubscript{_form([node.value, node.slice])}"

    # Empty fields are left out, so that a field which a later LibCST adds changes nothing.
    names = sorted(field.name for field in dataclasses.fields(node))
    fields = ((name, getattr(node, name)) for name in names if name not in _LAYOUT and "whitespace" not in name)
    kept = (f"{name}={_form(value)}" for name, value in fields if value and value is not cst.MaybeSentinel.DEFAULT)
    return f"{type(node).__name__}({','.join(kept)})"


def _statements(node: cst.BaseSuite | cst.SimpleStatementLine) -> Iterator[cst.CSTNode]:
    for statement in node.body:
        yield from statement.body if isinstance(statement, cst.SimpleStatementLine) else [statement]


def _pieces(node: cst.CSTNode) -> Iterator[object]:
    """The texts and replacement fields of a string, however it is quoted or split."""
    while isinstance(node, cst.ConcatenatedString):
        yield from _pieces(node.left)
        node = node.right
    if isinstance(node, cst.SimpleString):
        yield node.evaluated_value
    elif isinstance(node, cst.FormattedString):
        for part in node.parts:
            if isinstance(part, cst.FormattedStringText):
                text = part.value.replace("{{", "{").replace("}}", "}").replace("\r\n", "\n")
                yield text if "r" in node.prefix else _unescaped(text)
            elif isinstance(part, cst.FormattedStringExpression):
                yield (part, part.equal is not None)


def _unescaped(text: str) -> str:
    try:
        return text.encode("latin-1", "backslashreplace").decode("unicode_escape")
    except UnicodeDecodeError:  # A backslash just before a replacement field.
        return text


def _joined(pieces: Iterator[object]) -> list[object]:
    joined: list[object] = []
    for piece in pieces:
        last = joined[-1] if joined else None
        if isinstance(piece, str) and isinstance(last, str):  # noqa: SIM114 (two types)
            joined[-1] = last + piece
        elif isinstance(piece, bytes) and isinstance(last, bytes):
            joined[-1] = last + piece
        elif piece != "":
            joined.append(piece)
    return joined
