"""Lowers stand-ins to mocks and their stubs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from testcarve.languages.jvm.classes import Found
from testcarve.languages.jvm.render import program
from testcarve.languages.jvm.render.calls import Argument, simple_name, split
from testcarve.languages.jvm.render.program import (
    Anything,
    Call,
    Declare,
    Expression,
    Mock,
    Stub,
    UnwritableError,
    Variable,
)
from testcarve.languages.jvm.render.values import Values
from testcarve.languages.jvm.types import OBJECT, VOID, Type, class_named
from testcarve.model.scenarios import Patch
from testcarve.model.values import Answer, Known, Reply, StandIn, fingerprint

T = TypeVar("T")

_PINNED = ("java.time.", "java.util.UUID.randomUUID")


class Mocks:
    def __init__(self, values: Values) -> None:
        self._values, self._calls, self._style = values, values.calls, values.calls.style

    def declare(self, name: str, stand_in: StandIn, want: Type) -> Expression:
        type = self._type(stand_in, want)
        if not self._style.mocks:
            needed = "MockK or mockito-kotlin" if self._style.is_kotlin else "Mockito"
            raise UnwritableError(f"it needs a mock of {simple_name(type.name)}, and the project's tests lack {needed}")
        values = self._values
        values.variables[name] = mock = values.declare(name, Mock(type, type.name))
        place = len(values.statements) - 1
        for reply in stand_in.replies:
            found = self.method(mock, *split(reply.signature)[1:])
            if self._is_needed(reply, found):
                self._stub(mock, found, reply.answers)
            elif found.member.erased.result != VOID and not found.member.suspends:
                values.statements[place] = Declare(mock.name, Mock(mock.type, type.name, is_lenient=True))
        return mock

    def pin(self, patch: Patch) -> Stub | None:
        """None where static methods cannot be mocked, and the result must do with a matcher."""
        if not (self._style.mocks_statics and isinstance(patch.value, StandIn) and patch.target.startswith(_PINNED)):
            return None
        owner, _, name = patch.target.rpartition(".")
        call = self._calls.library(f"{owner.replace('.', '/')}.{name}()")
        given = [answer.value for reply in patch.value.replies for answer in reply.answers]
        hint = "now" if name == "now" else "id"
        made = [self._values.declare(hint, self._values.lower(each)) for each in _without_repeats(given)]
        return Stub(call, tuple(map(program.Answer, made)))

    def method(self, mock: Expression, name: str, descriptor: str) -> Found:
        if (found := self._calls.find(mock.type, name, descriptor)) is None:
            raise UnwritableError(
                f"its mock of {simple_name(mock.type.name)} would need {name}, which a test cannot call"
            )
        return found

    def question(self, mock: Expression, found: Found, args: Sequence[Argument]) -> Call:
        """None matches any argument."""
        return self._calls.call(found, mock, [Anything if each is None else each for each in args])

    def _type(self, stand_in: StandIn, want: Type) -> Type:
        """The type that is wanted, if that has all that is asked of it."""
        calls = self._calls
        asked = [split(reply.signature) for reply in stand_in.replies]
        names = [class_named(stand_in.type or ":"), *(owner for owner, _, _ in asked)]
        options = [want] * (want.is_class and want != OBJECT) + [Type(name) for name in names if name]
        for type in options:
            fits = calls.classes.can_name(type.name, self._style.package) and calls.classes.seen_as(
                type, want.plain.name
            )
            if fits and all(calls.find(type, name, descriptor) for _, name, descriptor in asked):
                return type.erased if type.is_open else Type(type.name, tuple(each.plain for each in type.args))
        raise UnwritableError(f"it needs a mock of {simple_name(names[0])}, which its test cannot name")

    def _is_needed(self, reply: Reply, found: Found) -> bool:
        """An answer of None was null, or was dropped. Unasked, Mockito gives null for an object, and MockK fails."""
        result = self._calls.call(found, None, []).type
        gives_null = result != VOID and not result.primitive
        is_nullable = ("Nullable" in found.member.annotations or not found.owner.kotlin) and gives_null
        is_unlike_default = is_nullable if self._style.mocks == "mockk" else gives_null and bool(result.letter)
        return is_unlike_default or any(answer.value is not None for answer in reply.answers)

    def _stub(self, mock: Expression, found: Found, answers: Sequence[Answer]) -> None:
        are_keyed = all(len(answer.args) == found.member.arity for answer in answers)
        groups: dict[bytes, list[Answer]] = defaultdict(list)
        for answer in answers:
            groups[fingerprint(answer.args) if are_keyed else b""].append(answer)
        for group in groups.values():
            args = (
                [partial(self._values.lower, each) for each in group[0].args]
                if are_keyed
                else [None] * found.member.arity
            )
            call = self.question(mock, found, args)
            stub = Stub(
                call,
                tuple(
                    self._answer(each, call) for each in _without_repeats([replace(it, at=0, args=()) for it in group])
                ),
            )
            self._values.statements.append(stub)

    def _answer(self, answer: Answer, call: Call) -> program.Answer:
        values, value = self._values, answer.value
        if isinstance(value, Known) and value.kind == "argument":
            index, name = value.args
            type = self._calls.nameable(Type(class_named(str(name))))
            given = Variable(type, values.fresh_name(f"given_{simple_name(type.name)}"))
            changes = [each for field, item in value.named for each in values.maker.set(given, field.lstrip("#"), item)]
            return program.Answer(given, argument=int(str(index)), changes=tuple(changes))
        is_zero = value is None and call.type.primitive and call.type != VOID
        return program.Answer(
            values.lower((False if call.type.primitive == "Z" else 0) if is_zero else value, call.type), answer.raises
        )


def _without_repeats(answers: list[T]) -> list[T]:
    """A mock goes on giving its last answer."""
    while len(answers) > 1 and fingerprint(answers[-1]) == fingerprint(answers[-2]):
        answers = answers[:-1]
    return answers
