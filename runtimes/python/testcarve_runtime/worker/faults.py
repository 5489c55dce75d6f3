"""List the faults that can be seeded in one module, and compile the module, or one function, with one of them."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any, NamedTuple

from .fault_sites import Comprehension, Function, Scopes, sites
from .operators import Site, changed, slips
from .query_operators import query_slips


class Fault(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index
    line: int
    column: int
    function: tuple[int, int] | None  # (lineno, col_offset) of the innermost def or lambda whose body holds it
    kind: str
    description: str
    within: str = ""  # the outermost class around it


class _Edit(NamedTuple):
    site: Site
    original: ast.AST
    replacement: ast.AST
    scopes: Scopes


class Mutator:
    """The faults of one source file, in the order of its text. It edits one tree in place: keep it to one thread."""

    def __init__(self, source: bytes, filename: str) -> None:
        self._filename = filename
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._module = ast.parse(source, filename)
        self._futures: list[ast.stmt] = [
            node for node in self._module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"
        ]
        found = [
            (_start(slip.shown_at or node), slip, _Edit(site, node, slip.replacement, scopes))
            for node, site, scopes in sites(self._module)
            for slip in (*slips(node, site), *query_slips(node, site))
        ]
        found.sort(key=lambda entry: entry[0])
        self._edits = [edit for _, _, edit in found]
        self.faults = [
            Fault(
                index,
                *start,
                _innermost_function(edit.scopes),
                slip.kind,
                slip.description,
                _outermost_class(edit.scopes),
            )
            for index, (start, slip, edit) in enumerate(found)
        ]

    def function_code(self, index: int) -> CodeType:
        """The code of the outermost function around the fault, fit to be assigned to its `__code__`."""
        edit = self._edits[index]
        for depth, scope in enumerate(edit.scopes):
            if isinstance(scope, Function):
                with _applied(edit):
                    skeleton = _skeleton(scope, edit.scopes[:depth])
                    code = self._compile(ast.Module([*self._futures, skeleton], []))
                return _code_of(scope, code)
        raise ValueError(f"fault {index} of {self._filename} is outside any function: use module_code")

    def module_code(self, index: int) -> CodeType:
        """The code of the whole module with the fault."""
        with _applied(self._edits[index]):
            return self._compile(self._module)

    def _compile(self, module: ast.Module) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(module, self._filename, "exec", dont_inherit=True)


def _start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _innermost_function(scopes: Scopes) -> tuple[int, int] | None:
    return next((_start(scope) for scope in reversed(scopes) if isinstance(scope, Function)), None)


def _outermost_class(scopes: Scopes) -> str:
    return scopes[0].name if scopes and isinstance(scopes[0], ast.ClassDef) else ""


@contextmanager
def _applied(edit: _Edit) -> Iterator[None]:
    _put(edit.site, edit.replacement)
    try:
        yield
    finally:
        _put(edit.site, edit.original)


def _put(site: Site, node: ast.AST) -> None:
    if site.position is None:
        setattr(site.parent, site.field, node)
    else:
        getattr(site.parent, site.field)[site.position] = node


def _skeleton(function: Function, around: Scopes) -> ast.stmt:
    """The function alone inside its scopes, which decide its closure, its mangled names and its qualified name."""
    nothing = ast.copy_location(ast.Constant(None), function)
    # Without defaults, no other lambda can be mistaken for this one.
    bare = changed(function.args, defaults=[], kw_defaults=[None] * len(function.args.kwonlyargs))
    inner: ast.AST = changed(function, args=bare)
    for scope in reversed(around):
        if isinstance(scope, Comprehension):
            loops = [ast.comprehension(loop.target, nothing, [], 0) for loop in scope.generators]
            results = {"key": nothing, "value": inner} if isinstance(scope, ast.DictComp) else {"elt": inner}
            inner = changed(scope, generators=loops, **results)
        else:
            inner = changed(scope, body=[_statement(inner)], bases=[], keywords=[], decorator_list=[])
    return _statement(inner)


def _statement(node: Any) -> ast.stmt:
    return node if isinstance(node, ast.stmt) else ast.copy_location(ast.Expr(node), node)


def _code_of(function: Function, skeleton: CodeType) -> CodeType:
    if isinstance(function, ast.Lambda):
        wanted = "<lambda>", function.lineno
    else:
        wanted = function.name, (function.decorator_list[0] if function.decorator_list else function).lineno
    codes = [skeleton]
    for code in codes:  # it grows as we go, so outer code comes first
        if (code.co_name, code.co_firstlineno) == wanted:
            return code
        codes.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    raise LookupError(f"{wanted[0]} on line {wanted[1]} was not compiled")
