"""Writes checks as assertions."""

from testcarve.languages.python.render.expressions import Expressions, variable
from testcarve.languages.python.render.frameworks import Framework
from testcarve.languages.python.render.scope import UnwritableError
from testcarve.model.scenarios import ERROR, FILES, LOG, RESULT, STDERR, STDOUT, Check
from testcarve.model.values import Bytes, Items, Known, Member, Named, Number, Table, Temp, Value, Var, walk

STREAMS = {STDOUT: "out", STDERR: "err"}

_NAN = Number("nan")
_AS_PLAIN = {"array": "tolist()", "series": "tolist()", "frame": "to_dict('list')"}  # their == gives no one answer
_LONGEST_EXACT_FLOAT = 11


def regular_expression(pattern: str) -> str:
    is_simple = "\\" in pattern and pattern.isprintable() and '"' not in pattern and not pattern.endswith("\\")
    return f'r"{pattern}"' if is_simple else repr(pattern)


class Checks:
    def __init__(self, expressions: Expressions, framework: Framework, streams: dict[str, str]) -> None:
        self._expressions, self._framework, self._streams = expressions, framework, streams

    def write(self, check: Check, is_comparison: bool = False) -> str:
        subject, expected, compare = check.subject, check.expected, self._framework.compare
        last = subject.path[-1].how if subject.path else None
        if last == "calls" and isinstance(expected, Items):
            return self._calls(Var(subject.name, subject.path[:-1]), expected)
        if last == "type" and isinstance(expected, Named):
            return compare(self._actual(Var(subject.name, subject.path[:-1])), "isinstance", self._write(expected))
        if subject.name == FILES and len(subject.path) == 1 and (expected is None or isinstance(expected, Known)):
            question = "is_dir" if expected == Known("folder") else "exists"
            return compare(f"{self._file(subject)}.{question}()", "false" if expected is None else "true")
        actual = self._actual(subject, expected)
        if not actual:  # the block around the call does the asserting
            return ""
        if check.how == "matches":
            return compare(actual, "matches", regular_expression(str(expected)))
        if check.how == "unordered" and isinstance(expected, Items):
            if len(texts := sorted(item for item in expected.items if isinstance(item, str))) == len(expected.items):
                return compare(f"sorted({actual})", "==", self._write(Items("list", tuple(texts))))
            return compare(f"sorted({actual})", "==", f"sorted({self._write(expected)})")
        if check.how == "kind":
            return compare(actual, "isinstance", self._type_of(expected))
        if expected is True and is_comparison:
            return compare(actual, "true")
        if expected == _NAN:
            return compare(f"{self._expressions.name('math:.isnan')}({actual})", "true")
        if isinstance(expected, Known) and expected.kind in _AS_PLAIN:
            actual, expected = f"{self._tight(actual)}.{_AS_PLAIN[expected.kind]}", expected.args[0]
        if _is_inexact(expected):
            return compare(self._tight(actual), "close", f"{expected:.9g}")
        is_unique = expected is None or isinstance(expected, bool | Named | Var)
        is_unique |= isinstance(expected, Member) and len(expected.names) == 1
        return compare(self._tight(actual), "is" if is_unique else "==", self._write(expected))

    def _tight(self, actual: str) -> str:
        return variable(RESULT, tight=True) if actual == variable(RESULT) else actual

    def _actual(self, subject: Var, expected: Value = None) -> str:
        expressions = self._expressions
        if subject.name in (*STREAMS, LOG):
            return expressions.follow(self._streams[STREAMS.get(subject.name, LOG)], subject.path)
        if subject.name == ERROR:
            return expressions.follow(f"{variable(ERROR)}.{self._framework.error}", subject.path)
        if subject.name != FILES:
            return expressions.write(subject)
        if len(subject.path) > 1:
            where = expressions.arguments([Temp(str(subject.path[0].key)), subject.path[1].key])
            return f"{expressions.scope.helper('rows_in')}({where})"
        if isinstance(expected, Bytes):
            return f"{self._file(subject)}.read_bytes()"
        return f"{self._file(subject)}.read_text({encoding_for(expected)})"

    def _file(self, subject: Var) -> str:
        return self._expressions.atom(Temp(str(subject.path[0].key)))

    def _calls(self, mock: Var, calls: Items) -> str:
        owner = self._expressions.atom(mock)
        if not calls.items:
            return self._framework.compare(f"{owner}.mock_calls", "==", "[]")
        if len(calls.items) == 1 and isinstance(only := calls.items[0], Known):
            return f"{owner}.assert_called_once_with({self._expressions.arguments(only.args, only.named)})"
        return self._framework.compare(f"{owner}.call_args_list", "==", self._expressions.write(calls))

    def _write(self, value: Value) -> str:
        """The last digits of a computed float differ between machines, and a NaN equals nothing."""
        if not any(_is_inexact(part) or part == _NAN for part in walk(value)):
            return self._expressions.whole(value, "expected")
        if isinstance(value, Items) and value.kind in ("list", "tuple"):
            whole = self._expressions.whole(value, "expected") if len(value.items) > 20 else ""
            return (
                whole
                if ".read_text(" in whole
                else self._expressions.items(value.kind, list(map(self._write, value.items)))
            )
        if isinstance(value, Table):
            return "{" + ", ".join(f"{self._expressions.write(k)}: {self._write(v)}" for k, v in value.entries) + "}"
        if value == _NAN:
            return self._framework.close_to("float('nan')") or self._expressions.name("unittest.mock:ANY")
        return (isinstance(value, float) and self._framework.close_to(f"{value:.9g}")) or self._expressions.write(value)

    def _type_of(self, value: Value) -> str:
        if isinstance(value, Number):
            return "int" if "x" in value.text else "float"
        if isinstance(value, Items):
            return value.kind
        if isinstance(value, Known):
            return self._expressions.write(Known(value.kind)).removesuffix("()")
        if isinstance(value, int | float | str):
            return type(value).__name__
        raise UnwritableError("the type of a varying value has no name")


def encoding_for(content: Value) -> str:
    return "" if all(part.isascii() for part in walk(content) if isinstance(part, str)) else "encoding='utf-8'"


def _is_inexact(value: object) -> bool:
    return isinstance(value, float) and len(repr(value)) > _LONGEST_EXACT_FLOAT and 1e-3 < abs(value) < 1e6
