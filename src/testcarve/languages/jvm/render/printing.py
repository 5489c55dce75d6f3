"""What Java and Kotlin spell alike. Each has a subclass for the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from testcarve.languages.jvm.render.lines import laid_out
from testcarve.languages.jvm.render.program import (
    Act,
    Anything,
    ArrayOf,
    Assertion,
    Assign,
    Call,
    Declare,
    Do,
    Expression,
    Field,
    Folder,
    Literal,
    Resource,
    Statement,
    Stub,
    UnwritableError,
    Variable,
    Verify,
)
from testcarve.languages.jvm.render.scope import Scope
from testcarve.languages.jvm.types import Type
from testcarve.model.values import walk

JUNIT = {"junit5": "org.junit.jupiter.api.Assertions", "junit4": "org.junit.Assert"}
ASSERTJ = "org.assertj.core.api.Assertions"
TEST = {"junit5": "org.junit.jupiter.api.Test", "junit4": "org.junit.Test"}
MOCKITO = "org.mockito.Mockito"

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\b": "\\b"}


class Printer(ABC):
    END = ""  # of a statement

    def __init__(self, scope: Scope) -> None:
        self.scope, self.style = scope, scope.style

    def test(self, name: str, statements: Sequence[Statement]) -> list[str]:
        """Its lines. An empty one stands between the setup, the call and the checks."""
        indent, lines, depth = self.style.indent, list[str](), 2
        acts = [
            at
            for at, each in enumerate(statements)
            if isinstance(each, Assertion | Verify) or getattr(each, "is_last", False)
        ]
        gaps = (
            set(acts[:2] if acts and isinstance(statements[acts[0]], Act) else acts[:1]) - {0}
            if len(statements) > 2
            else set()
        )
        for at, statement in enumerate(statements):
            lines += [""] * (at in gaps)
            for text in self.statement(statement):
                depth -= text.startswith("}")
                lines += laid_out(text, indent * depth, indent * (1 if self.style.is_kotlin else 2))
                depth += text.endswith(("{", "->"))
        closing = [f"{indent * each}}}" for each in range(depth - 1, 0, -1)]
        test = self.scope.imported(
            "kotlin.test.Test" if self.style.assertions == "kotlin.test" else TEST[self.style.framework]
        )
        heads = [f"@{test}", *self.head(name, statements)]
        return [*(indent + each for each in heads), *lines, *closing]

    def statement(self, statement: Statement) -> Iterator[str]:
        """Its lines, which may open and close blocks."""
        match statement:
            case Declare(name, value):
                yield self.declaration(name, value.type, self.held(value))
            case Do(value):
                yield self.write(value) + self.END
            case Assign(field, value, by_reflection):
                yield (
                    self.injection(field, value)
                    if by_reflection
                    else f"{self.write(field)} = {self.write(value)}{self.END}"
                )
            case Stub(call) if call.target is None:
                yield from self.pin(statement)
            case Stub():
                yield from self.stub(statement)
            case Act():
                yield self.act(statement)
            case Verify():
                yield from self.verify(statement)
            case Assertion(_, how, actual, expected) if actual is not None:
                yield (self.assertj if self.style.assertions == "assertj" else self.junit)(
                    how, actual, expected
                ) + self.END
            case _:
                raise UnwritableError("one of its checks cannot be written")

    def write(self, value: Expression) -> str:
        match value:
            case Variable(name=name):
                return name
            case Literal(descriptor=letter, text=text):
                return "null" if text is None else text if letter in ("Z", "I") else self.literal(letter, text)
            case Folder():
                self.scope.helpers["folder"] = None
                return "folder" if self.style.framework == "junit5" else "folder.getRoot().toPath()"
            case Resource(name=name, text=text):
                self.scope.helpers["resource"], self.scope.resources[name] = None, text
                return f"resource({self.quoted(name)})"
            case Field(owner=owner, name=name, target=target):
                if value.is_object and self.style.is_kotlin:
                    return self.scope.of_class(owner)
                return f"{self.receiver(target) if target else self.scope.of_class(owner)}.{name}"
        return self.particular(value)

    def arguments(self, call: Call) -> list[Expression | None]:
        """With the items of a last array by themselves, where the method takes any number."""
        last = call.args[-1] if call.args else None
        is_spread = (
            call.is_varargs
            and isinstance(last, ArrayOf)
            and not (len(last.items) == 1 and last.items[0].type.name in (":null", "["))
        )
        return [*call.args[:-1], *last.items] if is_spread and isinstance(last, ArrayOf) else list(call.args)

    def quoted(self, text: str, quote: str = '"') -> str:
        """In Java, a `\\u` is read before the literal is, so a line's end must have its own escape."""
        escapes = _ESCAPES | {quote: f"\\{quote}"} | ({"$": "\\$"} if self.style.is_kotlin else {})

        def escaped(each: str) -> str:
            units = each.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
            return escapes.get(each) or (
                each if each.isascii() and each.isprintable() else "".join(f"\\u{it}" for it in units)
            )

        return quote + "".join(map(escaped, text)) + quote

    def static(self, owner: str, name: str) -> str:
        return self.scope.imported(f"{owner}.{name}", is_static=True)

    def assertion(self, name: str, *args: str) -> str:
        owner = "kotlin.test" if self.style.assertions == "kotlin.test" else JUNIT[self.style.framework]
        return f"{self.static(owner, name)}({', '.join(args)})"

    def junit(self, how: str, actual: Expression, expected: Expression | None) -> str:
        found, is_old = self.write(actual), self.style.framework == "junit4" and self.style.assertions == "junit"
        if how == "present" or expected is None:
            return self.assertion("assertNotNull", found)
        if how in ("matches", "instance"):
            return self.assertion("assertTrue", self.holds(how, actual, expected))
        if isinstance(expected, Literal) and (expected.text is None or actual.type.primitive == "Z"):
            return self.assertion(f"assert{(expected.text or 'null').title()}", found)
        is_array = expected.type.name == "["
        wanted, inner = self.write(expected), actual.type.args[0] if actual.type.name == "[" else actual.type
        delta = ["0.0" + "f" * (inner.primitive == "F")] * (is_old and inner.primitive in ("F", "D"))
        if is_old and expected.type.primitive and not actual.type.primitive and not self.style.is_kotlin:
            wanted = (
                f"{self.scope.of_class(expected.type.boxed.name)}.valueOf({wanted})"  # or the overload is ambiguous
            )
        of_arrays = "assertContentEquals" if self.style.assertions == "kotlin.test" else "assertArrayEquals"
        return self.assertion(
            "assertSame" if how == "same" else of_arrays if is_array else "assertEquals", wanted, found, *delta
        )

    def assertj(self, how: str, actual: Expression, expected: Expression | None) -> str:
        that = f"{self.static(ASSERTJ, 'assertThat')}({self.write(actual)})"
        if isinstance(expected, Literal) and (expected.text is None or actual.type.letter == "Z"):
            return f"{that}.is{(expected.text or 'null').title()}()"
        method = {"equals": "isEqualTo", "same": "isSameAs", "instance": "isInstanceOf", "present": "isNotNull"}.get(
            how, how
        )
        return f"{that}.{method}({self.write(expected) if expected else ''})"

    def injection(self, field: Field, value: Expression) -> str:
        assert field.target is not None
        own = "setField"
        if self.style.has_spring_test:
            own = f"{self.scope.imported('org.springframework.test.util.ReflectionTestUtils')}.{own}"
        else:
            self.scope.helpers[own] = None
        return f"{own}({self.write(field.target)}, {self.quoted(field.name)}, {self.write(value)}){self.END}"

    def chained_answers(self, stub: Stub) -> Iterator[tuple[str, str]]:
        """For Mockito: each as `Return`, `Throw` or `Answer`, with its argument."""
        for answer in stub.answers:
            if answer.argument is not None:
                yield "Answer", self.echo(answer.value, answer.argument, answer.changes, stub.call.type)
            else:
                yield "Throw" if answer.throws else "Return", self.write(answer.value)

    def held(self, value: Expression) -> str:
        return self.write(value)

    @abstractmethod
    def head(self, name: str, statements: Sequence[Statement]) -> list[str]: ...
    @abstractmethod
    def type(self, type: Type) -> str: ...
    @abstractmethod
    def literal(self, letter: str, text: str) -> str: ...
    @abstractmethod
    def particular(self, value: Expression) -> str: ...
    @abstractmethod
    def receiver(self, value: Expression) -> str: ...
    @abstractmethod
    def declaration(self, name: str, type: Type, value: str) -> str: ...
    @abstractmethod
    def act(self, act: Act) -> str: ...
    @abstractmethod
    def holds(self, how: str, actual: Expression, expected: Expression) -> str: ...
    @abstractmethod
    def echo(self, given: Expression, argument: int, changes: Sequence[Statement], result: Type) -> str: ...
    @abstractmethod
    def stub(self, stub: Stub) -> Iterator[str]: ...
    @abstractmethod
    def pin(self, stub: Stub) -> Iterator[str]: ...
    @abstractmethod
    def verify(self, verify: Verify) -> Iterator[str]: ...
    @abstractmethod
    def helper(self, name: str) -> str:
        """Its text, indented by four spaces a level."""


def captors(verify: Verify) -> list[Anything]:
    return [part for part in walk(verify.call) if isinstance(part, Anything) and part.captor]


def has_matchers(call: Call) -> bool:
    return any(isinstance(each, Anything) for each in call.args)
