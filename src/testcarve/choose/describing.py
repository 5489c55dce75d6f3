"""Shows a recorded call in a few words."""

from collections.abc import Callable

from msgspec import UNSET

from testcarve.model.trace import Call
from testcarve.model.values import Items, Value

_LONGEST = 120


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


def _cut(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
