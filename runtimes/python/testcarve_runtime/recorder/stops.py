"""Finds where a breakpoint on a line would stop."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from testcarve_runtime.branching import first_to_run
from testcarve_runtime.outline import Position

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


class Stop(NamedTuple):
    function: Position
    before: tuple[Position, ...]  # statements. A `while` that is the first of them stops at each turn
    each_turn: bool = False


class NoStopError(Exception):
    """Its text follows the name of the line."""


def stop_at(tree: ast.Module, line: int) -> Stop:
    parts = list(_parts(tree, None))
    for node, function in parts:
        if line in _own_lines(node):
            if isinstance(node, _FUNCTIONS):
                body = node.body[ast.get_docstring(node) is not None :]
                return Stop(_place(node), tuple(_place(first_to_run(body, each)) for each in body[:1]))
            if function is None:
                raise NoStopError("is outside any function, and only calls are recorded; choose a line in one")
            if _runs(node, function):
                return _stop(node, function)
    around = [node for node, _ in parts if isinstance(node, _FUNCTIONS) and node.lineno <= line <= _last_line(node)]
    later = [_own_lines(n)[0] for n, function in parts if function in around and _runs(n, function)]
    hint = min((number for number in later if number > line), default=None)
    raise NoStopError("has no statement; " + (f"the next is on line {hint}" if hint else "choose a line in a function"))


def _stop(node: Any, function: Any) -> Stop:
    if isinstance(node, ast.ExceptHandler | ast.match_case):
        return Stop(_place(function), (_place(node.body[0]),))
    if isinstance(node, ast.For | ast.AsyncFor):
        return Stop(_place(function), (_place(node), _place(node.body[0])))
    return Stop(_place(function), (_place(node),), isinstance(node, ast.While))


def _parts(node: Any, function: Any) -> Iterator[tuple[Any, Any]]:
    """Statements, handlers and cases in the order of the source, each with the function whose frame runs it."""
    for block in _BLOCKS:
        for part in getattr(node, block, ()):
            yield part, function
            inner = part if isinstance(part, _FUNCTIONS) else None if isinstance(part, ast.ClassDef) else function
            yield from _parts(part, inner)


def _own_lines(node: Any) -> range:
    """Those of a compound statement end with its header."""
    if not any(hasattr(node, block) for block in _BLOCKS):
        return range(node.lineno, _last_line(node) + 1)
    fields = [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
    roots = [each for value in fields for each in (value if type(value) is list else [value])]
    header = [part for root in roots if isinstance(root, ast.AST) for part in ast.walk(root) if hasattr(part, "lineno")]
    first = node.pattern.lineno if isinstance(node, ast.match_case) else node.lineno
    return range(first, max([first, *map(_last_line, header)]) + 1)


def _runs(node: Any, function: Any) -> bool:
    is_docstring = node is function.body[0] and ast.get_docstring(function) is not None
    return not is_docstring and first_to_run([node], None) is node


def _last_line(node: Any) -> int:
    return node.end_lineno or node.lineno  # type: ignore[no-any-return]


def _place(node: Any) -> Position:
    return node.lineno, node.col_offset
