"""Spells checks, with `expect` or with Node's `assert`."""

import re
from collections.abc import Iterator, Sequence

from testcarve.languages.javascript.render.code import Code, UnwritableError, array, call, flat, record
from testcarve.languages.javascript.render.expressions import NULL, Expressions, entry, is_primitive, member, regex
from testcarve.languages.javascript.render.frameworks import NODE, Framework
from testcarve.languages.javascript.render.scope import GLOBAL, Scope, quoted
from testcarve.model.scenarios import Check
from testcarve.model.values import Items, Known, Named, Number, Table, Value, Var, Varying, walk

_EACH_CALL = NODE.calls.removeprefix(".mock.calls")
_ANY_ERROR = f"{GLOBAL}:Error"


class Checks:
    def __init__(self, scope: Scope, framework: Framework, expressions: Expressions) -> None:
        self._scope, self._framework, self._write = scope, framework, expressions.write

    def statements(self, subject: Code, check: Check) -> Iterator[Code]:
        """`subject` is what the check's path leads to, but for a last step to its type."""
        expected = check.expected
        if check.subject.path and check.subject.path[-1].how == "type":
            yield self._instance_of(subject, self._write(expected))
        elif check.how == "matches" and isinstance(expected, str):
            yield self._that(subject, "toMatch", "match", regex(f"^{expected}$"))
        elif check.how == "unordered" and isinstance(expected, Items):
            sorted_ = [(each, ".sort()") for each in (array([("...", subject)]), self._write(expected))]
            yield self._that(sorted_[0], "toEqual", "deepEqual", sorted_[1])
        elif check.how == "kind":
            yield self._kind(subject, expected)
        elif check.how == "equals":
            yield from self._equal(subject, expected)
        elif check.how == "in_order" and isinstance(expected, Items):
            first, second = (call((subject, ".indexOf"), self._write(each)) for each in expected.items)
            yield self._holds((first, " < ", second), first, "toBeLessThan", second)
        elif check.how in ("contains", "lacks"):
            part, is_lacking = self._write(expected), check.how == "lacks"
            claim = "!" * is_lacking, call((subject, ".includes"), part)
            yield self._holds(claim, subject, "not." * is_lacking + "toContain", part)
        else:
            raise UnwritableError(f"a check that {check.how} cannot be written in JavaScript")

    def error_parts(self, raises: str, checks: Sequence[Check]) -> list[tuple[str, Code]]:
        """A name tells a built-in type, since under Jest the errors of Node's modules are of another realm."""
        parts: dict[str, Code] = {}
        if not raises.startswith(f"{GLOBAL}:"):
            parts["constructor"] = self._scope.named(raises)
        elif raises != _ANY_ERROR:
            parts["name"] = quoted(raises.partition(":")[2])
        for check in checks:
            name = error_field(check)
            if check.how == "matches" and isinstance(check.expected, str):
                pattern = regex(f"^{check.expected}$")
                parts[name] = call("expect.stringMatching", pattern) if self._framework.has_expect else pattern
            elif self._framework.has_expect or not varies(check.expected):
                parts[name] = self._write(check.expected)
        return list(parts.items())

    def throws(self, act: Code, is_awaited: bool, parts: list[tuple[str, Code]]) -> Code:
        wanted = [record(entry(*part) for part in parts)] * bool(parts)
        if not self._framework.has_expect:
            check = self._word("assert")
            return (
                ("await ", call(f"{check}.rejects", ("async () => ", act), *wanted))
                if is_awaited
                else call(f"{check}.throws", ("() => ", act), *wanted)
            )
        expect = self._word("expect")
        if is_awaited:
            return "await ", call(
                (call(expect, act), ".rejects.toMatchObject" if parts else ".rejects.toBeDefined"), *wanted
            )
        return call(
            (call(expect, ("() => ", act)), ".toThrow"), *(call(f"{expect}.objectContaining", each) for each in wanted)
        )

    def _equal(self, subject: Code, expected: Value) -> Iterator[Code]:
        if self._framework.has_expect and (expected is None or expected == NULL):
            yield self._that(subject, "toBeUndefined" if expected is None else "toBeNull", "")
        elif is_primitive(expected) or isinstance(expected, Var | Named):
            yield self._that(subject, "toBe", "equal", self._write(expected))
        elif self._framework.has_expect or not varies(expected):
            yield self._that(subject, "toEqual", "deepEqual", self._write(expected))
        elif isinstance(expected, Varying) and expected.pattern:
            yield self._that(subject, "", "match", regex(f"^{expected.pattern}$"))
        elif isinstance(expected, Table):  # `assert` has no matcher, so each part that holds still gets a line
            for key, item in expected.entries:
                yield from self._equal((subject, member(key)), item)
        elif isinstance(expected, Items | Known):
            items = expected.items if isinstance(expected, Items) else expected.args
            if isinstance(expected, Items):
                yield from self._equal((subject, ".length"), len(items))
            for at, item in enumerate(items):
                yield from self._equal((subject, member(at)), item)

    def _kind(self, subject: Code, example: Value) -> Code:
        if isinstance(example, Items):
            return self._that(
                (subject, ".length" if example.kind == "list" else ".size"), "toBe", "equal", str(len(example.items))
            )
        if isinstance(example, Known) and example.kind == "date":
            return self._instance_of(subject, "Date")
        kinds = {str: "string", bool: "boolean", int: "number", float: "number", Number: "number"}
        kind = "bigint" if is_primitive(example) and isinstance(example, Known) else kinds.get(type(example), "object")
        return self._that(("typeof ", subject), "toBe", "equal", quoted(kind))

    def _instance_of(self, subject: Code, type: Code) -> Code:
        return self._holds((subject, " instanceof ", type), subject, "toBeInstanceOf", type)

    def _holds(self, claim: Code, subject: Code, matcher: str, expected: Code) -> Code:
        """`assert` has no function for it, and takes the `claim`."""
        if self._framework.has_expect:
            return self._that(subject, matcher, "", expected)
        return call(f"{self._word('assert')}.ok", claim)

    def _that(self, subject: Code, matcher: str, assertion: str, *expected: Code) -> Code:
        if _EACH_CALL in flat(subject):  # of one call, or their number
            subject = re.sub(rf"{re.escape(_EACH_CALL)}(?:(\[\d+\])|(?=\.length))", _of_one_call, flat(subject))
        if self._framework.has_expect:
            return call((call(self._word("expect"), subject), f".{matcher}"), *expected)
        return call(f"{self._word('assert')}.{assertion}", subject, *expected)

    def _word(self, name: str) -> str:
        return self._framework.word(self._scope, name)


def _of_one_call(found: re.Match[str]) -> str:
    return f"{found[1]}.arguments" if found[1] else ""


def error_field(check: Check) -> str:
    access = check.subject.path[0]
    return "message" if access.how == "text" else str(access.key)


def varies(value: Value) -> bool:
    return any(isinstance(part, Varying) for part in walk(value))
