"""Cuts a module into pieces that compile alone to the same functions, so that a twin need not parse all of it.

Keeping the syntax trees instead would slow the whole program: its objects would be scattered among their nodes.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

Lines = tuple[int, int]  # the first and the last
Excerpt = tuple[Lines, ...]  # the heads of the classes around a statement, and then the statement


def excerpts(body: list[ast.stmt], lines: list[bytes], heads: Excerpt = ()) -> Iterator[Excerpt]:
    spans: list[Lines] = []
    for node in body:
        first = _first_line(node, lines)
        if isinstance(node, ast.ClassDef) and _starts_its_line(node.body[0], lines):
            yield from excerpts(node.body, lines, (*heads, (node.lineno, _first_line(node.body[0], lines) - 1)))
            continue
        if spans and spans[-1][1] == first:  # after a semicolon
            first = spans.pop()[0]
        spans.append((first, node.end_lineno or first))
    yield from ((*heads, span) for span in spans)


def source_of(excerpt: Excerpt, lines: list[bytes], in_utf8: Callable[[bytes], bytes]) -> str:
    """Each line keeps its number."""
    kept: list[bytes] = []
    for first, last in excerpt:
        kept += [b""] * (first - 1 - len(kept))
        kept += map(in_utf8, lines[first - 1 : last])
    return b"\n".join([*kept, b"\n"]).decode()


def _starts_its_line(node: ast.stmt, lines: list[bytes]) -> bool:
    return not lines[node.lineno - 1][: node.col_offset].strip()


def _first_line(node: ast.stmt, lines: list[bytes]) -> int:
    if not (decorators := getattr(node, "decorator_list", None)):
        return node.lineno
    return next(n for n in range(decorators[0].lineno, 0, -1) if b"@" in lines[n - 1].partition(b"#")[0])
