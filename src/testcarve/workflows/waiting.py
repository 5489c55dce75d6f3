"""Rare branches whose call was recorded too late for a test. The next recording waits for them, and only that one.

Waiting means taking a snapshot of every call of the function, which can make it tens of times slower.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from testcarve.store import Store

if TYPE_CHECKING:  # `record` imports this module, and has no other need of the trace's model
    from testcarve.model.evidence import Evidence
    from testcarve.model.trace import Call

Awaited = dict[str, list[str]]  # branches, by the function whose calls are watched

_AWAITED = "armed_branches"
_WAITED = "waited_for_branches"  # for each, the last recording that did


def lost_branches(store: Store, evidence: Evidence, untested: set[str], is_testable: Callable[[Call], bool]) -> Awaited:
    """Those that a late call was first to take, and that a whole call of the same function could still get tested."""
    waited: dict[str, str] = store.recall(_WAITED) or {}
    lost: dict[str, set[str]] = defaultdict(set)
    seen_in_time: dict[str, set[str]] = defaultdict(set)
    for process in evidence.processes:
        for call in process.calls.values():
            if call.quality != "late":
                seen_in_time[call.symbol].update(call.novel)
            elif not call.importing and is_testable(call):
                lost[call.symbol].update(
                    b for b in call.novel if b in untested and process.recording > waited.get(b, "")
                )
    return {symbol: sorted(left) for symbol, branches in lost.items() if (left := branches - seen_in_time[symbol])}


def await_next_time(store: Store, branches: Awaited) -> None:
    store.remember(_AWAITED, branches)


def awaited(store: Store) -> Awaited:
    return store.recall(_AWAITED) or {}


def stop_waiting(store: Store, branches: Awaited, recording: str) -> None:
    if branches:
        waited = {branch: recording for group in branches.values() for branch in group}
        store.remember(_WAITED, (store.recall(_WAITED) or {}) | waited)
        store.remember(_AWAITED, {})
