"""Lowers checks to assertions and verifications."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from testcarve.languages.jvm.render.calls import simple_name
from testcarve.languages.jvm.render.mocks import Mocks
from testcarve.languages.jvm.render.program import (
    Anything,
    Assertion,
    Call,
    Captured,
    ClassOf,
    Expression,
    Statement,
    Stub,
    UnwritableError,
    Verify,
)
from testcarve.languages.jvm.render.spellings import text
from testcarve.languages.jvm.render.values import PATH, Values, no_more
from testcarve.languages.jvm.types import STRING, Type, class_named
from testcarve.model.scenarios import FILES, Check
from testcarve.model.values import (
    Access,
    Build,
    Items,
    Known,
    Named,
    Table,
    Temp,
    Value,
    Var,
    Varying,
    fingerprint,
    walk,
)

_MOST_QUESTIONS = 6  # distinct ones, for one method


class Checks:
    def __init__(self, values: Values, mocks: Mocks, checks: Sequence[Check], raises: bool) -> None:
        self._values, self._mocks, self._calls, self._checks = values, mocks, values.calls, checks
        self._has_others = raises or any(not check.optional and not _member_of(check) for check in checks)
        self._captors: dict[tuple[str, Value, Value], Captured] = {}
        self._number = 0

    def lower(self) -> None:
        """One that cannot be written fails, and so is never chosen."""
        values = self._values
        values.is_expected = True
        for number, check in enumerate(self._checks):
            self._number, before = number, len(values.statements)
            try:
                found = list(self._of(check))
            except UnwritableError:
                del values.statements[before:]
                found = [Assertion(self._number, "unwritable")]
            values.statements += found

    def _of(self, check: Check) -> Iterator[Statement]:
        name, path, expected, values = check.subject.name, check.subject.path, check.expected, self._values
        at = next((at for at, access in enumerate(path) if access.how == "calls"), None)
        if name == FILES:
            yield from self._compared(*self._file(check), check.how)
        elif at is not None and at == len(path) - 1:
            yield from self._questions(check)
        else:
            if at is None:
                subject, rest = values.lower(Var(name)), path
            else:
                yield from self._capturing(name, path[0].key, path[2].key)
                subject, rest = self._captor(name, path[0].key, path[2].key), path[at + 2 :]
            if isinstance(expected, Named) and rest and rest[-1] == Access("type"):
                type = self._calls.named(class_named(expected.name))
                actual = values.follow(subject, rest[:-1])
                if actual.type.erased == type:
                    yield Assertion(self._number, "present", actual)
                else:
                    yield Assertion(self._number, "instance", actual, _class_of(type))
            else:
                yield from self._compared(values.follow(subject, rest), expected, check.how)

    def _file(self, check: Check) -> tuple[Expression, Value]:
        file, calls = self._values.lower(Temp(str(check.subject.path[0].key))), self._calls
        if check.expected is None or isinstance(check.expected, Known):
            exists = f"java/nio/file/Files.exists(L{PATH.name};[Ljava/nio/file/LinkOption;)"
            return calls.library(exists, file, no_more("java/nio/file/LinkOption")), check.expected is not None
        if calls.style.release >= 11:
            return calls.library(f"java/nio/file/Files.readString(L{PATH.name};)", file), check.expected
        content = calls.library(f"java/nio/file/Files.readAllBytes(L{PATH.name};)", file)
        charset = self._values.lower(Known("java.nio.charset.Charset", ("UTF-8",)))
        return calls.library("java/lang/String.<init>([BLjava/nio/charset/Charset;)", content, charset), check.expected

    def _compared(self, actual: Expression, expected: Value, how: str) -> Iterator[Statement]:
        values, number = self._values, self._number
        if how == "matches" and isinstance(expected, str):
            yield Assertion(number, "matches", values.cast(actual, STRING.name), text(expected))
        elif how == "unordered" and isinstance(expected, Items):
            as_set = self._calls.library(
                "java/util/HashSet.<init>(Ljava/util/Collection;)", values.cast(actual, "java/util/Collection")
            )
            yield from self._compared(
                as_set, Items("set", tuple({fingerprint(it): it for it in expected.items}.values())), "equals"
            )
        elif how == "kind" and isinstance(expected, Items):
            yield from self._compared(values.follow(actual, [Access("length")]), len(expected.items), "equals")
        elif how == "kind" and not actual.type.primitive:
            yield Assertion(number, "present", actual)
        elif how != "equals":
            raise UnwritableError(f"a check that {how} cannot be written for the JVM")
        elif _varies(expected):
            yield from self._steady_parts(actual, expected) or [Assertion(number, "unwritable")]
        else:
            given = values.lower(expected, actual.type)
            yield Assertion(
                number, "same" if isinstance(expected, Var) and given.type.is_class else "equals", actual, given
            )

    def _steady_parts(self, actual: Expression, expected: Value) -> list[Statement]:
        """JUnit has no matchers, so each part that holds still gets a line."""
        parts: list[tuple[Sequence[Access], Value]] = []
        match expected:
            case Varying(pattern) if pattern:
                return list(self._compared(actual, pattern, "matches"))
            case Build(type, named=fields):
                parts = [([Access("type", type), Access("field", name)], it) for name, it in fields if name[0] != "#"]
            case Items("list" | "tuple", items):
                parts = [
                    ([Access("length")], len(items)),
                    *(([Access("index", at)], it) for at, it in enumerate(items)),
                ]
            case Table(entries):
                parts = [([Access("index", key)], item) for key, item in entries]
        found = ((self._values.follow(actual, path), part) for path, part in parts)
        return [
            each
            for part, value in found
            for each in (self._steady_parts(part, value) if _varies(value) else self._compared(part, value, "equals"))
        ]

    def _questions(self, check: Check) -> Iterator[Statement]:
        mock, member = self._values.lower(Var(check.subject.name)), _member_of(check)
        if member is None:
            yield Verify(self._number, mock, None, 0)
            return
        asked = [each for each in walk(check.expected) if isinstance(each, Known) and each.kind == "call"]
        if not (isinstance(check.expected, Items) and asked and len(asked) == len(check.expected.items)):
            raise UnwritableError("its calls vary")
        loose = {at for each in asked for at, arg in enumerate(each.args) if _varies(arg)}
        if len(set(map(fingerprint, asked))) > _MOST_QUESTIONS:
            loose = set(range(max(len(each.args) for each in asked)))
        asked = [
            replace(each, args=tuple(Varying() if at in loose else arg for at, arg in enumerate(each.args)))
            for each in asked
        ]
        times = Counter(map(fingerprint, asked))
        for mark, each in {fingerprint(each): each for each in asked}.items():
            found = self._mocks.method(mock, member, str(dict(each.named).get("descriptor", "()")))
            call = self._mocks.question(
                mock, found, [None if _varies(arg) else partial(self._values.lower, arg) for arg in each.args]
            )
            if not (len(asked) == 1 and self._is_implied(call)):
                yield Verify(self._number, mock, self._with_captors(check, call), times[mark])

    def _is_implied(self, call: Call) -> bool:
        """A stub that answers just this question shows in the outcome."""
        stubs = (each for each in self._values.statements if isinstance(each, Stub))
        return self._has_others and any(stub.call == call and not _has_matchers(call) for stub in stubs)

    def _with_captors(self, check: Check, call: Call) -> Call:
        """For the arguments that other checks look into."""
        name, member, args = check.subject.name, _member_of(check), list(call.args)
        for other in (
            it for it in self._checks if it.subject.name == name and _member_of(it) == member and it.subject.path[2:]
        ):
            at = other.subject.path[2].key
            if (
                isinstance(at, int)
                and isinstance(given := args[at], Anything)
                and (name, member, at) not in self._captors
            ):
                captor = self._values.fresh_name(f"{simple_name(given.type.name)}_captor")
                self._captors[name, member, at] = Captured(given.type, captor)
                args[at] = Anything(given.type, captor)
        return replace(call, args=tuple(args))

    def _capturing(self, name: str, member: Value, at: Value) -> Iterator[Statement]:
        """Its own verification has the captor, unless an earlier check's does."""
        if (name, member, at) not in self._captors:
            mock = self._values.lower(Var(name))
            stubbed = {
                each.call.descriptor
                for each in self._values.statements
                if isinstance(each, Stub) and (each.call.target, each.call.name) == (mock, member)
            }
            methods = [each for each in self._calls.usable(mock.type, str(member)) if each.member.arity > int(str(at))]
            methods = [each for each in methods if each.member.descriptor in stubbed] or methods
            if not methods:
                raise UnwritableError(f"no test can call {member}")
            call = self._mocks.question(mock, methods[0], [None] * methods[0].member.arity)
            yield Verify(
                self._number,
                mock,
                self._with_captors(Check(Var(name, (Access("field", member), Access("calls"))), None), call),
                1,
            )

    def _captor(self, name: str, member: Value, at: Value) -> Captured:
        if (name, member, at) not in self._captors:
            raise UnwritableError(f"an argument of {member} cannot be captured")
        return self._captors[name, member, at]


def _member_of(check: Check) -> str | None:
    """Of the mock whose calls it is about."""
    path = check.subject.path
    return str(path[0].key) if path[1:] and path[1].how == "calls" else None


def _varies(value: Value) -> bool:
    return any(isinstance(part, Varying) for part in walk(value))


def _has_matchers(call: Call) -> bool:
    return any(isinstance(each, Anything) for each in call.args)


def _class_of(type: Type) -> ClassOf:
    return ClassOf(Type("java/lang/Class", (type,)), type.descriptor)
