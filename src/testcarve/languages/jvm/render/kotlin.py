"""Spells a program in Kotlin, with MockK or mockito-kotlin."""

import re
from collections.abc import Iterator, Sequence

from testcarve.languages.jvm.classes import CONSTRUCTOR
from testcarve.languages.jvm.render.calls import simple_name
from testcarve.languages.jvm.render.printing import MOCKITO, Printer, captors, has_matchers
from testcarve.languages.jvm.render.program import (
    Act,
    Anything,
    ArrayOf,
    Call,
    Captured,
    Cast,
    ClassOf,
    Expression,
    Item,
    Listed,
    Literal,
    Mock,
    Statement,
    Stub,
    UnwritableError,
    Verify,
)
from testcarve.languages.jvm.types import NULL, PRIMITIVES, VOID, Type, parsed

_MAPPED = {
    "java/lang/Object": "Any",
    **{
        f"java/lang/{name}": name
        for name in ("String", "CharSequence", "Number", "Throwable", "Comparable", "Iterable")
    },
    **{f"java/util/{name}": name for name in ("List", "Set", "Map", "Collection", "Iterator")},
}
# Methods of the JDK that Kotlin has under other names.
_RENAMED = {"size": "{}.size", "getMessage": "{}.message", "getBytes": "{}.toByteArray()", "concat": "({} + {})"}
_SPECIAL = {"NaN": "NaN", "Infinity": "POSITIVE_INFINITY", "-Infinity": "NEGATIVE_INFINITY"}
_KEYWORDS = frozenset("as class for fun in interface is object typealias val var when".split())  # noqa: SIM905
_HELPERS = {
    "folder junit5": "@{org.junit.jupiter.api.io.TempDir}\nlateinit var folder: {java.nio.file.Path}",
    "folder junit4": "@get:{org.junit.Rule}\nval folder = {org.junit.rules.TemporaryFolder}()",
    "resource": "private fun resource(name: String) = javaClass.getResource(name)!!.readText()",
    "setField": """\
private fun setField(target: Any, name: String, value: Any?) {
    val classes = generateSequence<Class<*>>(target.javaClass) { it.superclass }
    val fields = classes.flatMap { it.declaredFields.asSequence() }
    fields.first { it.name == name }.apply { isAccessible = true }.set(target, value)
}""",
    "printedBy": """\
private fun printedBy(action: () -> Unit): String {
    val console = System.out
    val printed = {java.io.ByteArrayOutputStream}()
    System.setOut({java.io.PrintStream}(printed, true, "UTF-8"))
    try {
        action()
    } finally {
        System.setOut(console)
    }
    return printed.toString("UTF-8").replace(System.lineSeparator(), "\\n")
}""",
    "assertThrows": """\
private fun <T : Throwable> assertThrows(type: Class<T>, action: () -> Unit): T =
    type.cast(runCatching(action).exceptionOrNull() ?: throw AssertionError("expected " + type.simpleName))""",
}


class KotlinPrinter(Printer):
    def head(self, name: str, statements: Sequence[Statement]) -> list[str]:
        return [f"fun {_name(name)}() {{"]

    def type(self, type: Type) -> str:
        if type.letter or type.name == "*":
            return PRIMITIVES[type.letter].title() if type.letter in PRIMITIVES else "Unit" if type.letter else "*"
        if type.name == "[":
            return f"{self.type(type.args[0])}Array" if type.args[0].primitive else f"Array<{self.type(type.args[0])}>"
        own = _MAPPED.get(type.plain.name) or self.scope.of_class(type.name)
        return own + (f"<{', '.join(map(self.type, type.args))}>" if type.args else "")

    def literal(self, letter: str, text: str) -> str:
        if letter in ("", "C"):
            return self.quoted(text, "'" if letter else '"')
        name = PRIMITIVES[letter].title()
        if text in _SPECIAL or text == str(-(2**63)):
            return f"{name}.{_SPECIAL.get(text, 'MIN_VALUE')}"
        return {"J": f"{text}L", "F": f"{text}f", "D": text}.get(
            letter
        ) or f"{f'({text})' if '-' in text else text}.to{name}()"

    def particular(self, value: Expression) -> str:
        match value:
            case Call():
                text = self._call(
                    value, [self._argument(each, value) if each else None for each in self.arguments(value)]
                )
                return self._blocking(text) if value.awaits else text
            case Cast(type, inner):
                return f"{self.write(inner)} as {self.type(type)}{'?' * (inner.type == NULL)}"
            case ClassOf(descriptor=descriptor):
                return f"{self.type(parsed(descriptor).result)}::class.java"
            case Listed():
                return self._listed(value)
            case ArrayOf(type, _, items):
                own = PRIMITIVES.get(type.args[0].primitive)
                maker = f"{own}ArrayOf" if own else "arrayOf" if items else f"arrayOf<{self.type(type.args[0])}>"
                is_narrow = own in ("byte", "short")
                texts = (str(it.text) if is_narrow and isinstance(it, Literal) else self.write(it) for it in items)
                return f"{maker}({', '.join(texts)})"
            case Item(_, target, index):
                return self.receiver(target) + (".size" if index is None else f"[{index}]")
            case Mock(type, _, is_lenient) if self._is_mockk:
                return f"{self._word('mockk')}<{self.type(type)}>({'relaxed' if is_lenient else 'relaxUnitFun'} = true)"
            case Mock(type):
                return f"{self._word('mock')}<{self.type(type)}>()"
            case Captured(name=name):
                return f"{name}.{'captured' if self._is_mockk else 'firstValue'}"
            case Anything(type, captor):
                if captor:
                    return f"capture({captor})" if self._is_mockk else f"{captor}.capture()"
                return "any" if self._is_mockk else self._word("any" if type.primitive else "anyOrNull")
        raise UnwritableError("it cannot be written in Kotlin")

    def receiver(self, value: Expression) -> str:
        text = self.held(value)
        return f"({text})" if isinstance(value, Cast) or text.startswith("-") else text

    def held(self, value: Expression) -> str:
        return self.write(value) + "!!" * _may_be_null(value)

    def declaration(self, name: str, type: Type, value: str) -> str:
        is_open = value.endswith(".empty()") or value == "null"  # nothing in it tells its type
        return f"val {name}{f': {self.type(type)}' * is_open} = {value}"

    def act(self, act: Act) -> str:
        text = self.write(act.value)
        if act.prints:
            self.scope.helpers["printedBy"] = None
            return f"val {act.prints} = printedBy {{ {text} }}"
        if act.raises:
            text = f"{self._throwing(self.type(Type(act.raises)))} {{ {text} }}"
        return f"val {act.name} = {text}" if act.name else text

    def holds(self, how: str, actual: Expression, expected: Expression) -> str:
        if how == "matches":
            is_message = isinstance(actual, Call) and actual.name == "getMessage"
            return f"Regex({self.write(expected)}).matches({self.held(actual)}{'!!' * is_message})"
        return f"{self.write(actual)} is {self.type(expected.type.args[0])}"

    def echo(self, given: Expression, argument: int, changes: Sequence[Statement], result: Type) -> str:
        taken = f"{'arg' if self._is_mockk else 'it.getArgument'}<{self.type(given.type)}>({argument})"
        if not changes:
            return f"{{ {taken} }}"
        body = [f"val {self.write(given)} = {taken}", *(line for each in changes for line in self.statement(each))]
        return "\n".join(["{", *body, *[self.write(given)] * (result != VOID), "}"])

    def stub(self, stub: Stub) -> Iterator[str]:
        call, answers = stub.call, list(self.chained_answers(stub))
        if self._is_mockk:
            words = {
                "Return": ("returns", "andThen"),
                "Throw": ("throws", "andThenThrows"),
                "Answer": ("answers", "andThenAnswer"),
            }
            text = f"{self._word('coEvery' if call.awaits else 'every')} {{ {self._question(call)} }}"
            text += "".join(
                f" {words[kind][bool(at)]} {'Unit' if (given, call.type) == ('null', VOID) else given}"
                for at, (kind, given) in enumerate(answers)
            )
        else:
            asked = self._blocking(self._question(call)) if call.awaits else self._question(call)
            is_checked = [
                kind == "Throw" for kind, _ in answers
            ]  # Mockito refuses those that the method does not declare
            chain = (
                f".thenAnswer {{ throw {given} }}"
                if throws
                else f".thenAnswer {given}"
                if kind == "Answer"
                else f".thenReturn({given})"
                for throws, (kind, given) in zip(is_checked, answers, strict=True)
            )
            text = f"{self._word('whenever')}({asked}){''.join(chain)}"
        yield from text.split("\n")

    def pin(self, stub: Stub) -> Iterator[str]:
        owner = self.scope.of_class(stub.call.owner)
        name = f"mocked{owner.rpartition('.')[2]}"
        mocking, real = self.static(MOCKITO, "mockStatic"), self.static(MOCKITO, "CALLS_REAL_METHODS")
        yield f"{mocking}({owner}::class.java, {real}).use {{ {name} ->"
        answers = ", ".join(self.write(each.value) for each in stub.answers)
        yield f"{name}.`when`<{owner}> {{ {owner}.{stub.call.name}() }}.thenReturn({answers})"

    def verify(self, verify: Verify) -> Iterator[str]:
        mock, call = self.write(verify.mock), verify.call
        for each in captors(verify):
            captor = self._word("slot" if self._is_mockk else "argumentCaptor")
            yield f"val {each.captor} = {captor}<{self.type(each.type)}>()"
        if call is None:
            yield f"{self._word('confirmVerified' if self._is_mockk else 'verifyNoInteractions')}({mock})"
        elif self._is_mockk:
            word = self._word("coVerify" if call.awaits else "verify")
            yield f"{word}(exactly = {verify.times}) {{ {self._question(call)} }}"
        else:
            times = f", {self._word('times')}({verify.times})" if verify.times != 1 else ""
            text = f"{self._word('verify')}({mock}{times}){self._question(call).removeprefix(mock)}"
            yield self._blocking(text) if call.awaits else text

    def helper(self, name: str) -> str:
        text = _HELPERS.get(f"{name} {self.style.framework}") or _HELPERS[name]
        return re.sub(r"\{([\w.]+)\}", lambda found: self.scope.imported(found[1]), text)

    @property
    def _is_mockk(self) -> bool:
        return self.style.mocks == "mockk"

    def _word(self, name: str) -> str:
        return self.scope.imported(f"{'io.mockk' if self._is_mockk else 'org.mockito.kotlin'}.{name}")

    def _blocking(self, text: str) -> str:
        return f"{self.scope.imported('kotlinx.coroutines.runBlocking')} {{ {text} }}"

    def _throwing(self, type: str) -> str:
        if self.style.assertions == "kotlin.test":
            return f"{self.scope.imported('kotlin.test.assertFailsWith')}<{type}>"
        if self.style.framework == "junit5":
            return f"{self.scope.imported('org.junit.jupiter.api.assertThrows')}<{type}>"
        if self.style.lacks_assert_throws:
            self.scope.helpers["assertThrows"] = None
            return f"assertThrows({type}::class.java)"
        return self.assertion("assertThrows", f"{type}::class.java")

    def _argument(self, value: Expression, call: Call) -> str:
        is_spread = call.is_varargs and value is call.args[-1]
        return "*" * is_spread + self.held(value)

    def _question(self, call: Call) -> str:
        def matcher(value: Expression) -> str:
            text = self.write(value)
            if isinstance(value, Anything):
                return text if value.captor else f"{text}{f'<{self.type(value.type)}>' * call.is_overloaded}()"
            return f"{self._word('eq')}({text})" if has_matchers(call) and not self._is_mockk else text

        return self._call(call, [matcher(each) if each else None for each in self.arguments(call)])

    def _call(self, call: Call, args: list[str | None]) -> str:
        labels = [*call.labels, *[""] * len(args)] if len(args) == len(call.args) else [""] * len(args)
        given = [
            f"{_name(label)} = {text}" if label else text for label, text in zip(labels, args, strict=False) if text
        ]
        name, package = call.name.partition("$")[0], call.owner.rpartition("/")[0].replace("/", ".")
        if call.form == "inner" and call.args[0] is not None:
            return f"{self.receiver(call.args[0])}.{simple_name(call.owner)}({', '.join(given[1:])})"
        if call.name == CONSTRUCTOR:
            types = f"<{', '.join(map(self.type, call.type.args))}>" if call.type.args and not given else ""
            return f"{self.scope.of_class(call.owner)}{types}({', '.join(given)})"
        is_property = call.form.endswith("property")
        own = name if name.startswith("is") or not is_property else name[3].lower() + name[4:]
        if call.form.startswith("extension") and call.args[0] is not None:
            owner, own, given = (
                f"{self.receiver(call.args[0])}.",
                self.scope.imported(f"{package}.{own}".lstrip(".")),
                given[1:],
            )
        elif call.target is not None:
            owner = f"{self.receiver(call.target)}."
            if call.owner.startswith("java/") and (name in _RENAMED or _is_lookup(call)):
                return (_RENAMED.get(name) or "{}[{}]").format(owner[:-1], *given)
        elif call.form == "method":
            owner = f"{self.scope.of_class(call.owner)}."
        else:
            owner, own = "", self.scope.imported(f"{package}.{own}".lstrip("."))
        if is_property:
            return f"{owner}{_name(own)}" + "".join(f" = {each}" for each in given)
        return f"{owner}{_name(own)}({', '.join(given)})"

    def _listed(self, listed: Listed) -> str:
        own, items = listed.kind.split()[-1], list(map(self.write, listed.items))
        items = (
            [f"{key} to {value}" for key, value in zip(items[::2], items[1::2], strict=True)] if own == "map" else items
        )
        types = f"<{', '.join(map(self.type, listed.type.args))}>"
        is_frozen, mutable = "frozen" in listed.kind, f"mutable{own.title()}Of"
        if not items:
            return f"{f'empty{own.title()}' if is_frozen else mutable}{types}()"
        is_told = is_frozen or {each.type.boxed for each in listed.items} <= {NULL, *listed.type.args}
        return f"{f'{own}Of' if is_frozen else mutable}{'' if is_told else types}({', '.join(items)})"


def _name(name: str) -> str:
    return f"`{name}`" if name in _KEYWORDS or " " in name else name


def _is_lookup(call: Call) -> bool:
    return call.name == "get" and len(call.args) == 1


def _may_be_null(value: Expression) -> bool:
    return isinstance(value, Call) and (value.is_nullable or (_is_lookup(value) and value.owner.endswith("Map")))
