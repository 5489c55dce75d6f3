"""A session that writes only the calls that `record --through` or `--target` asks for, and their history."""

from __future__ import annotations

import re
from _thread import RLock
from json import dumps
from typing import TYPE_CHECKING, Any

from testcarve_runtime.recorder.calls import MOST_EFFECTS, OpenCall
from testcarve_runtime.recorder.histories import Histories, Record, inputs_of, objects_in
from testcarve_runtime.recorder.session import Session

if TYPE_CHECKING:
    from testcarve_runtime.recorder.serving.exchange import Exchange

_MOST_STATE = 24
_MOST_OF_A_REQUEST = 50
_MOST_REQUESTS = 1000  # under way
_DISTINGUISHING = ("symbol", "receiver", "args", "state", "result", "raised", "yielded", "sent")
_IDENTITY = re.compile(r'"(?:id|whole_history)": \w+')


class SievedSession(Session):
    watches_each_request = True

    def __init__(self, settings: dict[str, Any], folder: str, salt: bytes) -> None:
        super().__init__(settings, folder, salt)
        self.by_symbol: dict[str, Any] = {}  # the probes
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._lock = RLock()
        self._histories = Histories(self.world)
        self._written: set[int] = set()  # the ticks of calls and of effects
        self._branches: set[str] = set()
        self._distinct: set[int] = set()
        self._passed: set[int] = set()  # requests, by when they began
        self._of_request: dict[str, list[Record]] = {}  # the outermost calls of those under way, by their flow

    def after_fork(self) -> None:
        super().after_fork()
        self._start_afresh()

    def choose(self, call: OpenCall | None, callers: bool) -> None:
        """The open request is chosen with it."""
        while call is not None:
            call.is_chosen, call = True, call.parent if callers else None
        if (exchange := self.request.get()) is not None and not exchange.has_ended:
            self._passed.add(exchange.began)

    def wants(self, exchange: Exchange) -> bool:
        with self._lock:
            calls = self._of_request.pop(exchange.flow(), [])
            if exchange.began not in self._passed:
                return False
            self._passed.remove(exchange.began)
            for call in calls:  # its test needs their effects
                self._write_with_history(call, supporting=True)
            return True

    def write(self, record: Record, scrub: bool = False) -> None:
        if record["r"] == "request":
            with self._lock:
                self._write_history({part["id"] for part in objects_in(record["service"])})
        # The flow of a request is written again when that ends, if it is kept.
        if not (record["r"] == "flow" and record["kind"] == "request" and record["outcome"] is None):
            super().write(record, scrub)

    def keep(self, call: OpenCall, scrub: bool) -> None:
        record, probe = call.record, self.by_symbol[call.probe.id]
        with self._lock:
            if probe.is_target and not call.is_late and self._is_distinct(record):
                self.choose(call, callers=probe.needs_callers)
            if call.is_chosen or call.is_late:
                self._write_with_history(record, supporting=False)
            elif call.parent is not None and not call.parent.ended:
                _hand_up(record, call.parent)
            elif record["flow"].startswith("request:"):
                self._hold_for_request(record)
            if "raised" not in record or "receiver_after" in record or "state" in record:
                self._histories.add(record, probe.role in ("constructor", "initializer"))

    def _is_distinct(self, record: Record) -> bool:
        answers = [effect.get("answer") for effect in record.get("effects", ()) if effect["kind"] == "object"]
        mark = hash(_IDENTITY.sub("", dumps([answers, *map(record.get, _DISTINGUISHING)])))
        is_new = mark not in self._distinct
        self._distinct.add(mark)
        return is_new

    def _hold_for_request(self, record: Record) -> None:
        calls = self._of_request.setdefault(record["flow"], [])
        calls += [record][: _MOST_OF_A_REQUEST - len(calls)]
        if len(self._of_request) > _MOST_REQUESTS:
            del self._of_request[next(iter(self._of_request))]

    def _write_with_history(self, record: Record, supporting: bool) -> None:
        self._write_history(inputs_of(record))
        self._write_call(record, supporting)

    def _write_history(self, keys: set[Any]) -> None:
        exchange = self.request.get()
        for record in self._histories.take(keys):
            if record["flow"].startswith("request:") and (exchange is None or exchange.flow() != record["flow"]):
                record["flow"] = "history"  # its own request was not kept
                self.introduce_flow("history", "job", "history from requests that were not kept")
            self._write_call(record, supporting=True)

    def _write_call(self, record: Record, supporting: bool) -> None:
        if record["id"] in self._written:
            return
        effects = [effect for effect in record.get("effects", ()) if effect["at"] not in self._written]
        self._written.update([record["id"], *(effect["at"] for effect in effects)])
        for symbol in filter(None, (record["symbol"], record.get("wraps"))):
            self.by_symbol[symbol].introduce()
        for branch in (f"{record['symbol']}@{number}" for number in record.get("branches", ()) if not supporting):
            if branch not in self._branches:
                self._branches.add(branch)
                self.write({"r": "reached", "branch": branch})
        self.calls += 1
        self.write(record | {"effects": effects} | ({"supporting": True} if supporting else {}), scrub=True)


def _hand_up(record: Record, caller: OpenCall) -> None:
    """What it asked and read is its caller's, as if it had not been recorded."""
    if effects := record.get("effects"):
        room = max(0, MOST_EFFECTS - len(caller.effects))
        caller.effects += effects[:room]
        if len(effects) > room:
            caller.record.setdefault("quality", "truncated")
    if "state" in record:
        state = caller.record.setdefault("state", [])
        known = {name for name, _ in state}
        state += [pair for pair in record["state"] if pair[0] not in known and len(state) < _MOST_STATE]
    if record.get("redacted"):
        caller.record["redacted"] = True
