"""Walk the parts of a module where a fault is worth seeding, and know the scopes around each."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .operators import Site, is_logging, last_name

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Scopes = tuple[ast.AST, ...]  # classes, functions and comprehensions, outermost first

_DECLARATIVE_FIELDS = {"annotation", "returns", "type_params", "bases", "ctx", "op", "ops"}
_DECLARATIVE_NAMES = {"__all__", "__slots__"}
_TYPE_FACTORIES = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType"}


def sites(module: ast.Module) -> Iterator[tuple[ast.AST, Site, Scopes]]:
    """Each node that may be mutated, parents first."""
    imported = frozenset(
        (node.asname or node.name).partition(".")[0] for node in ast.walk(module) if isinstance(node, ast.alias)
    )
    # The first iterable of a comprehension is evaluated outside it.
    first_loops: set[ast.AST] = set()
    # A stack of our own, since a long chain of `+` or `elif` nests deeper than Python's allows.
    pending: list[tuple[ast.AST, Scopes]] = [(module, ())]
    while pending:
        parent, around = pending.pop()
        if isinstance(parent, Comprehension):
            first_loops.add(parent.generators[0])
        for field, value in ast.iter_fields(parent):
            if not value or _is_spared_field(parent, field):
                continue
            scopes = around
            if isinstance(parent, Comprehension) or (field == "body" and isinstance(parent, Function | ast.ClassDef)):
                scopes = (*around, parent)
            elif field == "iter" and parent in first_loops:
                scopes = around[:-1]
            for position, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                site = Site(parent, field, position, imported)
                if isinstance(node, ast.AST) and not _is_spared(node, site):
                    yield node, site, scopes
                    pending.append((node, scopes))


def _is_spared_field(parent: ast.AST, field: str) -> bool:
    if isinstance(parent, ast.If):
        if last_name(parent.test) == "TYPE_CHECKING" or _is_main_check(parent.test):
            return field != "orelse"
        return field == "test" and (_only_logs(parent) or _checks_version(parent.test))
    return (
        field in _DECLARATIVE_FIELDS
        or field == "format_spec"  # it has an operator of its own
        or (field == "msg" and isinstance(parent, ast.Assert))
        or (field == "keywords" and isinstance(parent, ast.ClassDef))
        or (field == "keys" and isinstance(parent, ast.MatchMapping))
        or (isinstance(parent, ast.MatchValue) and not isinstance(parent.value, ast.Constant))
    )


def _is_spared(node: ast.AST, site: Site) -> bool:
    if is_logging(node):  # the wording of a log is free to change, unless logging is all that the function is for
        body = site.parent.body if isinstance(site.parent, ast.FunctionDef | ast.AsyncFunctionDef) else []
        return not body or not all(
            isinstance(step, ast.Expr) and (is_logging(step) or _is_docstring(step)) for step in body
        )
    if type(node).__name__ == "TypeAlias":
        return True
    if isinstance(node, ast.Expr):
        callee = node.value.func if isinstance(node.value, ast.Call) else None
        extends_exports = isinstance(callee, ast.Attribute) and last_name(callee.value) in _DECLARATIVE_NAMES
        return extends_exports or _is_docstring(node)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return (
            last_name(target) in _DECLARATIVE_NAMES
            or last_name(node.value) in _TYPE_FACTORIES
            or (isinstance(node, ast.AnnAssign) and last_name(node.annotation) == "TypeAlias")
        )
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return any(last_name(decorator) == "overload" for decorator in node.decorator_list)
    # The type in `cast(T, value)` is an annotation in all but place.
    call = site.parent
    return isinstance(call, ast.Call) and last_name(call) == "cast" and len(call.args) == 2 and node is call.args[0]


def _is_docstring(statement: ast.Expr) -> bool:
    return isinstance(statement.value, ast.Constant)


def _is_main_check(test: ast.expr) -> bool:
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq):
        return False
    sides = {
        side.value if isinstance(side, ast.Constant) else last_name(side) for side in (test.left, *test.comparators)
    }
    return sides == {"__name__", "__main__"}


def _only_logs(branch: ast.If) -> bool:
    """Tests look at warnings and errors in the log, but not at its chatter."""
    return all(
        isinstance(step, ast.Expr) and is_logging(step) and last_name(step.value) in ("debug", "info", "trace")
        for step in (*branch.body, *branch.orelse)
    )


def _checks_version(test: ast.expr) -> bool:
    return any(isinstance(part, ast.Attribute) and part.attr == "version_info" for part in ast.walk(test))
