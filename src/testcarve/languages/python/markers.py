"""The comment that marks a generated test: `# carved 4f2a9c81d0`.

Six hex digits of key say which scenario it is. Four of seal hash its code, so that a user's edit shows.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from testcarve.languages.python.concrete_syntax import Node, cst, parse, rewrite, walk
from testcarve.languages.python.fingerprints import fingerprint

_MARK = re.compile(r"#\s*carved (?P<key>[0-9a-f]{6})(?P<seal>[0-9a-f]{4})?\b")


@dataclass(frozen=True)
class Carved:
    """A generated test in a file. Its lines count from 1, and include its decorators."""

    name: str
    key: str
    edited: bool
    first_line: int
    last_line: int


@dataclass(frozen=True)
class _Mark:
    name: str
    test: cst.FunctionDef
    comment: cst.Comment
    match: re.Match[str]


def seal(text: str, only: Collection[str] | None = None) -> str:
    """Complete or refresh the marks of all tests, or of those named. Nothing else in the text changes."""
    module = parse(text, "the generated tests")
    sealed = resealed(module, only)
    return text if sealed is module else ("\ufeff" if text.startswith("\ufeff") else "") + sealed.code


def resealed(node: Node, only: Collection[str] | None = None) -> Node:
    """`seal`, for a parsed module, class or function."""
    comments: dict[cst.CSTNode, str] = {}
    for mark in _marks(node):
        if only is None or mark.name in only:
            old = mark.comment.value
            comments[mark.comment] = old[: mark.match.end("key")] + _seal_of(mark.test) + old[mark.match.end() :]
    if not comments:
        return node
    return rewrite(node, lambda old, new: new.with_changes(value=comments[old]) if old in comments else new)


def carved_tests(source: bytes, path: str = "the test file") -> list[Carved]:
    """The marked tests of a file, in order. One with no seal counts as edited. `path` names the file in errors."""
    if b"carved" not in source:
        return []
    from libcst.metadata import PositionProvider

    module = parse(source, path)
    spans = cst.MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    return [
        Carved(
            name=mark.name,
            key=mark.match["key"],
            edited=mark.match["seal"] != _seal_of(mark.test),
            first_line=spans[(*mark.test.decorators, mark.test)[0]].start.line,
            last_line=spans[mark.test].end.line,
        )
        for mark in _marks(module)
    ]


def key_of(statement: cst.CSTNode) -> str | None:
    """The key of a marked test."""
    mark = _mark_of(statement, "") if isinstance(statement, cst.FunctionDef) else None
    return mark.match["key"] if mark else None


def _marks(node: cst.CSTNode, prefix: str = "") -> Iterator[_Mark]:
    if isinstance(node, cst.FunctionDef):
        if mark := _mark_of(node, prefix):
            yield mark
    elif isinstance(node, cst.ClassDef):
        yield from _marks(node.body, f"{prefix}{node.name.value}.")
    elif isinstance(node, cst.Module | cst.IndentedBlock):
        for statement in node.body:
            yield from _marks(statement, prefix)
    elif isinstance(node, cst.BaseCompoundStatement | cst.Else):
        for child in node.children:
            yield from _marks(child, prefix)


def _mark_of(test: cst.FunctionDef, prefix: str) -> _Mark | None:
    """Look through the whole signature: a formatter that wraps it may leave the comment on any of its lines."""
    body = test.body
    ending = body.header if isinstance(body, cst.IndentedBlock) else getattr(body, "trailing_whitespace", None)
    for part in (ending, test.whitespace_before_params, test.params, test.returns):
        for node in walk(part) if part else ():
            if isinstance(node, cst.Comment) and (match := _MARK.search(node.value)):
                return _Mark(prefix + test.name.value, test, node, match)
    return None


def _seal_of(test: cst.FunctionDef) -> str:
    code = fingerprint(test.asynchronous, test.decorators, test.params, test.body)
    return hashlib.sha256(code.encode()).hexdigest()[:4]
