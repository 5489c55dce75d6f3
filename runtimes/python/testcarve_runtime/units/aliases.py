"""Finds the objects behind a variable that an assignment, a loop, a `with` or a pattern has bound.

A *source* is `a.b` for that object, `a.b()` for what it returns, either with `[]` for anything inside, and any of these
after a `*` for a new container that has it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from testcarve_runtime.outline import dotted

# What a call gives of the parts of its receiver or its arguments: one of them (0), or a container so many levels deep.
_METHODS = {"get": 0, "setdefault": 0, "pop": 0, "values": 1, "keys": 1, "copy": 1, "items": 2}
_FUNCTIONS = {
    **dict.fromkeys(("next", "min", "max", "getattr"), 0),
    **dict.fromkeys(("list", "tuple", "set", "frozenset", "dict", "sorted", "reversed", "iter", "filter", "chain"), 1),
    **dict.fromkeys(("zip", "enumerate", "product"), 2),
}
_MOST_SOURCES = 50  # of one variable; beyond that, only their roots are told apart


def _parts(sources: Iterable[str]) -> set[str]:
    return {each[1:] if each[0] == "*" else f"{each.removesuffix('[]')}[]" for each in sources}


def _held(sources: Iterable[str], depth: int = 1) -> set[str]:
    return {"*" * depth + each for each in sources}


def is_named(source: str) -> bool:
    return source[0] != "*" and not source.endswith(("[]", "()"))


def root_of(source: str) -> str:
    return source.lstrip("*").partition(".")[0].removesuffix("[]").removesuffix("()")


class Aliases:
    def __init__(self) -> None:
        self._values: dict[str, list[tuple[ast.AST, int]]] = {}  # and how deep inside each the variable's object lies
        self._found: dict[str, set[str]] = {}

    def bind(self, target: Any, value: ast.AST, depth: int = 0) -> None:
        """`target` may be a pattern."""
        kind = type(target)
        if kind is ast.Name or kind is ast.MatchAs or kind is ast.MatchStar:
            name = target.id if kind is ast.Name else target.name
            self._values.setdefault(name, []).append((value, depth - (kind is ast.MatchStar)))
        if kind is ast.Starred:
            self.bind(target.value, value, depth - 1)
        elif kind is ast.Tuple or kind is ast.List:
            given = value.elts if isinstance(value, ast.Tuple | ast.List) and not depth else []
            is_paired = len(given) == len(target.elts) and ast.Starred not in map(type, (*given, *target.elts))
            for at, part in enumerate(target.elts):
                self.bind(part, given[at]) if is_paired else self.bind(part, value, depth + 1)
        elif isinstance(target, ast.pattern):
            for part in ast.iter_child_nodes(target):
                if isinstance(part, ast.pattern):
                    self.bind(part, value, depth + (kind not in (ast.MatchAs, ast.MatchOr)))

    def behind(self, name: str) -> set[str]:
        if name not in self._found:
            self._found[name] = found = set()
            for value, depth in self._values.get(name, ()):
                sources = self.sources(value)
                for _ in range(depth):
                    sources = _parts(sources)
                found |= sources
            if len(found) > _MOST_SOURCES:
                self._found[name] = {each if each.count(".") < 3 else f"{root_of(each)}[]" for each in found}
        return self._found[name]

    def sources(self, node: Any) -> set[str]:
        kind = type(node)
        if kind is ast.Name:
            return {node.id, *self.behind(node.id)}
        if kind is ast.Attribute:
            owners = self.sources(node.value)
            named = {each for each in owners if is_named(each) and node.attr != "__dict__"}
            return {f"{each}.{node.attr}" for each in named} | _parts(owners - named)
        if kind is ast.Call:
            return self._results(node)
        if kind is ast.Subscript:
            return _held(_parts(self.sources(node.value)), type(node.slice) is ast.Slice)
        if kind is ast.Starred:
            return _parts(self.sources(node.value))
        if kind is ast.Await or kind is ast.NamedExpr:
            return self.sources(node.value)
        if kind is ast.IfExp or kind is ast.BoolOp:
            return self._of_all([node.body, node.orelse] if kind is ast.IfExp else node.values)
        if kind is ast.BinOp and isinstance(node.op, ast.Add | ast.BitOr):
            operands = []
            while type(node) is ast.BinOp:
                operands.append(node.right)
                node = node.left
            return _held(_parts(self._of_all([node, *operands])))
        if kind in (ast.Tuple, ast.List, ast.Set):
            return _held(self._of_all(node.elts))
        if kind is ast.Dict:
            merged = (value for key, value in zip(node.keys, node.values, strict=True) if key is None)
            return _held(self._of_all([*node.keys, *node.values]) | _parts(self._of_all(merged)))
        if kind in (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp):
            return _held(self.sources(node.value if kind is ast.DictComp else node.elt))
        return set()

    def _of_all(self, nodes: Iterable[Any]) -> set[str]:
        return {each for node in nodes for each in self.sources(node)}

    def _results(self, call: ast.Call) -> set[str]:
        callee, name = call.func, dotted(call.func) or ""
        if type(callee) is ast.Attribute and callee.attr in _METHODS:
            return _held(_parts(self.sources(callee.value)), _METHODS[callee.attr])
        if (plain := name.removeprefix("itertools.")) in _FUNCTIONS:
            return _held(_parts(self._of_all(call.args)), _FUNCTIONS[plain])
        if name in ("cast", "typing.cast", "vars"):
            return self._of_all(call.args[-1:])
        return {f"{name}()"} if name else set()
