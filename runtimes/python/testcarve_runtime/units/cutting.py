"""A module's units: each function's body, and each statement of the module and of its classes."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from testcarve_runtime.outline import dotted
from testcarve_runtime.units.facts import Scope, function_facts, statement_facts
from testcarve_runtime.units.reading import Definition, Reading, bases_of, digest, is_idle

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


def outline(source: bytes) -> dict[str, Any]:
    """The fields of testcarve.languages.python.impact.units.Outline."""
    try:
        return _Cutter().module(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = f" on line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        return {"error": f"{type(error).__name__}{line}"}


def _span(node: Any) -> dict[str, int]:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return {"first": first, "last": node.end_lineno}


def _decorators(node: Definition) -> list[str]:
    return [dotted(each.func if isinstance(each, ast.Call) else each) or "?" for each in node.decorator_list]


def _unquoted(annotations: list[ast.expr | None]) -> Iterator[ast.AST]:
    for annotation in annotations:
        if type(annotation) is ast.Constant and type(annotation.value) is str:
            with suppress(SyntaxError, ValueError):
                yield ast.parse(annotation.value, mode="eval")


class _Cutter:
    def __init__(self) -> None:
        self._units: list[dict[str, Any]] = []
        self._docs: list[dict[str, Any]] = []
        self._scopes: list[tuple[Scope, dict[str, Any]]] = []
        self._taken: Counter[str] = Counter()

    def module(self, tree: ast.Module) -> dict[str, Any]:
        self._document("", tree, {"first": 0, "last": 0})
        self._body(tree.body, "")
        for scope, unit in self._scopes:
            unit.update(function_facts(scope))
        return {"units": [{k: v for k, v in unit.items() if v} for unit in self._units], "docs": self._docs}

    def _unique(self, name: str) -> str:
        self._taken[name] += 1
        return f"{name}#{self._taken[name]}" if self._taken[name] > 1 else name

    def _document(self, name: str, node: Any, span: dict[str, int]) -> None:
        text = ast.get_docstring(node, clean=False) or ""
        self._docs.append({"name": name, "digest": text and digest([text]), "has_examples": ">>>" in text, **span})

    def _reading(self, prefix: str, outer: Scope | None = None) -> Reading:
        def on_definition(node: Definition, around: Reading) -> None:
            name = prefix + ".".join([*around.classes, node.name])
            if isinstance(node, ast.ClassDef):
                self._document(name, node, _span(node))
            else:
                self._function(node, name, outer, bool(around.classes))

        return Reading(on_definition)

    def _function(self, node: _Function, name: str, outer: Scope | None, is_method: bool) -> dict[str, Any]:
        unit: dict[str, Any] = {"name": self._unique(name), "kind": "function", **_span(node)}
        self._units.append(unit)
        self._document(unit["name"], node, _span(node))
        scope = Scope(unit["name"], node, Reading(lambda *_: None), outer, is_method)
        scope.reading = reading = self._reading(f"{name}.", scope)
        reading.evaluates_annotations = False
        reading.read([node.args.defaults, node.args.kw_defaults, node.body])
        unit.update(digest=digest(reading.tokens), decorators=_decorators(node))
        self._scopes.append((scope, unit))
        return unit

    def _body(self, body: list[ast.stmt], owner: str) -> None:
        prefix = f"{owner}." if owner else ""
        for node in body:
            if isinstance(node, _Function):
                self._definition(node, owner, prefix)
            elif isinstance(node, ast.ClassDef):
                self._class(node, owner, prefix)
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    self._statement(ast.Import([alias]), node, owner, prefix)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    self._statement(ast.ImportFrom(node.module, [alias], node.level), node, owner, prefix)
            elif not is_idle(node):
                self._statement(node, node, owner, prefix)

    def _add(self, name: str, kind: str, at: ast.stmt, owner: str, reading: Reading, **more: Any) -> None:
        facts = {"name": self._unique(name), "kind": kind, "owner": owner, "digest": digest(reading.tokens)}
        self._units.append(facts | _span(at) | statement_facts(reading) | more)

    def _statement(self, node: ast.stmt, at: ast.stmt, owner: str, prefix: str) -> None:
        reading = self._reading(prefix)
        reading.read(node)
        kind = "import" if isinstance(node, ast.Import | ast.ImportFrom) else "statement"
        if isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) in _MAIN_GUARDS:
            kind = "main"
        traits = ["tries"] if ast.Try in reading.kinds else []
        self._add(f"{prefix}@{digest(reading.tokens)}", kind, at, owner, reading, traits=traits, bases=reading.bases)

    def _definition(self, node: _Function, owner: str, prefix: str) -> None:
        """Its digest is of the decorators. The parameters have one of their own, less the values of the defaults."""
        name = self._function(node, prefix + node.name, None, bool(owner))["name"]
        reading, signature, args = self._reading(prefix), self._reading(prefix), node.args
        reading.read(node.decorator_list)
        reading.bound.add(node.name)
        reading.calls += [ast.Call(decorator, [], []) for decorator in node.decorator_list]
        signature.read([type(node).__name__, args.posonlyargs, args.args, args.vararg, args.kwonlyargs, args.kwarg])
        signature.read([node.returns, getattr(node, "type_params", []), len(args.defaults)])
        signature.read([default is None for default in args.kw_defaults])
        signature.read(self._scopes[-1][0].reading.kinds.isdisjoint((ast.Yield, ast.YieldFrom)))
        parameters = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg)
        signature.read(list(_unquoted([node.returns, *(each.annotation for each in parameters if each)])))
        more: dict[str, Any] = {"shape": digest(signature.tokens), "annotations": sorted(signature.chains)}
        more["traits"] = ["autouse"] if "'autouse'" in reading.tokens else []
        self._add(f"{name}@def", "def", node, owner, reading, decorators=_decorators(node), **more)

    def _class(self, node: ast.ClassDef, owner: str, prefix: str) -> None:
        reading = self._reading(prefix)
        reading.read([node.decorator_list, node.bases, node.keywords, getattr(node, "type_params", [])])
        reading.bound.add(node.name)
        reading.calls += [ast.Call(decorator, [], []) for decorator in node.decorator_list]
        is_steered = any(dotted(keyword.value) not in ("ABCMeta", "abc.ABCMeta") for keyword in node.keywords)
        more = {"decorators": _decorators(node), "bases": bases_of(node), "traits": ["metaclass"] if is_steered else []}
        self._add(f"{prefix}{node.name}@class", "class", node, owner, reading, **more)
        self._document(prefix + node.name, node, _span(node))
        self._body(node.body, prefix + node.name)
