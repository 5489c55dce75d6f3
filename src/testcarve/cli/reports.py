"""What the commands print for people."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from testcarve.cli.output import count, say

if TYPE_CHECKING:
    from testcarve.workflows.generating import Proposal
    from testcarve.workflows.recording import Flows, Recorded

_MOST_SKIPPED = 25


def recorded_line(recorded: Recorded) -> str:
    processes = f", in {count(recorded.processes, 'process')}" if recorded.processes > 1 else ""
    calls, functions = count(recorded.calls, "call"), count(recorded.functions, "function")
    return f"recorded   {calls} of {functions} in {recorded.seconds:.1f} s{processes}"


def show_flows(found: Flows) -> None:
    if not found.flows:
        say("no flows yet; run `testcarve record -- CMD`")
    for flow in found.flows:
        say(f"{flow.id}  {flow.kind:<7}  {flow.label}{f'  ({flow.outcome})' if flow.outcome else ''}")
        facts = [
            f"{count(flow.calls, 'call')} of {count(flow.functions, 'function')} kept",
            f"{flow.whole:,} whole",
            *([f"{flow.raised:,} raised"] if flow.raised else []),
            *([f"effects: {', '.join(flow.effects)}"] if flow.effects else []),
        ]
        say(f"        {flow.confidence} confidence: {'; '.join(facts)}")


def show_preview(proposal: Proposal) -> None:
    for test in proposal.tests:
        say(test.id)
        evidence = (
            f"seen {count(test.times_seen, 'time')}, recorded {test.recording}, {test.replays_passed} replays passed; "
            f"expectations: {test.expectations_recorded} recorded, {test.expectations_replayed} replayed"
        )
        rows = [
            ("reason", test.reason),
            ("confidence", f"{test.confidence} ({evidence})"),
            ("inputs", test.inputs),
            ("outputs", test.outputs),
            *([("stand-ins", ", ".join(test.stand_ins))] if test.stand_ins else []),
            *(("risk", risk) for risk in test.risks),
        ]
        for label, text in rows:
            say(f"  {label:<11}{text}")
        say()


def show_summary(proposal: Proposal) -> None:
    tests = len({test.id for test in proposal.tests})
    if tests:
        place = "each in a sandbox" if proposal.sandbox else "each in a scratch copy"
        say(f"verified   {count(tests, 'test')}, {place}, under another clock, order and hash seed")
    if proposal.earlier_tests:
        say(f"kept       {count(proposal.earlier_tests, 'test')} from earlier runs")
    protected = sum(function.protected for function in proposal.functions)
    faults = f"the tests catch {proposal.faults_caught:,} of {count(proposal.faults_sampled, 'sampled fault')}"
    say(f"protected  {protected} of {count(len(proposal.functions), 'function')}: {faults}")
    by_reason = defaultdict(list)
    for function in proposal.functions:
        if function.status == "skipped":
            by_reason[function.reason].append(function.symbol)
    if skipped := sum(map(len, by_reason.values())):
        say(f"skipped    {count(skipped, 'function')}")
        rows = [f"{symbol}: {reason}" for reason, symbols in by_reason.items() for symbol in symbols]
        for row in rows[:_MOST_SKIPPED]:
            say(f"             {row}")
        if len(rows) > _MOST_SKIPPED:
            say(f"             and {len(rows) - _MOST_SKIPPED} more (--json lists all)")
    if lost := proposal.lost_branches:
        say(
            f"missed     rare branches at {', '.join(lost[:8])}{', …' if len(lost) > 8 else ''}; the next recording waits for them"
        )
    if personal := sorted(
        {test.id for test in proposal.tests if any("personal data (" in risk for risk in test.risks)}
    ):
        say(f"personal   data in {count(len(personal), 'test')}, such as {personal[0]}; --replace-personal replaces it")
