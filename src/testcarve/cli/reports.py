"""What the commands print for people."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from testcarve.cli.output import say
from testcarve.model.counting import count

if TYPE_CHECKING:
    from testcarve.workflows.doctoring import Diagnosis
    from testcarve.workflows.generating import Findings
    from testcarve.workflows.recording import Recorded
    from testcarve.workflows.reproducing import Reproduced
    from testcarve.workflows.reviewing import Flows
    from testcarve.workflows.updating import Update

_MOST_SKIPPED = 25
_MOST_ON_A_LINE = 6
_LONGEST_VALUE = 100
_ORIGINS = {"recording": "the recording", "test run": "a run of the failed test", "text": "the values in the text"}


def recorded_line(recorded: Recorded) -> str:
    processes = f", in {count(recorded.processes, 'process')}" if recorded.processes > 1 else ""
    calls, functions = count(recorded.calls, "call"), count(recorded.functions, "function")
    bound = "" if recorded.calls_exact else "at least "
    requests = f"{count(recorded.requests, 'request')} and " if recorded.requests else ""
    return f"recorded   {requests}{bound}{calls} of {functions} in {recorded.seconds:.1f} s{processes}"


def show_flows(found: Flows) -> None:
    if not found.flows:
        say("no flows yet; run `testcarve record -- CMD`")
    for flow in found.flows:
        say(f"{flow.id}  {flow.kind:<7}  {flow.label}{f'  ({flow.outcome})' if flow.outcome else ''}")
        facts = [
            f"{count(flow.calls, 'call')} of {count(flow.functions, 'function')} kept",
            f"{flow.whole:,} whole",
            *([f"{flow.raised:,} raised"] if flow.raised else []),
            *([count(len(flow.stops), "stop")] if flow.stops else []),
            *([f"effects: {', '.join(flow.effects)}"] if flow.effects else []),
            *([f"one trace in {count(flow.processes, 'process')}"] if flow.trace and flow.processes > 1 else []),
            *([f"requests: {', '.join(flow.requests)}"] if flow.requests[1:] else []),
        ]
        say(f"        {flow.confidence} confidence: {'; '.join(facts)}")


def show_preview(proposal: Findings) -> None:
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


def show_summary(proposal: Findings) -> None:
    tests = len({test.id for test in proposal.tests})
    if tests:
        place = "each in a sandbox" if proposal.sandbox else "each in a scratch copy"
        say(f"verified   {count(tests, 'test')}, {place}, under another clock, order and hash seed")
    if proposal.earlier_tests:
        say(f"kept       {count(proposal.earlier_tests, 'test')} from earlier runs")
    if proposal.own_tests:
        branches, faults = count(proposal.branches_left_out, "branch"), count(proposal.faults_left_out, "fault")
        say(f"left out   {branches} and {faults}, which the project's own tests cover")
    if proposal.branches_run:
        say(f"covered    {proposal.branches_kept:,} of {count(proposal.branches_run, 'branch')} that the run took")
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
    if unproven := [f.symbol for f in proposal.functions if f.status != "skipped" and not f.protected]:
        say(f"unproven   tests run {_first_few(unproven)}, but catch no fault there")
    if untested := [place for place in proposal.untested_branches if place not in proposal.lost_branches]:
        say(f"untested   branches at {_first_few(untested)}")
    if lost := proposal.lost_branches:
        say(f"missed     rare branches at {_first_few(lost)}; the next recording waits for them, and so is slower")
    if personal := sorted(
        {test.id for test in proposal.tests if any("personal data (" in risk for risk in test.risks)}
    ):
        say(f"personal   data in {count(len(personal), 'test')}, such as {personal[0]}; --replace-personal replaces it")


def _first_few(names: list[str]) -> str:
    more = len(names) - _MOST_ON_A_LINE
    return ", ".join(names[:_MOST_ON_A_LINE]) + (f" and {more} more" if more > 0 else "")


def show_reproduced(found: Reproduced) -> None:
    for failure in found.failures:
        say(f"failure    {failure.error}{f', in {failure.failed_test}' if failure.failed_test else ''}")
        for frame in failure.frames:
            verdict = ": tested here" if frame.chosen else f": {frame.reason}" if frame.reason else ""
            say(f"{f'frame {frame.number}':<11}{frame.symbol}, line {frame.line}{verdict}")
        if failure.inputs:
            say(f"reproduced {failure.test}, from {_ORIGINS[failure.inputs]}")
        else:
            say(f"known      {failure.test} reproduces it" if failure.test else f"no test    {failure.reason}")
    if tests := sum(failure.status == "reproduced" for failure in found.failures):
        place = "a sandbox" if found.sandbox else "a scratch copy"
        say(f"verified   {count(tests, 'expected failure')}, in {place}, under another clock, order and hash seed")


def show_new_values(proposed: Update) -> None:
    for test in proposed.updated:
        say(test.id)
        for value in test.values:
            old, new = _around_difference(value.old, value.new), _around_difference(value.new, value.old)
            say(f"  {old} -> {new}" if len(old + new) <= _LONGEST_VALUE else f"     {old}\n  -> {new}")
        say()


def _around_difference(text: str, other: str) -> str:
    """A long text is cut to the part where it starts to differ from the other."""
    if len(text) <= _LONGEST_VALUE:
        return text
    shared = next((at for at, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), len(other))
    start = max(0, min(shared, len(text)) - _LONGEST_VALUE // 3)
    end = start + _LONGEST_VALUE
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def show_update_summary(proposed: Update) -> None:
    if not (proposed.passing or proposed.skipped or proposed.updated or proposed.left_alone):
        say("there are no generated tests here; `testcarve generate -- CMD` makes them")
        return
    say(f"passing    {count(proposed.passing, 'generated test')}")
    if proposed.skipped:
        say(f"skipped    {count(len(proposed.skipped), 'test')}, such as {proposed.skipped[0]}")
    if proposed.updated:
        place = "a sandbox" if proposed.sandbox else "a scratch copy"
        tests = count(len(proposed.updated), "test")
        say(f"verified   {tests} with new values, in {place}, under another clock, order and hash seed")
    if proposed.left_alone:
        say(f"left alone {count(len(proposed.left_alone), 'failing test')}")
    elif not proposed.updated:
        say("nothing to update")
    for test in proposed.left_alone[:_MOST_SKIPPED]:
        say(f"             {test.id}: {test.reason}")
    if len(proposed.left_alone) > _MOST_SKIPPED:
        say(f"             and {len(proposed.left_alone) - _MOST_SKIPPED} more (--json lists all)")


def show_diagnosis(diagnosis: Diagnosis) -> None:
    for finding in diagnosis.findings:
        say(f"{finding.status:<9}{finding.topic:<18}{finding.detail}")
        if finding.fix:
            say(f"{'':<27}{'next' if finding.status == 'ok' else 'fix'}: {finding.fix}")
    problems = sum(finding.status == "problem" for finding in diagnosis.findings)
    say(f"\nnot ready: {count(problems, 'problem')}" if problems else "\nready to record and generate")
