"""Groups the recorded calls by what set them off."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from testcarve.model.evidence import Evidence, Process
from testcarve.model.trace import Call, Flow, Request, Stop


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
    processes: int = 1
    requests: tuple[str, ...] = ()  # more than one where a trace joins them
    trace: str | None = None
    stops: tuple[Stop, ...] = ()


def flow_id(process: Process, member: Call | Request | Flow) -> str:
    """A test is one flow in whichever process it ran; so is a trace, and a command with its threads of one name."""
    name = member.id if isinstance(member, Flow) else member.flow
    flow = process.flows.get(name)
    mark = flow.trace if flow and flow.trace else (process.recording, name, flow and flow.label)
    return hashlib.sha256(repr(mark).encode()).hexdigest()[:6]


def summarise_flows(evidence: Evidence, exit_statuses: dict[str, int | None]) -> list[FlowSummary]:
    groups: dict[str, list[tuple[Process, Call | Request]]] = defaultdict(list)
    for process in evidence.processes:
        for call in sorted(process.calls.values(), key=lambda call: call.id):
            if not call.flow.startswith("request:"):
                groups[flow_id(process, call)].append((process, call))
    requests = [(process, request) for process in evidence.processes for request in process.requests]
    for process, request in sorted(requests, key=lambda pair: pair[1].started):
        groups[flow_id(process, request)].append((process, request))
    for process in evidence.processes:
        for call in sorted(process.calls.values(), key=lambda call: call.id):
            if call.flow.startswith("request:"):
                groups[flow_id(process, call)].append((process, call))
    summaries = {name: _summary(name, members, exit_statuses) for name, members in groups.items()}
    for process in evidence.processes:
        for flow in (flow for flow in process.flows.values() if flow.kind in ("debugger", "task")):
            name = flow_id(process, flow)
            bare = FlowSummary(name, flow.kind, flow.label, flow.outcome, process.recording, 0, 0, 0, 0, (), (), "low")
            known = summaries.get(name, bare)
            summaries[name] = replace(known, stops=(*known.stops, *(s for s in process.stops if s.flow == flow.id)))
    return list(summaries.values())


def _summary(
    name: str, members: Sequence[tuple[Process, Call | Request]], exit_statuses: dict[str, int | None]
) -> FlowSummary:
    process, first = members[0]
    calls = [member for _, member in members if isinstance(member, Call)]
    requests = [member for _, member in members if isinstance(member, Request)]
    flow = process.flows.get(first.flow)
    outcome = flow.outcome if flow else None
    if flow and flow.kind == "command" and (status := exit_statuses.get(process.recording)) is not None:
        outcome = f"exit {status}" if status >= 0 else f"signal {-status}"
    effects: set[str] = {effect.kind for call in calls for effect in call.effects}
    effects.update("database" for request in requests if request.tables)
    effects.update("network" for request in requests if request.outgoing)
    share = sum(member.quality == "whole" for _, member in members) / len(members)
    return FlowSummary(
        id=name,
        kind=flow.kind if flow else "test" if first.flow.startswith("test:") else "command",
        label=flow.label if flow else first.flow.removeprefix("test:"),
        outcome=outcome,
        recording=process.recording,
        calls=len(calls),
        functions=len({call.symbol for call in calls}),
        whole=sum(call.quality == "whole" for call in calls),
        raised=sum(call.raised is not None for call in calls),
        effects=tuple(sorted(effects)),
        entry_points=tuple(dict.fromkeys(call.symbol for call in calls if call.outermost)),
        confidence="high" if share >= 0.9 else "medium" if share >= 0.5 else "low",
        processes=len({process for process, _ in members}),
        requests=tuple(f"{request.method} {request.path}" for request in requests),
        trace=(flow and flow.trace) or None,
    )
