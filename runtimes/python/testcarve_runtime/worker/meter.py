"""Measures which branches and statements a replay reaches."""

from __future__ import annotations

import ast
from typing import Any

from testcarve_runtime.branching import Brancher
from testcarve_runtime.nodes import Nodes, span
from testcarve_runtime.outline import FunctionNode, Outline
from testcarve_runtime.switches import BRANCHES, Board, Row

_SPOTS = Row("s")
_NEVER_RUN = (ast.Global, ast.Nonlocal)


class Meter:
    """One function's probe. Its branches are `symbol@n`, as in a trace; its other spots are `symbol@sn`."""

    reached: list[str] = []  # noqa: RUF012

    def __init__(self, symbol: str, facts: dict[str, Any]) -> None:
        self.symbol = symbol
        self.board = Board()
        self._switches = vars(self.board)
        self._all_on = BRANCHES.all_on(len(facts["branches"]), self._hit)
        self._all_on |= _SPOTS.all_on(len(facts["spots"]), self._spot)
        self.reset()

    def reset(self) -> None:
        self._switches.update(self._all_on)
        self.calls = 0

    def enter(self) -> None:
        self.calls += 1
        if self._switches[BRANCHES[0]] is not False:
            self._hit(0)

    def _hit(self, branch: int) -> bool:
        self._switches[BRANCHES[branch]] = False
        Meter.reached.append(f"{self.symbol}@{branch}")
        return False

    def _spot(self, number: int) -> bool:
        self._switches[_SPOTS[number]] = False
        Meter.reached.append(f"{self.symbol}@s{number}")
        return False


def take_reading(meters: list[Meter]) -> tuple[set[str], int]:
    """What was reached since the last reading, and in how many calls."""
    reached, calls = set(Meter.reached), 0
    symbols = {spot.rpartition("@")[0] for spot in reached}
    for meter in meters:
        if meter.symbol in symbols:
            calls += meter.calls
            meter.reset()
    Meter.reached.clear()
    return reached, calls


class Metering(Brancher):
    """Besides the branches, marks each statement and each part of an expression that may be passed over."""

    def __init__(self, outline: Outline) -> None:
        super().__init__(outline)
        self._optional: set[int] = set()

    def function(self, node: FunctionNode) -> Any:
        self.outline.functions[node.lineno, node.col_offset].facts["spots"] = []
        return super().function(node)

    def wrap_body(self, body: list[ast.stmt], at: Nodes) -> list[ast.stmt]:
        return [at.do(at.call("enter")), *body]

    def wrap_lambda(self, body: ast.expr, at: Nodes) -> ast.expr:
        return at.either(at.call("enter"), body)

    def _spot(self, node: Any) -> ast.expr:
        assert self.facts is not None
        self.facts["spots"].append(span(node))
        return self.nodes(node).switch(_SPOTS[len(self.facts["spots"]) - 1])

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        if self.facts is None:
            return super().block(body)
        marked = []
        for node in body:
            if not isinstance(node, _NEVER_RUN):
                at = self.nodes(node)
                marked.append(at.do(at.negated(self._spot(node))))
            marked.append(self.statement(node))
        return marked

    def condition(self, node: ast.expr) -> ast.expr:
        self._note_optional_parts(node)
        if self.facts is None or id(node) not in self._optional:
            return super().condition(node)
        self._optional.discard(id(node))
        return self.nodes(node).either(self._spot(node), super().condition(node))

    def expression(self, node: Any) -> Any:
        self._note_optional_parts(node)
        if self.facts is None or id(node) not in self._optional:
            return super().expression(node)
        self._optional.discard(id(node))
        return self.nodes(node).either(self._spot(node), super().expression(node))

    def _note_optional_parts(self, node: Any) -> None:
        if isinstance(node, ast.BoolOp):
            self._optional.update(map(id, node.values[1:]))
        elif isinstance(node, ast.IfExp):
            self._optional.update((id(node.body), id(node.orelse)))
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
            self._optional.add(id(node.elt))
        elif isinstance(node, ast.Lambda):
            self._optional.add(id(node.body))
