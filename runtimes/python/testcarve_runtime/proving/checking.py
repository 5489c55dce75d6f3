"""Finds where a test checks something, by itself or through a function of the tests."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from tokenize import TokenError
from types import CodeType, FunctionType, ModuleType
from typing import Any

from testcarve_runtime.outline import dotted

EVERYWHERE = sys.maxsize

Calls = dict[tuple[str, int], int]  # by where a nested function starts, the last line of the test that led to a call

_CHECKING = re.compile(r"_*assert|(raises|warns|fail|deprecated_call|RaisesGroup)$|fail(If|Unless)|fnmatch_lines")
_PERHAPS_CHECKING = re.compile(r"_*(check|verify|expect|ensure)")
_OF_VALUES = re.compile(r"assert(True|False|Equal|Is|In)")
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_DEEPEST = 4


def written_function(test: Any) -> FunctionType | None:
    """From under its decorators."""
    test = getattr(getattr(test, "hypothesis", None), "inner_test", test)
    test = inspect.unwrap(getattr(test, "__func__", test)) if callable(test) else None
    if not isinstance(test, FunctionType):
        return None
    wrapped = (cell for cell in _cells(test) if isinstance(cell, FunctionType) and cell.__name__.startswith("test"))
    return test if test.__code__.co_name.startswith("test") else next(wrapped, test)


def _cells(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue


class Checks:
    def __init__(self, side_of: Callable[[str], str]) -> None:
        """`side_of` a file is "tests", "project" or empty."""
        self._side_of = side_of
        self._bounds: dict[tuple[CodeType, str, int], tuple[int, int]] = {}

    def bounds(self, function: FunctionType, owner: type | None) -> tuple[int, int]:
        """The least and the most that `last_line` can be, whichever of the functions defined in it are called."""
        key = function.__code__, function.__code__.co_filename, id(owner)
        if key not in self._bounds:
            self._bounds[key] = self.last_line(function, owner, {}), self.last_line(function, owner, None)
        return self._bounds[key]

    def last_line(self, function: FunctionType, owner: type | None, calls: Calls | None, depth: int = 0) -> int:
        """The last line of the function at which a check is still to come; 0 if it has none.

        With no `calls`, each function that it defines is taken to be called at its end.
        """
        parsed = _parsed(function.__code__, function.__code__.co_filename)
        if parsed is None:
            return 0
        tree, offset = parsed
        last = 0
        # Each node comes with the line up to which a check in it is still to come.
        waiting: list[tuple[Any, int, bool]] = [(step, 0, False) for step in tree.body]
        while waiting:
            node, until, is_nested = waiting.pop()
            if self._is_check(node, is_nested, function, owner, calls, depth):
                last = max(last, until, node.end_lineno)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) + offset
                called_at = EVERYWHERE if calls is None else calls.get((function.__code__.co_filename, first))
                if called_at is None:
                    continue
                until, is_nested = _end_of_step(tree, EVERYWHERE if depth else called_at - offset), True
            elif isinstance(node, _LOOPS):
                until = max(until, node.end_lineno or 0)
            for child in ast.iter_child_nodes(node):
                waiting.append(
                    (child, max(until, node.end_lineno) if type(child) is ast.withitem else until, is_nested)
                )
        return last and last + offset

    def _is_check(
        self,
        node: ast.AST,
        is_nested: bool,
        function: FunctionType,
        owner: type | None,
        calls: Calls | None,
        depth: int,
    ) -> bool:
        if isinstance(node, ast.Assert):
            return not _is_constant(node.test) or (isinstance(node.test, ast.Constant) and not node.test.value)
        if isinstance(node, ast.Raise):
            return node.exc is not None and (not is_nested or "AssertionError" in ast.dump(node.exc))
        if not isinstance(node, ast.Call):
            return False
        chain = dotted(node.func) or ""
        name = node.func.attr if isinstance(node.func, ast.Attribute) else chain
        callee = written_function(_resolved(chain, function, owner))
        side = self._side_of(callee.__code__.co_filename) if callee else ""
        if callee and side == "tests":
            return depth < _DEEPEST and callee is not function and self.last_line(callee, owner, calls, depth + 1) > 0
        if _OF_VALUES.match(name) and node.args and all(map(_is_constant, node.args)):
            return False
        if side == "project":
            return name.startswith("assert")
        is_given = chain in function.__code__.co_varnames[: function.__code__.co_argcount]
        return bool(_CHECKING.match(name) or ((callee or is_given) and _PERHAPS_CHECKING.match(name)))


def _end_of_step(function: Any, line: int) -> int:
    """Of the simple statement on that line, or of a loop around it."""
    steps: Any = (node for node in ast.walk(function) if isinstance(node, ast.stmt))
    whole = (step for step in steps if isinstance(step, _LOOPS) or not hasattr(step, "body"))
    ends = (step.end_lineno for step in whole if step.lineno <= line <= step.end_lineno)
    return min(max([line, *ends]), int(function.end_lineno))


@lru_cache(maxsize=64)
def _parsed(code: CodeType, file: str) -> tuple[Any, int] | None:
    """Its definition, and what to add to a line of that."""
    try:
        # inspect.getsourcelines would first look at the file of every module.
        lines = inspect.getblock(linecache.getlines(file)[code.co_firstlineno - 1 :])
        definition = ast.parse("".join(["if 1:\n" if lines[0][:1].isspace() else "\n", *lines])).body[0]
    except (TokenError, SyntaxError, IndexError):
        return None
    definition = definition.body[0] if isinstance(definition, ast.If) else definition
    return (
        (definition, code.co_firstlineno - 2)
        if isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef)
        else None
    )


def _is_constant(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _resolved(chain: str, function: FunctionType, owner: type | None) -> object:
    """Only through modules and classes, so that none of the project's code runs."""
    first, *rest = chain.split(".")
    found: object = owner if first in ("self", "cls") else function.__globals__.get(first)
    for name in rest:
        found = inspect.getattr_static(found, name, None) if issubclass(type(found), (ModuleType, type)) else None
    found = found.__func__ if type(found) in (staticmethod, classmethod) else found  # type: ignore[attr-defined]
    return found if type(found) is FunctionType else None
