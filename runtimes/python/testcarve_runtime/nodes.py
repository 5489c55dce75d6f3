"""Makes the syntax of probes.

That is much of the cost of instrumenting. So the commonest nodes keep their fields in slots, which makes them three
times as fast to build, and the probes of one line share what they can.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, TypeVar

from testcarve_runtime.codes import BOARD
from testcarve_runtime.switches import BRANCHES

N = TypeVar("N", bound=ast.AST)
Span = tuple[int, int, int, int]

LOAD = ast.Load()
_PLACE = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_new: Callable[[type], Any] = ast.AST.__new__


def _slotted(kind: type, *fields: str, **fixed: Any) -> type:
    return type(kind.__name__, (kind,), {"__slots__": (*_PLACE, *fields), **fixed})


_Attribute = _slotted(ast.Attribute, "value", "attr", ctx=LOAD)
_Call = _slotted(ast.Call, "func", "args", keywords=[])
_Constant = _slotted(ast.Constant, "value")
_Expr = _slotted(ast.Expr, "value")
_IfExp = _slotted(ast.IfExp, "test", "body", "orelse")
_BoolOp = _slotted(ast.BoolOp, "op", "values")
_Not = _slotted(ast.UnaryOp, "operand", op=ast.Not())
_AND, _OR = ast.And(), ast.Or()


def changed(node: N, **fields: Any) -> N:
    """Not for the nodes that have slots."""
    copy: N = _new(type(node))
    copy.__dict__ = node.__dict__ | fields
    return copy


def span(node: Any) -> Span:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def _attribute(owner: ast.expr, name: str, place: Span) -> ast.expr:
    node: ast.Attribute = _new(_Attribute)
    node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = place
    node.value, node.attr = owner, name
    return node


class _Constants(dict[str | int | None, ast.expr]):
    __slots__ = ("place",)

    place: Span

    def __missing__(self, value: str | int | None) -> Any:
        node = self[value] = _new(_Constant)
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = self.place
        node.value = value
        return node


class Shared:
    """The nodes that the probes of one function have in common, by their line."""

    def __init__(self, probe: str) -> None:
        self.probe, self.board = probe, probe + BOARD  # the placeholders
        self.lines: dict[int, tuple[_Constants, dict[str, ast.expr]]] = {}


class Nodes:
    """Makes the nodes of a probe at one spot, so that no new line is ever reported as running."""

    __slots__ = ("_constants", "_members", "_point", "_shared", "_span")

    def __init__(self, shared: Shared, at: Any) -> None:
        line, column = (-1, -1) if at is None else (at.lineno, at.col_offset)
        self._shared = shared
        self._point: Span = line, column, line, column
        # What stands in an expression's place spans it too, for the carets of a traceback.
        self._span = (line, column, at.end_lineno, at.end_col_offset) if isinstance(at, ast.expr) else self._point
        if (of_line := shared.lines.get(line)) is None:
            of_line = shared.lines[line] = _Constants(), {}
            of_line[0].place = self._point
        self._constants, self._members = of_line

    @property
    def at(self) -> dict[str, Any]:
        """The position of a node that is made elsewhere."""
        line, column, _, _ = self._point
        return {"lineno": line, "col_offset": column, "end_lineno": line, "end_col_offset": column}

    def constant(self, value: Any) -> ast.expr:
        return value if isinstance(value, ast.expr) else self._constants[value]

    def probe(self) -> ast.expr:
        return self._constants[self._shared.probe]

    def member(self, name: str) -> ast.expr:
        if name not in self._members:
            constants = self._constants
            self._members[name] = _attribute(constants[self._shared.probe], name, constants.place)
        return self._members[name]

    def call(self, name: str, *args: Any) -> ast.expr:
        return self._call(name, [*map(self.constant, args)])

    def at_site(self, name: str, site: int, value: ast.expr) -> ast.expr:
        return self._call(name, [self._constants[site], value])

    def _call(self, name: str, args: list[ast.expr]) -> ast.expr:
        node: ast.Call = _new(_Call)
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = self._span
        node.func, node.args = self._members.get(name) or self.member(name), args
        return node

    def switch(self, name: str) -> ast.expr:
        return _attribute(self._constants[self._shared.board], name, self._point)

    def both(self, *values: ast.expr) -> ast.expr:
        return self._logical(_AND, values)

    def either(self, *values: ast.expr) -> ast.expr:
        return self._logical(_OR, values)

    def _logical(self, operator: ast.boolop, values: tuple[ast.expr, ...]) -> ast.expr:
        node: ast.BoolOp = _new(_BoolOp)
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = self._span
        node.op, node.values = operator, [*values]
        return node

    def negated(self, value: ast.expr) -> ast.expr:
        node: ast.UnaryOp = _new(_Not)
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = self._point
        node.operand = value
        return node

    def choice(self, test: ast.expr, yes: ast.expr, no: ast.expr) -> ast.expr:
        node: ast.IfExp = _new(_IfExp)
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = self._span
        node.test, node.body, node.orelse = test, yes, no
        return node

    def joined(self, value: ast.expr) -> ast.expr:
        """The same value, reached by one path. A jump after it takes its line, and a debugger does not stop twice."""
        place: dict[str, Any] = dict(zip(_PLACE, self._span, strict=True))
        return ast.Subscript(ast.Tuple([value], LOAD, **self.at), self.constant(0), LOAD, **place)

    def do(self, value: ast.expr) -> ast.stmt:
        node: ast.Expr = _new(_Expr)
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = self._point
        node.value = value
        return node

    def when(self, test: ast.expr, value: ast.expr) -> ast.stmt:
        return ast.If(test, [self.do(value)], [], **self.at)

    def fire(self, number: int) -> ast.expr:
        """Testing this reports the branch if its switch is on. It is always false."""
        return self.switch(BRANCHES[number])
