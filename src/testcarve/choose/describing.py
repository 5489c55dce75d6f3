"""Shows a recorded call in a few words."""

from collections.abc import Callable, Collection

from msgspec import UNSET

from testcarve.model.advice import Part
from testcarve.model.evidence import Evidence
from testcarve.model.trace import Call
from testcarve.model.values import Items, Value

_LONGEST, _MOST_CALLS = 120, 12


def describe_call(call: Call, write: Callable[[Value], str]) -> tuple[str, str]:
    """Its inputs and its outcome."""
    given = [f"{name}={write(value)}" for name, value in call.args]
    if call.receiver is not UNSET:  # it leaves room for the arguments
        given.insert(0, _cut(write(call.receiver), max(_LONGEST - len(", ".join(["", *given])), _LONGEST // 4)))
    if call.raised is not None:
        outcome = f"raised {write(call.raised)}"
    elif call.yielded:
        outcome = f"yielded {write(Items('list', call.yielded))}"
    else:
        outcome = "not recorded" if call.result is UNSET else f"returned {write(call.result)}"
    return _cut(", ".join(given) or "none"), _cut(outcome)


def recorded_calls(evidence: Evidence, symbols: Collection[str], sketch: Callable[[Value], str]) -> Part:
    """One for each way through a function."""
    ways = {
        (call.symbol, tuple(call.branches)): call
        for process in evidence.processes
        for call in process.calls.values()
        if call.symbol in symbols and not call.lacks_outcome
    }
    lines = ["{}({}) {}".format(call.symbol.partition("::")[2], *describe_call(call, sketch)) for call in ways.values()]
    return Part("Calls from real runs", "\n".join(lines[:_MOST_CALLS]), "recorded", is_needed=False)


def _cut(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
