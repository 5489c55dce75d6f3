"""Says how a change to a file of tests touches its assertions."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy

from testcarve.languages.python.parsing import parsed

_CHECKING = re.compile(r"(^|\.)(assert\w+|raises|warns|fail)$")
_SOFTENING = (ast.If, ast.Try, ast.While, ast.For, ast.Return)
_EXACT = ("assertEqual", "assertIs", "assert_called_once_with", "assert_called_with")


def weakenings(old: str, new: str) -> list[str]:
    """A new expected value is none. Anything else that is done to an assertion may be."""
    before, after = parsed(old), parsed(new)
    was, now = list(_checks(before)), list(_checks(after))
    gone = Counter(map(_shape, was)) - Counter(map(_shape, now))
    lost = list({_shape(each): ast.unparse(each) for each in was if _shape(each) in gone}.values())
    verb = "deletes" if len(now) < len(was) else "weakens or rewrites"
    found = [f"it {verb} an assertion: {text}" for text in lost]
    if _softeners(after) > _softeners(before):
        found.append("it may weaken an assertion: it adds a condition, a handler or a return that can pass one over")
    return found


def _checks(tree: ast.AST) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) or (isinstance(node, ast.Call) and _CHECKING.search(ast.unparse(node.func))):
            yield node


def _softeners(tree: ast.AST) -> int:
    tests = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return sum(isinstance(node, _SOFTENING) for test in tests if any(_checks(test)) for node in ast.walk(test))


def _shape(check: ast.AST) -> str:
    """Without its message, and without the literal that an exact comparison expects."""
    check = deepcopy(check)
    if isinstance(check, ast.Assert):
        check.msg, test = None, check.test
        if isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], ast.Eq | ast.Is):
            test.left, *test.comparators = _blanked([test.left, *test.comparators])
    elif isinstance(check, ast.Call) and ast.unparse(check.func).endswith(_EXACT):
        check.args = _blanked(check.args)
    return ast.dump(check)


def _blanked(sides: list[ast.expr]) -> list[ast.expr]:
    return [ast.Constant(...) if _is_literal(side) else side for side in sides]


def _is_literal(node: ast.expr) -> bool:
    """Such as `[1, 2]` or `Decimal("2")`, but not `approx(2)` or `ANY`."""
    if isinstance(node, ast.Call):
        is_type = re.search(r"(^|\.)([A-Z][a-z]\w*|date|datetime|timedelta)$", ast.unparse(node.func))
        return bool(is_type) and all(map(_is_literal, [*node.args, *(each.value for each in node.keywords)]))
    if isinstance(node, ast.Constant):
        return True
    inner = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    return isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict | ast.UnaryOp) and all(map(_is_literal, inner))
