"""Lowers the steps of a scenario, and so the whole of it."""

import posixpath
from collections import defaultdict
from functools import partial

from msgspec.structs import replace

from testcarve.languages.jvm.classes import CONSTRUCTOR, STATIC
from testcarve.languages.jvm.render.calls import Argument, Calls, simple_name, split
from testcarve.languages.jvm.render.checks import Checks
from testcarve.languages.jvm.render.mocks import Mocks
from testcarve.languages.jvm.render.program import (
    Act,
    Call,
    Declare,
    Do,
    Expression,
    Program,
    Stub,
    UnwritableError,
    Variable,
)
from testcarve.languages.jvm.render.values import PATH, ReadsBack, Values, no_more
from testcarve.languages.jvm.types import OBJECT, STRING, VOID, Type, class_named
from testcarve.model import scenarios
from testcarve.model.scenarios import ERROR, RESULT, STDOUT, Assign, Clock, File, Invoke, Let, Patch, Scenario, Step
from testcarve.model.values import Bytes, Known, Temp, Var, walk

_MOMENT = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z"
_FILES, _OPTIONS = "java/nio/file/Files", "java/nio/file/OpenOption"


def lowered(scenario: Scenario, calls: Calls, reads_back: ReadsBack) -> Program:
    return _Lowering(scenario, Values(calls, reads_back)).program()


class _Lowering:
    def __init__(self, scenario: Scenario, values: Values) -> None:
        self._scenario, self._values, self._calls, self._mocks = scenario, values, values.calls, Mocks(values)
        values.mock = self._mocks.declare
        self._pins: list[Patch] = []
        for step in scenario.steps:
            if isinstance(step, Clock) and all(isinstance(part, int) for part in step.moment.args):
                values.moment = _MOMENT.format(*step.moment.args, *[0] * 6)
            values.pending |= {step.name: step.value} if isinstance(step, Let) else {}

    def program(self) -> Program:
        scenario, values = self._scenario, self._values
        for step in scenario.steps[:-1]:
            self._step(step)
        call = self._invocation(scenario.act)
        variables = {name: own.name for name, own in values.variables.items() if isinstance(own, Variable)}
        raises = scenario.act.raises or (scenario.bug and scenario.bug.raises)
        act = Act(call, raises=self._calls.named(class_named(raises)).name if raises else "", is_last=True)
        used = {check.subject.name for check in scenario.checks}
        if used & {RESULT, ERROR}:
            type = Type(act.raises) if act.raises else self._calls.nameable(call.type)
            hint = "error" if act.raises else simple_name(call.owner) if call.name == CONSTRUCTOR else "result"
            act = replace(act, name=values.fresh_name(hint), value=call if act.raises else replace(call, type=type))
            values.variables |= dict.fromkeys((RESULT, ERROR), Variable(type, act.name))
        if STDOUT in used:
            act = replace(act, prints=values.fresh_name("printed"))
            values.variables[STDOUT] = Variable(STRING, act.prints)
        values.statements.append(act)
        Checks(values, self._mocks, scenario.checks, bool(raises)).lower()
        accessors = defaultdict(list)
        for name, method in scenario.accessors:
            accessors[name].append(method)
        tells_width = not call.awaits and bool(
            Type(call.descriptor.partition(")")[2].strip("L;")).letter or len(call.descriptor.partition(")")[2]) == 1
        )
        return Program(
            tuple(values.statements), variables, accessors, call.name == CONSTRUCTOR, call.type == VOID, tells_width
        )

    def _step(self, step: Step) -> None:
        values = self._values
        match step:
            case Invoke():
                self._earlier(step)
            case Assign(Var(name, (*path, last)), value):
                values.statements += values.maker.set(values.lower(Var(name, tuple(path))), str(last.key), value)
            case Patch():
                self._pins.append(step)
            case File(path, content):
                self._file(path, content)
            case scenarios.Variable(name, value) if value is not None:
                raise UnwritableError(f"it reads the variable {name}, which no test on the JVM can set")
            case Let() | Clock() | scenarios.Variable():
                pass
            case _:
                raise UnwritableError("it needs something that a test on the JVM cannot set up")

    def _earlier(self, step: Invoke) -> None:
        values, call = self._values, self._invocation(step)
        statements, target = values.statements, call.target
        if step.raises:
            statements.append(Act(call, raises=self._calls.named(class_named(step.raises)).name))
        elif step.bind:
            values.variables[step.bind] = values.declare(step.bind, call)
        elif (
            step.fluent
            and isinstance(target, Variable)
            and call.type == target.type
            and (making := self._unused(target))
        ):
            statements.remove(making)
            statements.append(Declare(target.name, replace(call, target=making.value)))
        else:
            statements.append(Do(call))

    def _unused(self, variable: Variable) -> Declare | None:
        """Its declaration, if nothing has used it since, so that the call can be chained to it."""
        statements = self._values.statements
        is_used = any(part == variable for part in walk(tuple(statements)))
        making = next((each for each in statements if isinstance(each, Declare) and each.name == variable.name), None)
        return making if making and not is_used and isinstance(making.value, Call) else None

    def _invocation(self, step: Invoke) -> Call:
        values, calls = self._values, self._calls
        owner, name, descriptor = split(step.signature)
        target: Expression | None = None
        if step.how == "method":
            target = values.lower(step.target)
            found = calls.find(target.type, name, descriptor)
            target = target if found else values.cast(target, owner)
            found = found or calls.find(target.type, name, descriptor)
        else:
            found = calls.find(calls.named(owner), name, descriptor)
        is_own = getattr(calls.classes.get(owner), "source", "")  # a trace cannot name a library's code to run
        if not (found and is_own) or (target is None and name != CONSTRUCTOR and not found.member.access & STATIC):
            raise UnwritableError(f"its test cannot call {simple_name(owner)}.{name} from its package")
        named = dict(step.named)
        names = [own.replace("$", "") for own in found.member.parameters[len(step.args) : found.member.arity]]
        args: list[Argument] = [partial(values.lower, each) for each in step.args]
        args += (partial(values.lower, named[own]) if own in named else None for own in names)
        if None in args and not found.owner.kotlin:
            raise UnwritableError(f"an argument of {name} was not recorded")
        call = calls.call(found, target, args)
        # Inside a mock of its class, a value such as a date could not be made while another mock is being stubbed.
        pins: list[Stub | None] = [self._mocks.pin(patch) for patch in self._pins]
        values.statements += filter(None, pins)
        self._pins = []
        return self._drained(call, step.limit) if step.drive == "iterate" else call

    def _drained(self, call: Call, limit: int | None) -> Call:
        calls, most = self._calls, partial(self._values.lower, limit)
        if calls.classes.seen_as(call.type, "kotlin/sequences/Sequence"):
            own = "kotlin/sequences/SequencesKt___SequencesKt.{}(Lkotlin/sequences/Sequence;{})"
            call = replace(calls.library(own.format("take", "I"), call, most), form="extension") if limit else call
            return replace(calls.library(own.format("toList", ""), call), form="extension")
        stream = self._values.cast(call, "java/util/stream/Stream")
        stream = calls.library("java/util/stream/Stream.limit(J)", most, on=stream) if limit else stream
        listing = calls.library("java/util/stream/Collectors.toList()")
        collected = calls.library("java/util/stream/Stream.collect(Ljava/util/stream/Collector;)", listing, on=stream)
        return replace(collected, type=Type("java/util/List", stream.type.args or (OBJECT,)))

    def _file(self, path: str, content: object) -> None:
        values, calls, is_folder = self._values, self._calls, content == Known("folder")
        if folder := path if is_folder else posixpath.dirname(path):
            making = f"{_FILES}.createDirectories(L{PATH.name};[Ljava/nio/file/attribute/FileAttribute;)"
            values.statements.append(
                Do(calls.library(making, values.lower(Temp(folder)), no_more("java/nio/file/attribute/FileAttribute")))
            )
        if isinstance(content, str) and calls.style.release >= 11:
            writing, given = f"writeString(L{PATH.name};Ljava/lang/CharSequence;", values.lower(content)
        elif isinstance(content, str | Bytes):
            writing, given = (
                f"write(L{PATH.name};[B",
                values.lower(content if isinstance(content, Bytes) else Bytes(content.encode().decode("latin-1"))),
            )
        else:
            return
        values.statements.append(
            Do(calls.library(f"{_FILES}.{writing}[L{_OPTIONS};)", values.lower(Temp(path)), given, no_more(_OPTIONS)))
        )
