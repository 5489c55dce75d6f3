"""Puts a probe on each branch of each function. The recorder and the worker share it, and so share branch ids.

A function reaches its probe object through a constant, so no name is added to any namespace. A branch's probe is
a switch, `board.b3`, which is all that a frame in a long loop goes on paying for. The tree is never
changed in place, so it can be rewritten again with fewer probes.
"""

from __future__ import annotations

import ast
from typing import Any

from testcarve_runtime.codes import placeholder
from testcarve_runtime.nodes import Nodes, Shared, Span, changed, span
from testcarve_runtime.outline import FunctionNode, Outline

Branch = tuple[int, str, Span | None]  # its line, its outcome, and the span of its condition

UNWATCHED = 0  # in the place of a branch's number. It is that of the entry, which has no switch in the code
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DECLARATIONS = (ast.Global, ast.Nonlocal)
_LEAVES = (ast.Name, ast.Constant)
# Simple statements, with the part of each that gets probes.
_EVALUATED: dict[type, str] = {
    **dict.fromkeys((ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return), "value"),
    ast.Raise: "exc",
    ast.Assert: "test",
}


def branch_at(node: Any, outcome: str, label: Any) -> Branch:
    return node.lineno, outcome, label and span(label)


def first_to_run(body: list[ast.stmt], otherwise: Any) -> Any:
    """The statement whose line a block reports first. Declarations have no code."""
    for node in body:
        if type(node) not in _DECLARATIONS and not (type(node) is ast.AnnAssign and not node.value):
            return node
    return otherwise


class Brancher:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.facts: dict[str, Any] | None = None  # of the function being rewritten
        self.shared = Shared("")  # likewise
        self._numbers: dict[tuple[ast.AST, str], int] = {}
        self._lambdas: dict[ast.AST, ast.Lambda] = {}

    def module(self) -> ast.Module:
        return changed(self.outline.tree, body=self.block(self.outline.tree.body))

    # What subclasses fill in.

    def wrap_body(self, body: list[ast.stmt], at: Nodes) -> list[ast.stmt]:
        raise NotImplementedError

    def wrap_lambda(self, body: ast.expr, at: Nodes) -> ast.expr:
        raise NotImplementedError

    def root(self, node: ast.expr, test: bool = False) -> ast.expr:
        """An expression that is not part of a bigger one in the same frame or loop turn."""
        return self.condition(node) if test else self.expression(node)

    # Branches.

    def nodes(self, at: Any) -> Nodes:
        return Nodes(self.shared, at)

    def number(self, node: Any, outcome: str, label: Any = None) -> int:
        assert self.facts is not None
        key = node, outcome
        if key not in self._numbers:
            self._numbers[key] = len(self.facts["branches"])
            self.facts["branches"].append(branch_at(node, outcome, label))
        return self._numbers[key]

    def marked(self, body: list[ast.stmt], node: Any, outcome: str, label: Any) -> list[ast.stmt]:
        if self.facts is None:
            return self.block(body)
        number = self.number(node, outcome, label)
        if number == UNWATCHED:
            return self.block(body)
        at = self.nodes(first_to_run(body, node))
        return [at.do(at.negated(at.fire(number))), *self.block(body)]

    def condition(self, node: ast.expr) -> ast.expr:
        """Each operand gets both outcomes. Its truth is still asked once, as the compiler turns these into jumps."""
        if self.facts is None or type(node) is ast.Constant:
            return self.expression(node)  # type: ignore[no-any-return]
        if type(node) is ast.BoolOp:
            return changed(node, values=[self.condition(value) for value in node.values])
        if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
            return changed(node, operand=self.condition(node.operand))
        yes, no = self.number(node, "true", node), self.number(node, "false", node)
        leaf: ast.expr = self.expression(node)
        if yes == no == UNWATCHED:
            return leaf
        at = self.nodes(node)
        # Not `x if leaf else y`: that has a jump with no line, after which a debugger stops on this line again.
        leaf = leaf if yes == UNWATCHED else at.both(leaf, at.negated(at.fire(yes)))
        return leaf if no == UNWATCHED else at.either(leaf, at.fire(no))

    # Expressions.

    def expression(self, node: Any) -> Any:
        kind = type(node)
        if kind in _LEAVES:
            return node
        if kind is ast.Lambda:
            if node not in self._lambdas:
                self._lambdas[node] = self.function(node)
            return self._lambdas[node]
        if self.facts is None:
            return self.parts(node)
        if kind is ast.IfExp:
            test = self.condition(node.test)
            return changed(node, test=test, body=self.expression(node.body), orelse=self.expression(node.orelse))
        if kind is ast.BoolOp:
            return changed(node, values=[self.expression(node.values[0]), *map(self._operand, node.values[1:])])
        if kind in _COMPREHENSIONS:
            loops = [
                changed(loop, iter=self.iterated(loop), ifs=[self.root(test, test=True) for test in loop.ifs])
                for loop in node.generators
            ]
            results = {name: self.root(getattr(node, name)) for name in node._fields if name != "generators"}
            return changed(node, generators=loops, **results)
        return self.parts(node)

    def iterated(self, loop: ast.For | ast.AsyncFor | ast.comprehension) -> ast.expr:
        return self.root(loop.iter)

    def parts(self, node: Any) -> Any:
        fields = {}
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                items = value and [self.expression(item) if isinstance(item, ast.AST) else item for item in value]
                if items != value:
                    fields[name] = items
            elif isinstance(value, ast.expr) and (rewritten := self.expression(value)) is not value:
                fields[name] = rewritten
        return changed(node, **fields) if fields else node

    def _operand(self, node: ast.expr) -> ast.expr:
        number = self.number(node, "evaluated", node)
        value: ast.expr = self.expression(node)
        at = self.nodes(node)
        return value if number == UNWATCHED else at.either(at.fire(number), value)

    # Statements.

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [self.statement(node) for node in body]

    def statement(self, node: Any) -> Any:
        kind = type(node)
        if part := _EVALUATED.get(kind):
            value = getattr(node, part)
            return node if value is None or (root := self.root(value)) is value else changed(node, **{part: root})
        if kind in _FUNCTIONS:
            return self.function(node)
        if kind is ast.ClassDef:
            facts, self.facts = self.facts, None
            node = changed(node, body=self.block(node.body))
            self.facts = facts
            return node
        if kind in (ast.If, ast.While):
            test = self.root(node.test, test=True)
            return changed(node, test=test, body=self.block(node.body), orelse=self.block(node.orelse))
        if kind in (ast.For, ast.AsyncFor):
            source = self.iterated(node)
            body = self.marked(node.body, node, "loop", node.iter)
            return changed(node, iter=source, body=body, orelse=self.marked(node.orelse, node, "exhausted", node.iter))
        if kind in (ast.With, ast.AsyncWith):
            return self.with_statement(node)
        if kind is ast.Match:
            return changed(node, subject=self.root(node.subject), cases=[self._case(case) for case in node.cases])
        if hasattr(node, "handlers"):
            body = self.block(node.body)
            handlers = [self.handler(handler) for handler in node.handlers]
            rest = {"orelse": self.block(node.orelse), "finalbody": self.block(node.finalbody)}
            return changed(node, body=body, handlers=handlers, **rest)
        return node

    def handler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        return changed(node, body=self.marked(node.body, node, "caught", node.type))

    def with_statement(self, node: ast.With | ast.AsyncWith) -> ast.stmt:
        items = [changed(item, context_expr=self.root(item.context_expr)) for item in node.items]
        return changed(node, items=items, body=self.block(node.body))

    def _case(self, case: ast.match_case) -> ast.match_case:
        guard = case.guard and self.root(case.guard, test=True)
        return changed(case, guard=guard, body=self.marked(case.body, case.pattern, "case", case.pattern))

    def function(self, node: FunctionNode) -> Any:
        facts = self.outline.functions[node.lineno, node.col_offset].facts
        if facts["compiled"]:
            return node
        outer = self.facts, self.shared
        self.facts, self.shared = facts, Shared(placeholder((node.lineno, node.col_offset)))
        facts["branches"] = [branch_at(node, "entry", None)]
        try:
            if isinstance(node, ast.Lambda):
                return changed(node, body=self.wrap_lambda(self.root(node.body), self.nodes(node.body)))
            start = 0 if ast.get_docstring(node, clean=False) is None else 1
            at = self.nodes(first_to_run(node.body[start:], node))
            body = self.block(node.body[start:]) or [ast.Pass(**at.at)]
            return changed(node, body=node.body[:start] + self.wrap_body(body, at))
        finally:
            self.facts, self.shared = outer
