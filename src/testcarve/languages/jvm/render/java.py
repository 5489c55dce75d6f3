"""Spells a program in Java, with Mockito."""

import re
from collections.abc import Iterator, Sequence

from testcarve.languages.jvm.classes import CONSTRUCTOR
from testcarve.languages.jvm.render.calls import simple_name
from testcarve.languages.jvm.render.printing import ASSERTJ, MOCKITO, Printer, captors, has_matchers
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
    Mock,
    Statement,
    Stub,
    UnwritableError,
    Verify,
)
from testcarve.languages.jvm.types import NULL, PRIMITIVES, VOID, WRAPPERS, Type, parsed
from testcarve.model.values import walk

_MATCHERS = "org.mockito.ArgumentMatchers"
_MUTABLE = {"list": "ArrayList", "set": "LinkedHashSet", "map": "LinkedHashMap"}
_SPECIAL = {"NaN": "NaN", "Infinity": "POSITIVE_INFINITY", "-Infinity": "NEGATIVE_INFINITY"}
# A class in braces is imported.
_HELPERS = {
    "folder junit5": "@{org.junit.jupiter.api.io.TempDir}\n{java.nio.file.Path} folder;",
    "folder junit4": "@{org.junit.Rule}\npublic {org.junit.rules.TemporaryFolder} folder = new TemporaryFolder();",
    "resource": """\
private String resource(String name) throws Exception {
    {java.nio.file.Path} file = {java.nio.file.Paths}.get(getClass().getResource(name).toURI());
    return new String({java.nio.file.Files}.readAllBytes(file), {java.nio.charset.StandardCharsets}.UTF_8);
}""",
    "setField": """\
private static void setField(Object target, String name, Object value) throws ReflectiveOperationException {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
        for ({java.lang.reflect.Field} field : type.getDeclaredFields()) {
            if (field.getName().equals(name)) {
                field.setAccessible(true);
                field.set(target, value);
                return;
            }
        }
    }
    throw new NoSuchFieldException(name);
}""",
    "Action": "private interface Action {\n    void run() throws Exception;\n}",
    "printedBy": """\
private static String printedBy(Action action) throws Exception {
    {java.io.PrintStream} console = System.out;
    {java.io.ByteArrayOutputStream} printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, "UTF-8"));
    try {
        action.run();
    } finally {
        System.setOut(console);
    }
    return printed.toString("UTF-8").replace(System.lineSeparator(), "\\n");
}""",
    "assertThrows": """\
private static <T extends Throwable> T assertThrows(Class<T> type, Action action) {
    try {
        action.run();
    } catch (Throwable thrown) {
        return type.cast(thrown);
    }
    throw new AssertionError("expected " + type.getSimpleName());
}""",
}


class JavaPrinter(Printer):
    END = ";"

    def head(self, name: str, statements: Sequence[Statement]) -> list[str]:
        parts = list(walk(tuple(statements)))
        thrown = {each for part in parts if isinstance(part, Call) for each in part.throws}
        has_helper = any(
            getattr(part, "prints", "") or (getattr(part, "by_reflection", False) and not self.style.has_spring_test)
            for part in parts
        )
        throws = (
            " throws Throwable" if "java/lang/Throwable" in thrown else " throws Exception" * bool(thrown or has_helper)
        )
        is_unchecked = any(isinstance(p, Mock | Anything) and p.type.args and getattr(p, "captor", True) for p in parts)
        return [
            *['@SuppressWarnings("unchecked")'] * is_unchecked,
            f"{'public ' * self.style.is_public}void {name}(){throws} {{",
        ]

    def type(self, type: Type) -> str:
        if type.primitive or type.name in ("[", "*"):
            return PRIMITIVES.get(type.primitive) or ("?" if type.name == "*" else f"{self.type(type.args[0])}[]")
        bound = {"+": "? extends ", "-": "? super "}.get(type.variance, "")
        return (
            bound
            + self.scope.of_class(type.plain.name)
            + (f"<{', '.join(map(self.type, type.args))}>" if type.args else "")
        )

    def literal(self, letter: str, text: str) -> str:
        if letter in ("", "C"):
            return self.quoted(text, "'" if letter else '"')
        if text in _SPECIAL:
            return f"{self.scope.of_class(WRAPPERS[letter])}.{_SPECIAL[text]}"
        return {"J": f"{text}L", "F": f"{text}f", "D": text}.get(letter) or f"({PRIMITIVES[letter]}) {text}"

    def particular(self, value: Expression) -> str:
        match value:
            case Call(form="inner", args=(Expression() as outer, *_)):
                args = ", ".join(self.write(each) for each in self.arguments(value)[1:] if each)
                return f"{self.receiver(outer)}.new {simple_name(value.owner)}({args})"
            case Call():
                return self._call(value, ", ".join(self.write(each) for each in self.arguments(value) if each))
            case Cast(type, inner):
                return f"({self.type(type)}) " + (f"({text})" if (text := self.write(inner)).startswith("-") else text)
            case ClassOf(descriptor=descriptor):
                return f"{self.type(parsed(descriptor).result)}.class"
            case Listed():
                return self._listed(value)
            case ArrayOf(type, _, items):
                cast = f"({self.type(type.args[0])}) " * bool(type.args[0].primitive)
                texts = (self.write(each).removeprefix(cast) for each in items)
                return f"new {self.type(type.erased)} {{{', '.join(texts)}}}"
            case Item(_, target, index):
                return self.receiver(target) + (".length" if index is None else f"[{index}]")
            case Mock(type):
                return f"{self.static(MOCKITO, 'mock')}({self.type(type.erased)}.class)"
            case Captured(name=name):
                return f"{name}.getValue()"
        raise UnwritableError("it cannot be written in Java")

    def receiver(self, value: Expression) -> str:
        return f"({self.write(value)})" if isinstance(value, Cast) else self.write(value)

    def declaration(self, name: str, type: Type, value: str) -> str:
        return f"{self.type(type)} {name} = {value};"

    def act(self, act: Act) -> str:
        text, type = self.write(act.value), Type(act.raises) if act.raises else act.value.type
        if act.prints:
            self.scope.helpers |= {"Action": None, "printedBy": None}
            return f"String {act.prints} = printedBy(() -> {text});"
        if act.raises and self.style.lacks_assert_throws:
            self.scope.helpers |= {"Action": None, "assertThrows": None}
            text = f"assertThrows({self.type(type)}.class, () -> {text})"
        elif act.raises and self.style.assertions == "assertj" and not act.name:
            text = f"{self.static(ASSERTJ, 'assertThatThrownBy')}(() -> {text}).isInstanceOf({self.type(type)}.class)"
        elif act.raises:
            text = self.assertion("assertThrows", f"{self.type(type)}.class", f"() -> {text}")
        return self.declaration(act.name, type, text) if act.name else f"{text};"

    def holds(self, how: str, actual: Expression, expected: Expression) -> str:
        if how == "matches":
            return f"{self.receiver(actual)}.matches({self.write(expected)})"
        return f"{self.write(actual)} instanceof {self.type(expected.type.args[0])}"

    def echo(self, given: Expression, argument: int, changes: Sequence[Statement], result: Type) -> str:
        taken, name = f"invocation.getArgument({argument})", self.write(given)
        if not changes:
            return f"invocation -> {taken}"
        body = [self.declaration(name, given.type, taken), *(line for each in changes for line in self.statement(each))]
        return "\n".join(["invocation -> {", *body, f"return {'null' if result == VOID else name};", "}"])

    def stub(self, stub: Stub) -> Iterator[str]:
        """A stub of a method with a wildcard in its result does not compile in the usual form."""
        call, answers = stub.call, list(self.chained_answers(stub))
        assert call.target is not None
        if call.type == VOID or any(
            isinstance(part, Type) and (part.variance or part.name == "*") for part in walk(call.type)
        ):
            first, *rest = (
                "doNothing()" if (kind, given, call.type) == ("Return", "null", VOID) else f"do{kind}({given})"
                for kind, given in answers
            )
            name, _, args = first.partition("(")
            text = ".".join(
                [
                    f"{self.static(MOCKITO, name)}({args}",
                    *rest,
                    f"when({self.write(call.target)})",
                    self._question(call),
                ]
            )
        else:
            text = f"{self.static(MOCKITO, 'when')}({self.write(call.target)}.{self._question(call)})"
            text += "".join(f".then{kind}({given})" for kind, given in answers)
        yield from f"{text};".split("\n")

    def pin(self, stub: Stub) -> Iterator[str]:
        owner = self.scope.of_class(stub.call.owner)
        name, making = (
            f"mocked{owner.rpartition('.')[2]}",
            f"{owner}.class, {self.static(MOCKITO, 'CALLS_REAL_METHODS')}",
        )
        type = f"{self.scope.imported('org.mockito.MockedStatic')}<{owner}>"
        yield f"try ({type} {name} = {self.static(MOCKITO, 'mockStatic')}({making})) {{"
        answers = ", ".join(self.write(each.value) for each in stub.answers)
        yield f"{name}.when({owner}::{stub.call.name}).thenReturn({answers});"

    def verify(self, verify: Verify) -> Iterator[str]:
        mock = self.write(verify.mock)
        for each in captors(verify):
            captor = self.scope.imported("org.mockito.ArgumentCaptor")
            type, erased = self.type(each.type.boxed), self.type(each.type.boxed.erased)
            yield f"{captor}<{type}> {each.captor} = {captor}.forClass({erased}.class);"
        if verify.call is None:
            yield f"{self.static(MOCKITO, 'verifyNoMoreInteractions')}({mock});"
        else:
            times = f", {self.static(MOCKITO, 'times')}({verify.times})" if verify.times != 1 else ""
            yield f"{self.static(MOCKITO, 'verify')}({mock}{times}).{self._question(verify.call)};"

    def helper(self, name: str) -> str:
        text = _HELPERS.get(f"{name} {self.style.framework}") or _HELPERS[name]
        return re.sub(r"\{([\w.]+)\}", lambda found: self.scope.imported(found[1]), text)

    def _call(self, call: Call, args: str) -> str:
        if call.name == CONSTRUCTOR:
            return f"new {self.scope.of_class(call.owner)}{'<>' * bool(call.type.args)}({args})"
        return f"{self.receiver(call.target) if call.target else self.scope.of_class(call.owner)}.{call.name}({args})"

    def _question(self, call: Call) -> str:
        """Where one argument has a matcher, all need one."""
        if not has_matchers(call):
            return f"{call.name}({', '.join(self.write(each) for each in self.arguments(call) if each)})"
        return f"{call.name}({', '.join(self._matcher(each, call) for each in call.args if each)})"

    def _matcher(self, value: Expression, call: Call) -> str:
        if not isinstance(value, Anything):
            return (
                f"{self.static(_MATCHERS, 'isNull')}()"
                if value.type == NULL
                else f"{self.static(_MATCHERS, 'eq')}({self.write(value)})"
            )
        if value.captor:
            return f"{value.captor}.capture()"
        if value.type.primitive:
            return f"{self.static(_MATCHERS, f'any{PRIMITIVES[value.type.primitive].title()}')}()"
        is_typed = call.is_overloaded or (call.is_varargs and value is call.args[-1])
        return f"{self.static(_MATCHERS, 'any')}({f'{self.type(value.type.erased)}.class' if is_typed else ''})"

    def _listed(self, listed: Listed) -> str:
        scope, items, own = self.scope, ", ".join(map(self.write, listed.items)), listed.kind.split()[-1]
        has_of = self.style.release > 8 and all(each.type != NULL for each in listed.items)
        if has_of and (listed.kind != "set" or len(listed.items) < 2) and (items or listed.kind != own):
            frozen = f"{scope.imported(f'java.util.{own.title()}')}.of({items})"
        elif not items:
            frozen = f"{scope.imported('java.util.Collections')}.empty{own.title()}()" if listed.kind != own else ""
        else:
            is_lone_null = len(listed.items) == 1 and listed.items[0].type == NULL
            maker = (
                f"{scope.imported('java.util.Collections')}.singletonList"
                if is_lone_null
                else f"{scope.imported('java.util.List')}.of"
                if has_of
                else f"{scope.imported('java.util.Arrays')}.asList"
            )
            frozen = f"{maker}({items})"
        is_done = listed.kind != own and (own != "set" or has_of or not items)
        return frozen if is_done else f"new {scope.imported(f'java.util.{_MUTABLE[own]}')}<>({frozen})"
