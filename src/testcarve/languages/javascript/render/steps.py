"""Spells the steps of a scenario."""

import posixpath
import re
from collections import Counter
from collections.abc import Generator, Iterator

from testcarve.languages.javascript.render.code import Code, UnwritableError, array, call, flat, record
from testcarve.languages.javascript.render.expressions import CALLBACK, Expressions, entry, is_primitive, member
from testcarve.languages.javascript.render.frameworks import JEST, STOP_CLOCK, Framework
from testcarve.languages.javascript.render.replies import ANSWERING, CLIENTS
from testcarve.languages.javascript.render.requests import connecting, request
from testcarve.languages.javascript.render.scope import RESERVED, Scope
from testcarve.model.scenarios import (
    Ask,
    Assign,
    Clock,
    File,
    Invoke,
    Let,
    Patch,
    Scenario,
    Step,
    Variable,
    WorkingFolder,
)
from testcarve.model.values import Answer, Build, Known, Member, Named, Reply, StandIn, Temp, Value, Var, walk

PROGRAMS = "node:child_process"
_PATCHABLE = {"fetch": ("globalThis", "fetch"), "Math.random": ("Math", "random")}


class Steps:
    def __init__(
        self, scenario: Scenario, scope: Scope, framework: Framework, *, inlines: bool, is_loose: bool
    ) -> None:
        """With `inlines`, a value that is used once gets no variable. `is_loose` casts what TypeScript may refuse."""
        self.variables: dict[str, Code] = {}
        self.declared: dict[str, str] = {}  # those that are variables of the test
        self.expressions = Expressions(scope, self.variables, lambda mock: (mock, framework.mocks.calls))
        self._scope, self._framework, self._write = scope, framework, self.expressions.write
        self._inlines, self._is_loose = inlines, is_loose
        parts = list(walk((scenario.steps, scenario.checks, scenario.service and scenario.service.app)))
        self._uses = Counter(part.name for part in parts if isinstance(part, Var))
        self._uses.update(part.name for part in parts if isinstance(part, Var) and part.path)
        self._uses.update(
            step.target.name for step in scenario.steps if isinstance(step, Invoke) and isinstance(step.target, Var)
        )
        self._callbacks: set[str] = set()
        self._stand_ins: set[str] = set()
        self._moment: Code | None = None
        self._service = scenario.service
        self._waits = (
            any(s.drive != "plain" or s.how == "request" for s in scenario.steps if isinstance(s, Invoke))
            or CALLBACK in parts
        )
        names = [
            part.name if isinstance(part, Named) else part.type
            for part in parts
            if isinstance(part, Named | Build | Member)
        ]
        self._taken = {
            *RESERVED - (set() if scenario.service else {"send"}),
            "join",
            "tmpdir",
            "item",
            "args",
            "call",
            *(scope.named(name).partition(".")[0] for name in names),
        }

    def declare(self, name: str, hint: str = "") -> str:
        own = re.sub(r"_+(.)", lambda match: match[1].upper(), re.sub(r"[^a-zA-Z0-9]+", "_", hint or name).strip("_"))
        own = own if own[:1].isalpha() else f"value{own}"
        choices = (own, f"the{own[0].upper()}{own[1:]}", *(f"{own}{number}" for number in range(2, 999)))
        self.variables[name] = self.declared[name] = chosen = next(each for each in choices if each not in self._taken)
        self._taken.add(chosen)
        return chosen

    def is_used(self, name: str) -> bool:
        return name in self._uses

    def constant(self, name: str, value: Code, hint: str = "") -> Code:
        return f"const {self.declare(name, hint)}{': any' * self._is_loose} = ", value

    def statements(self, step: Step) -> Iterator[Code]:
        scope = self._scope
        match step:
            case Let(name, StandIn() as stand_in):
                made = yield from self._stand_in(stand_in, name)
                yield self.constant(name, made)
                self._stand_ins.add(name)
            case Let(name, value) if value == CALLBACK:
                self._callbacks.add(name)
                self.variables[name] = "(...args) => resolve(args)"
            case Let(name, value) if is_primitive(value) or (self._inlines and self._uses[name] == 1):
                self.variables[name] = self._write(value)
            case Let(name, value):
                yield self.constant(name, self._write(value))
            case Assign(target, value):
                yield self._write(target), " = ", self._write(value)
            case Patch(name, target, StandIn((reply,))) if target in _PATCHABLE:
                implementation = yield from self._implementation(reply, name)
                yield self._spy(name, *_PATCHABLE[target], implementation)
            case Patch(name, "setTimeout", _):
                yield self._spy(
                    name,
                    "globalThis",
                    "setTimeout",
                    f"(wake{': any' * self._framework.is_typed}) => setImmediate(wake)",
                )
            case Patch(name, target, StandIn((reply,))) if target.startswith(PROGRAMS):
                implementation = yield from self._implementation(reply, name)
                owner = scope.imported(PROGRAMS, "default", "childProcess")
                yield self._spy(name, owner, target.rpartition(".")[2], implementation)
                if scope.is_module:
                    scope.needs.add("builtins")
                    yield call(scope.imported("node:module", "syncBuiltinESMExports"))
            case Patch(name, target, StandIn((reply,))) if target in CLIENTS:
                implementation = yield from self._implementation(reply, "server")
                scope.needs.update(("answering", "mocks"))
                yield self.constant(name, call(self._function(), implementation), "server")
                client = scope.imported(target, "*", target.removeprefix("node:"))
                yield "await ", call(ANSWERING, client, self.variables[name])
            case Clock(_, moment):
                yield from self._clock(self._write(moment))
            case Variable(name, value):
                scope.needs.add("environment")
                variable = f"process.env{member(name)}"
                yield f"delete {variable}" if value is None else (variable, " = ", self._write(value))
            case File(path, content):
                yield from self._file(path, content)
            case WorkingFolder(path):
                scope.needs.add("working folder")
                yield call("process.chdir", self._write(Temp(path)))
            case _:
                raise UnwritableError("it needs something that a JavaScript test cannot set up")

    def invocation(self, step: Invoke) -> tuple[list[Code], Code, bool]:
        """The statements that must come first, the expression, and whether that is to be awaited."""
        if isinstance(step, Ask):
            return self._request(step)
        if step.named or step.sent or step.how not in ("call", "method", "get", "set"):
            raise UnwritableError("it is called in a way that JavaScript does not have")
        target, args = self._write(step.target), [self._argument(each) for each in step.args]
        if step.how == "call":
            is_class = isinstance(step.target, Named) and step.target.name in self._scope.exports.classes
            code = call(("new " * is_class, target), *args)
        else:
            code = target, member(step.member)
            code = (
                call(code, *args)
                if step.how == "method"
                else (code, " = ", *(args or ["undefined"]))
                if step.how == "set"
                else code
            )
        if any(isinstance(each, Var) and each.name in self._callbacks for each in step.args):
            return [], call("new Promise", ("(resolve) => ", code)), True
        if step.drive == "async_iterate":
            stream = call(f"{self._scope.imported('node:stream', 'Readable')}.from", code)
            return [], (stream, f".take({step.limit})" * (step.limit is not None), ".toArray()"), True
        if step.drive == "iterate" and step.limit is not None:
            first = self.constant(name := f"@items{len(self.variables)}", code, "items")
            return (
                [first],
                f"Array.from({{ length: {step.limit} }}, () => {self.declared.pop(name)}.next().value)",
                False,
            )
        return [], array([("...", code)]) if step.drive == "iterate" else code, step.drive == "await"

    def _spy(self, name: str, owner: str, member: str, implementation: Code) -> Code:
        is_cast = self._framework.is_typed and (owner, member) not in _PATCHABLE.values()
        own = ("(", implementation, ") as never") if is_cast else implementation
        spy = self._framework.spy(self._scope, owner, member, own)
        return spy if self._inlines and not self._uses[name] else self.constant(name, spy, f"{name}_mock")

    def _request(self, ask: Ask) -> tuple[list[Code], Code, bool]:
        service, first = self._service, list[Code]()
        assert service is not None
        if "@client" not in self.variables:
            self._scope.needs.add("client")
            self.variables["@client"] = "send"
            first = connecting(self._write(service.app), service.client)
        return first, request("send", ask, self._write), True

    def _argument(self, value: Value) -> Code:
        code = self._write(value)
        if isinstance(value, Var) and value.name in self._callbacks:
            return code
        has_stand_in = any(re.search(rf"\b{self.declared[name]}\b", flat(code)) for name in self._stand_ins)
        return (code, " as never") if self._framework.is_typed and (self._is_loose or has_stand_in) else code

    def _stand_in(self, stand_in: StandIn, name: str) -> Generator[Code, None, Code]:
        if stand_in.base or stand_in.wraps:
            raise UnwritableError("it needs a subclass of the driver's")
        members: dict[str, Code] = {}
        for reply in stand_in.replies:
            if reply.access == "get":
                members[reply.member] = self._write(reply.answers[0].value)
            else:
                implementation = yield from self._implementation(reply, reply.member or name)
                members[reply.member] = call(
                    self._function(), *[implementation] * (flat(implementation) != "() => undefined")
                )
        itself = members.pop("", call(self._function()) if stand_in.function is not None else None)
        others = record(entry(*each) for each in members.items())
        return others if itself is None else call("Object.assign", itself, others) if members else itself

    def _function(self) -> str:
        return self._framework.mocking(self._scope, self._framework.mocks.function)

    def _implementation(self, reply: Reply, name: str) -> Generator[Code, None, Code]:
        arrow = "async () => " if reply.awaited else "() => "
        answers = [self._answer(each) for each in reply.answers]
        if len(set(map(flat, answers))) == 1:
            return arrow, answers[0]
        throws = any(each.raises for each in reply.answers)
        listed = (
            (("() => ", each) for each in answers) if throws else (self._write(each.value) for each in reply.answers)
        )
        yield self.constant(own := f"@answers{len(self.variables)}", array(listed), f"{name}_answers")
        return arrow, f"{self.declared.pop(own)}.shift(){'!' * self._framework.is_typed}{'()' * throws}"

    def _answer(self, answer: Answer) -> Code:
        code = self._write(answer.value)
        return ("{ throw ", code, "; }") if answer.raises else ("(", code, ")") if flat(code).startswith("{") else code

    def _clock(self, moment: Code) -> Iterator[Code]:
        scope, mocks, before = self._scope, self._framework.mocks, self._moment
        self._moment = moment
        scope.needs.add("clock")
        if before is None and mocks is JEST and self._waits:  # its option is too long to be repeated
            scope.needs.add(STOP_CLOCK)
            yield call(STOP_CLOCK, moment)
        elif before is None:
            options: list[Code] = [("now: ", moment), *[mocks.only_date] * (mocks is not JEST)]
            yield call(self._framework.mocking(scope, mocks.stop_clock), record(options))
        elif before != moment:
            yield call(self._framework.mocking(scope, mocks.move_clock), (moment, ".getTime()"))

    def _file(self, path: str, content: Value) -> Iterator[Code]:
        is_folder = isinstance(content, Known) and content.kind == "folder"
        if folder := path if is_folder else posixpath.dirname(path):
            yield call(self._scope.imported("node:fs", "mkdirSync"), self._write(Temp(folder)), "{ recursive: true }")
        if not is_folder:
            text = (
                call('"x".repeat', *map(self._write, content.args))
                if isinstance(content, Known) and content.kind == "filler"
                else self._write(content)
            )
            yield call(self._scope.imported("node:fs", "writeFileSync"), self._write(Temp(path)), text)
