"""Shows a recorded call's values in a few words, for the preview."""

from msgspec import UNSET

from testcarve.carve.building import short_name
from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import Scope, UnwritableError
from testcarve.languages.python.style import Style
from testcarve.model.trace import Call
from testcarve.model.values import Bound, Closure, Cut, Error, Foreign, Instance, Items, Same, Value

_LONGEST = 120


class _Sketch(Expressions):
    def write(self, value: Value) -> str:
        match value:
            case str():
                return repr(value)
            case Instance():
                fields = ", ".join(f"{name}={self.write(item)}" for name, item in value.fields[:3])
                return f"<{short_name(value.type)}{' ' if fields else ''}{fields}>"
            case Foreign():
                return f"<{value.function or short_name(value.type)}>"
            case Error():
                return f"{short_name(value.type)}({self.arguments(value.args)})"
            case Closure() | Bound():
                return "<function>"
            case Cut() | Same():
                return "…"
        try:
            return super().write(value)
        except UnwritableError:
            return "…"


def describe_call(call: Call) -> tuple[str, str]:
    """Its inputs and its outcome."""
    write = _Sketch(Scope((), Style())).write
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
