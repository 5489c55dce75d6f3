"""Reads a test's failed assertion: which call it is about, what that gave, and what was expected."""

import ast
from collections.abc import Collection
from typing import NamedTuple

from testcarve.languages.python.failures.literals import Literals, last_name, statement
from testcarve.languages.python.failures.locating import Locator
from testcarve.model.failures import Frame
from testcarve.model.values import Value

_EQUALITIES = ("assertEqual", "assertIs", "assertListEqual", "assertDictEqual", "assertTupleEqual")


class Claim(NamedTuple):
    function: str  # its last name
    actual: Value
    expected: Value


def read_claim(
    frame: Frame, message: str, called: Collection[str], locator: Locator, literals: Literals
) -> Claim | None:
    """`called` are the functions of the project that the test ran. If both sides are theirs, either may be wrong."""
    tree = next(filter(None, map(statement, locator.statement(frame.entry))), None)
    values = literals.sides(message)
    if tree is None or values is None:
        return None
    names = [_maker(side, frame, locator) for side in _sides(tree)]
    own = [at for at, name in enumerate(names) if name in called]
    return Claim(names[own[0]], values[own[0]], values[1 - own[0]]) if len(own) == 1 else None


def _sides(tree: ast.AST) -> list[ast.expr]:
    match next(iter(getattr(tree, "body", ())), None):
        case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])):
            return [left, right]
        case ast.Assert(ast.UnaryOp(ast.Not(), claim)) | ast.Assert(claim):
            return [claim]
        case ast.Expr(ast.Call(method, args)) if last_name(method) in _EQUALITIES:
            return args[:2]
        case ast.Expr(ast.Call(method, args)) if last_name(method) in ("assertTrue", "assertFalse"):
            return args[:1]
    return []


def _maker(side: ast.expr, frame: Frame, locator: Locator) -> str:
    """The function or property that gives the value, there or where the test assigns it."""
    if isinstance(side, ast.Name) and frame.symbol:
        lines = locator.lines(frame.path)[frame.symbol.first_line : frame.line - 1]
        starts = [at for at, line in enumerate(lines) if line.strip().startswith(f"{side.id} = ")]
        texts = ("\n".join(lines[start:end]).strip() for start in starts[-1:] for end in range(start, len(lines) + 1))
        assignments = (tree.body[0] for tree in map(statement, texts) if isinstance(tree, ast.Module) and tree.body)
        side = next((each.value for each in assignments if isinstance(each, ast.Assign)), side)
    side = side.value if isinstance(side, ast.Await) else side
    return last_name(side.func) if isinstance(side, ast.Call) else side.attr if isinstance(side, ast.Attribute) else ""
