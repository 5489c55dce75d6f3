"""What `generate` offers, and the evidence for it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from msgspec import UNSET, Struct

from testcarve.choose.describing import describe_call
from testcarve.model.counting import count
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Chosen
from testcarve.model.scenarios import Answered, Clock, File, Let, Patch, Row, Seed, Variable
from testcarve.model.trace import Call
from testcarve.model.values import StandIn, Value, Varying, walk
from testcarve.project.personal import find_personal
from testcarve.workflows.choosing import Choice

Confidence = Literal["high", "medium", "low", "none"]


class ProposedTest(Struct, frozen=True):
    id: str  # several share one where they are rows of a parametrized test
    symbol: str
    reason: str
    confidence: Confidence
    times_seen: int
    recording: str  # how whole the call was
    replays_passed: int
    faults_caught: int
    inputs: str
    outputs: str
    expectations_recorded: int
    expectations_replayed: int
    stand_ins: tuple[str, ...]
    risks: tuple[str, ...]


class FunctionOutcome(Struct, frozen=True):
    symbol: str
    calls: int
    calls_exact: bool  # otherwise there were at least that many
    status: Literal["tested", "tested through a caller", "skipped"]
    protected: bool  # a test catches a fault seeded in it
    reason: str | None = None


def describe_tests(choice: Choice, sketch: Callable[[Value], str]) -> list[ProposedTest]:
    return [_describe(test, name, sketch) for test, name in choice.layout.tests.items()]


def _describe(test: Chosen, name: str, sketch: Callable[[Value], str]) -> ProposedTest:
    verified, scenario = test.verified, test.scenario
    assert verified.call is not None
    stand_ins = tuple(dict.fromkeys(_stand_ins(test)))
    recorded = sum(check.recorded for check in scenario.checks) + bool(scenario.act.raises and verified.call.raised)
    faults = (
        f"catches {count(len(test.faults), 'fault')}, such as line {test.faults[0].line}: {test.faults[0].description}"
    )
    branches = f"takes {count(test.new_branches, 'branch')} that no other test does, and " if test.new_branches else ""
    inputs, outputs = describe_call(verified.call, sketch)
    return ProposedTest(
        id=name,
        symbol=scenario.symbol,
        reason=branches + faults,
        confidence=_confidence(test, verified.call),
        times_seen=0 if verified.call.quality == "signature" else verified.seen,
        recording=verified.call.quality,
        replays_passed=verified.replays,
        faults_caught=len(test.faults),
        inputs=inputs,
        outputs=outputs,
        expectations_recorded=recorded,
        expectations_replayed=len(scenario.checks) + bool(scenario.act.raises) - recorded,
        stand_ins=stand_ins,
        risks=tuple(dict.fromkeys(_risks(test))),
    )


def _confidence(test: Chosen, call: Call) -> Confidence:
    if call.quality == "whole":
        return "high" if test.verified.as_recorded else "medium"
    return "none" if call.quality == "signature" else "medium" if len(test.faults) > 1 else "low"


def _stand_ins(test: Chosen) -> Iterator[str]:
    for step in test.scenario.steps:
        match step:
            case Let(name, StandIn()):
                yield name
            case Patch(target=target) | Clock(target=target):
                yield target
            case Seed():
                yield "a fixed random seed"
            case Variable(name):
                yield f"${name}"
            case Row():
                yield "a throwaway database"
            case Answered(call):
                yield f"answers for {call.client}"
            case File(path):
                yield f"a temporary {path}"


def _risks(test: Chosen) -> Iterator[str]:
    call, scenario = test.verified.call, test.scenario
    assert call is not None
    if call.quality == "signature":
        yield "no run was recorded: its inputs were made up from the signature, and the result is only what they give"
    elif call.quality == "debugger":
        yield "its inputs are as a debugger showed them at a stop; the expected result comes from a replay"
    elif call.quality == "late" and call.raised is None and call.result is UNSET:
        yield "the run's own result was not recorded; the expected one comes from a replay"
    elif not test.verified.as_recorded:
        yield "its inputs were shortened or pinned, so the expected values come from a replay"
    if scenario.act.raises and not scenario.act.throws and not test.verified.replay.raised_on_purpose:
        yield "it expects an exception that the project does not raise on purpose, which may be a bug"
    if any(c.how != "equals" or any(isinstance(part, Varying) for part in walk(c)) for c in scenario.checks):
        yield "part of the result varies, and is matched loosely"
    if scenario.fresh_modules:
        yield "it imports the project anew, because of module-level state"
    if call.redacted:
        yield "a secret or personal value was replaced by a stand-in"
    for text in (part for part in walk((scenario.steps, scenario.checks)) if isinstance(part, str)):
        for kind, value in find_personal(text)[:3]:
            yield f"personal data ({kind} {value}); --replace-personal replaces it"


def describe_functions(
    evidence: Evidence, focus: set[str], choice: Choice, reasons: Mapping[str, str], direct: set[str]
) -> list[FunctionOutcome]:
    """Each function that ran is tested, tested through a caller, or skipped with a reason."""
    reached = frozenset().union(*(test.replay.reached for test in choice.tests()))
    faults = {*choice.caught, *(fault for test in choice.layout.tests for fault in test.faults)}
    protected = {fault.symbol for fault in faults}
    ours = (test.replay.reached for test in {*choice.tests()}.difference(choice.own))
    only_own = reached.difference(*ours) if choice.own else frozenset()
    at_import = {c.symbol for p in evidence.processes for c in p.calls.values() if c.importing}
    guessed = {c.symbol for p in evidence.processes for c in p.calls.values() if c.quality == "signature"}
    outcomes = []
    for symbol in sorted(focus, key=lambda name: (evidence.symbols[name].path, evidence.symbols[name].first_line)):
        calls, is_exact = evidence.counts.get(symbol, 0), symbol not in evidence.undercounted
        if evidence.symbols[symbol].role == "closure" and evidence.symbols[symbol].signature:
            continue  # a lambda has only the name that its compiler made up
        if f"{symbol}@0" in only_own:
            reason = "the project's own tests cover it"
            outcomes.append(FunctionOutcome(symbol, calls, is_exact, "tested", symbol in protected, reason))
        elif f"{symbol}@0" in reached or symbol in protected:
            status: Literal["tested", "tested through a caller"] = (
                "tested" if symbol in direct else "tested through a caller"
            )
            outcomes.append(FunctionOutcome(symbol, calls, is_exact, status, symbol in protected))
        elif calls or symbol in guessed:
            reason = reasons[symbol]
            if reason.startswith("it is "):
                reason += ", and ran only at import" if symbol in at_import else ", and no caller of it could be tested"
            outcomes.append(FunctionOutcome(symbol, calls, is_exact, "skipped", False, reason))
        elif guessed and evidence.symbols[symbol].role != "closure":
            reason = "no inputs can be made up from its signature; record a run that uses it"
            outcomes.append(FunctionOutcome(symbol, 0, True, "skipped", False, reason))
    return outcomes
