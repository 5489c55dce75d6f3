"""Puts calls into words: their values for the preview, and the titles of their tests."""

import re
from pathlib import PurePosixPath

from testcarve.carve.building import short_name
from testcarve.choose.naming import subject
from testcarve.choose.wording import words
from testcarve.languages.javascript.markers import KNOWN_BUG
from testcarve.languages.javascript.render.code import Code, UnwritableError, flat
from testcarve.languages.javascript.render.expressions import CALLBACK, NULL, Expressions
from testcarve.languages.javascript.render.scope import Exports, Scope
from testcarve.model.outcomes import Chosen
from testcarve.model.scenarios import RESULT, Invoke
from testcarve.model.trace import Symbol
from testcarve.model.values import Bound, Closure, Error, Foreign, Instance, Value, Var

_VERBS = {"constructor": "new {}", "setter": "setting {}"}
_CONDITION = re.compile(r" (?:when|unless|with|without) (.+)")
_ABBREVIATION = re.compile(r"[a-z]|[b-df-hj-np-tv-xz]{2,3}")
# A title is part of a test's id, and a runner may take it for a pattern or print it as TAP.
_PLAIN_ARGUMENTS = re.compile(r'(?!.*::)[\w ".,:/^~*+<>=-]{1,40}')


class _Sketch(Expressions):
    def write(self, value: Value) -> Code:
        match value:
            case Instance():
                fields = ", ".join(f"{name}: {flat(self.write(item))}" for name, item in value.fields[:3])
                return f"{short_name(value.type)} {{{f' {fields} ' if fields else ''}}}"
            case Foreign():
                return f"[{value.function or short_name(value.type)}]"
            case Error():
                return f"{short_name(value.type)}({', '.join(flat(self.write(each)) for each in value.args)})"
        try:
            return "[function]" if isinstance(value, Closure | Bound) or value == CALLBACK else super().write(value)
        except UnwritableError:
            return "…"


def sketch(value: Value) -> str:
    return flat(_Sketch(Scope(Exports(), "./{}".format, True), {}, lambda code: code).write(value))


def title_of(test: Chosen, symbol: Symbol) -> str:
    if test.scenario.bug:
        own = symbol.id.partition("::")[2]
        return f"{KNOWN_BUG}{own.partition(' ')[2] or own} throws {test.scenario.bug.title}"
    if test.scenario.service:
        rest = test.name.removeprefix(subject(symbol)).replace("_", " ")
        return symbol.id.partition("::")[2].partition(" ")[2] + rest
    name = symbol.name.rpartition(":")[2].removesuffix(".constructor").replace("<anonymous>", "function")
    name = name.rpartition(".")[2] if symbol.role == "constructor" else name
    receiver = test.verified.call and test.verified.call.receiver
    if symbol.role == "method" and isinstance(receiver, Instance):  # its prototype may have been filled by another name
        name = f"{short_name(receiver.type)}.{symbol.member}"
    name = re.sub(r"^default\b", PurePosixPath(symbol.path).stem, name)
    rest = test.name.removeprefix(subject(symbol)).replace("_", " ")
    rest = _CONDITION.sub(lambda found: _by_arguments(found[1], test.scenario.act, symbol) or found[0], rest)
    if raises := test.scenario.act.raises:
        verb = "rejects with" if test.scenario.act.drive == "await" else "throws"
        type = short_name(raises)
        rest = rest.replace(f"raises {words(type).replace('_', ' ')}", f"{verb} {type}", 1)
    elif not rest.startswith(" returns") and any(
        c.subject == Var(RESULT) and c.expected == NULL for c in test.scenario.checks
    ):
        rest = f" returns null{rest}"
    return _VERBS.get(symbol.role, "{}").format(name) + re.sub(r"^ returns none", " returns undefined", rest)


def _by_arguments(condition: str, act: Invoke, symbol: Symbol) -> str:
    """Short arguments say more than a condition on variables such as `m` or `fpr`."""
    own = set(condition.split()) - {words(parameter.name) for parameter in symbol.parameters}
    is_cryptic = any(map(_ABBREVIATION.fullmatch, own))
    are_literals = all(isinstance(each, str | int | float) for each in act.args)
    given = ", ".join(map(sketch, act.args)) if is_cryptic and are_literals else ""
    return f" for {given}" if _PLAIN_ARGUMENTS.fullmatch(given) else ""
