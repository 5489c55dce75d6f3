"""Shows a recorded value in a few words, for the preview."""

from testcarve.carve.building import short_name
from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import Scope, UnwritableError
from testcarve.languages.python.style import Style
from testcarve.model.values import Bound, Closure, Cut, Error, Foreign, Instance, Same, Value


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


def sketch(value: Value) -> str:
    return _Sketch(Scope((), Style())).write(value)
