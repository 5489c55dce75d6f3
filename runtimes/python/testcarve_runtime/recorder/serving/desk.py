"""Opens and closes each request, and decides which are written down.

A short run is recorded whole. After that a request is kept if it is among the first of its shape, or if it takes a new
branch or gets a new status. Those two are only known late, so the next few of that shape are kept too.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from testcarve_runtime.recorder.serving.exchange import Exchange

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

_WHOLE_REQUESTS = 300
_WHOLE_COST = 200_000  # snapshot nodes
_OF_A_SHAPE = 5
_MOST_SHAPES = 400
_MOST_PATHS = 2000
_VARIABLE_PART = re.compile(r"[^/]*\d[^/]*")


class _Shape:
    def __init__(self, wanted: int) -> None:
        self.wanted = wanted
        self.statuses: set[int] = set()


class Desk:
    def __init__(self, session: Session, prepare: Callable[[], None]) -> None:
        """`prepare` is called before each request that is kept."""
        self.session, self._prepare = session, prepare
        self._kept = 0
        self._cost = 0
        self._shapes: dict[tuple[str, str], _Shape] = {}
        self._by_path: dict[tuple[str, str], _Shape] = {}
        self._others = _Shape(0)

    def open(self, exchange: Exchange) -> None:
        shape = self._by_path.get(exchange.shape) or self._shape(exchange)
        is_short_run = self._kept < _WHOLE_REQUESTS and self._cost < _WHOLE_COST
        if shape.wanted > 0 or is_short_run or self.session.watches_each_request:
            shape.wanted -= 1
            self.session.safely(self._keep, exchange)

    def close(self, exchange: Exchange) -> None:
        shape = self._by_path.get(exchange.shape) or self._shape(exchange)
        if not exchange.has_ended and (exchange.is_kept or exchange.has_flow or exchange.status not in shape.statuses):
            self.session.safely(self._conclude, exchange, shape)
        exchange.has_ended = exchange.has_responded = True
        exchange.error = exchange.native = exchange.source = None

    def _shape(self, exchange: Exchange) -> _Shape:
        key = exchange.method, _VARIABLE_PART.sub("#", exchange.path)
        if key not in self._shapes and len(self._shapes) < _MOST_SHAPES:
            self._shapes[key] = _Shape(_OF_A_SHAPE)
        if len(self._by_path) > _MOST_PATHS:
            self._by_path.clear()
        shape = self._by_path[exchange.shape] = self._shapes.get(key, self._others)
        return shape

    def _keep(self, exchange: Exchange) -> None:
        if not self.session.is_full():
            self._kept += 1
            self._prepare()
            exchange.keep()

    def _conclude(self, exchange: Exchange, shape: _Shape) -> None:
        if not self.session.wants(exchange):
            return
        if exchange.status not in shape.statuses and not self.session.is_full():
            exchange.keep(late=True)
        shape.statuses.add(exchange.status)
        if exchange.is_late:
            shape.wanted = _OF_A_SHAPE
        self._cost += exchange.conclude()
        self.session.save_counts()
