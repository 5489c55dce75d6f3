"""Groups the recorded calls by what set them off."""

import hashlib
from collections import defaultdict

from msgspec import Struct

from testcarve.model.evidence import Evidence, Process
from testcarve.model.trace import Call


class FlowSummary(Struct, frozen=True):
    id: str
    kind: str
    label: str
    outcome: str | None
    recording: str
    calls: int
    functions: int
    whole: int  # calls that were recorded from start to end, with no holes
    raised: int
    effects: tuple[str, ...]
    entry_points: tuple[str, ...]
    confidence: str


def flow_id(process: Process, call: Call) -> str:
    """A test is one flow in whichever process it ran; so is a command with its threads of one name."""
    flow = process.flows.get(call.flow)
    return hashlib.sha256(repr((process.recording, call.flow, flow and flow.label)).encode()).hexdigest()[:6]


def summarise_flows(evidence: Evidence, exit_statuses: dict[str, int | None]) -> list[FlowSummary]:
    groups: dict[str, list[tuple[Process, Call]]] = defaultdict(list)
    for process in evidence.processes:
        for call in sorted(process.calls.values(), key=lambda call: call.id):
            groups[flow_id(process, call)].append((process, call))
    return [_summary(name, members, exit_statuses) for name, members in groups.items()]


def _summary(name: str, members: list[tuple[Process, Call]], exit_statuses: dict[str, int | None]) -> FlowSummary:
    process, calls = members[0][0], [call for _, call in members]
    flow = process.flows.get(calls[0].flow)
    outcome = flow.outcome if flow else None
    if flow and flow.kind == "command" and (status := exit_statuses.get(process.recording)) is not None:
        outcome = f"exit {status}" if status >= 0 else f"signal {-status}"
    whole = sum(call.quality == "whole" for call in calls)
    return FlowSummary(
        id=name,
        kind=flow.kind if flow else "test" if calls[0].flow.startswith("test:") else "command",
        label=flow.label if flow else calls[0].flow.removeprefix("test:"),
        outcome=outcome,
        recording=process.recording,
        calls=len(calls),
        functions=len({call.symbol for call in calls}),
        whole=whole,
        raised=sum(call.raised is not None for call in calls),
        effects=tuple(sorted({effect.kind for call in calls for effect in call.effects})),
        entry_points=tuple(dict.fromkeys(call.symbol for call in calls if call.outermost)),
        confidence="high" if whole >= 0.9 * len(calls) else "medium" if whole >= 0.5 * len(calls) else "low",
    )
