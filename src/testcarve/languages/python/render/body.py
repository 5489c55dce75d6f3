"""Writes one scenario as the body of a test function.

In `final` mode it is what the user gets. In `audit` mode the same assertions each tell the worker's observer when they
fail. In `observe` mode the observer takes the place of the assertions, and reports what could be asserted.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from testcarve.languages.python.render import calls, lines, stand_ins
from testcarve.languages.python.render.checks import STREAMS, Checks, encoding_for, regular_expression
from testcarve.languages.python.render.expressions import Expressions, variable
from testcarve.languages.python.render.frameworks import FRAMEWORKS, Framework
from testcarve.languages.python.render.lines import Line
from testcarve.languages.python.render.own_types import declare
from testcarve.languages.python.render.scope import Scope, import_lines
from testcarve.model.scenarios import (
    ERROR,
    LOG,
    RESULT,
    WARNING,
    Assign,
    Check,
    Clock,
    File,
    Invoke,
    Let,
    Patch,
    Scenario,
    Seed,
    Step,
    Variable,
    WorkingFolder,
)
from testcarve.model.values import Bytes, Items, Known, Named, StandIn, Temp, Value, Var, walk
from testcarve.verify.varying import escaped

Mode = Literal["final", "audit", "observe"]

_ENVIRONMENT = "os:environ"


class Body(NamedTuple):
    fixtures: list[str]
    lines: list[str]
    base: str = ""  # of its class, where that is not the module's usual one


def write_body(scenario: Scenario, scope: Scope, mode: Mode) -> Body:
    scope.used, scope.scripts = set(), {}
    scope.local_imports = None
    for declared in scenario.types:
        declare(declared, scope)
    scope.local_imports = set() if scenario.fresh_modules else None
    try:
        return Writer(scenario, scope, mode).body()
    finally:
        scope.local_imports = None


class Writer:
    def __init__(self, scenario: Scenario, scope: Scope, mode: Mode) -> None:
        self._scenario, self._scope, self._mode = scenario, scope, mode
        self._expressions = Expressions(scope)
        self._framework: Framework = FRAMEWORKS[scope.style.framework or "pytest"](scope)
        self._lines: list[Line] = []
        self._depth = 0
        self._entered: list[tuple[Value, int]] = []
        self._waiting: list[Invoke] = []  # for the next block that is opened
        self._clocks: dict[str, str] = {}
        self._folders = {""}
        self._variables: list[str] = []
        invocations = [step for step in scenario.steps if isinstance(step, Invoke)]
        waits = [step for step in invocations if step.drive == "await" or step.drive.startswith("async")]
        self._in_coroutine = len(waits) > 1 or any(s.drive == "async_with" or s.how in ("enter", "exit") for s in waits)

    def body(self) -> Body:
        scenario, framework = self._scenario, self._framework
        if any(isinstance(part, Temp) for part in walk(scenario)) or self._checks_files():
            self._expressions.uses_temp = True
            self._add_all(framework.temp())
        streams = [STREAMS[name] for name in STREAMS if any(check.subject.name == name for check in scenario.checks)]
        start, after_act, printed = framework.output(streams) if streams else ([], [], {})
        self._add_all(start)
        if any(check.subject.name == _ENVIRONMENT for check in scenario.checks):
            self._add_all(
                [f"with {self._scope.use('unittest.mock:patch')}.dict({self._expressions.name('os:.environ')}):"]
            )
        steps = arranged(scenario.steps[:-1])
        if scenario.fresh_modules:
            self._add_all(framework.fresh_modules())
            first_call = next((at for at, step in enumerate(steps) if isinstance(step, Invoke)), len(steps))
            settings = [step for step in steps[:first_call] if isinstance(step, Variable | File | WorkingFolder)]
            steps = [step for step in steps if not any(step is setting for setting in settings)]
            self._add_steps(settings)
        imports_at = len(self._lines), self._depth
        self._add_steps(steps)
        if logged := next((check for check in scenario.checks if check.subject.name == LOG), None):
            is_first = not any(isinstance(step, Invoke) for step in steps)
            before_act, printed[LOG] = framework.log(is_first, logged.expected == Items("list"))
            self._add_all(before_act)
        self._act(scenario.act, after_act, Checks(self._expressions, framework, printed))

        imports = [*import_lines(self._scope.local_imports or ()), *self._scope.scripts.values()]
        self._lines[imports_at[0] : imports_at[0]] = [Line("statement", text, imports_at[1]) for text in imports]
        if self._in_coroutine:
            self._scope.used.add("scenario")
            run = f"{self._scope.use('asyncio:')}.run(scenario())"
        written = lines.source(lines.tidy(self._lines) if self._mode == "final" else self._lines, self._scope.used)
        if self._in_coroutine:
            written = ["async def scenario():", *(f"    {line}" if line else "" for line in written), "", run]
        return Body(framework.fixtures, written)

    def _checks_files(self) -> bool:
        return any(isinstance(step, File | WorkingFolder) for step in self._scenario.steps)

    def _add(self, kind: str, text: str, bind: str | None = None, **details: object) -> Line:
        self._lines.append(line := Line(kind, text, self._depth, bind, **details))  # type: ignore[arg-type]
        self._depth += kind == "block"
        if bind and not bind.startswith("@"):
            self._variables.append(bind)
        return line

    def _add_all(self, texts: Sequence[str]) -> None:
        for text in texts:
            if text.endswith(":"):
                self._add("block", text.removeprefix("with ").removesuffix(":"), can_join=True)
            else:
                self._add("statement", text)

    # Steps.

    def _add_steps(self, steps: Sequence[Step], depth: int = 0) -> None:
        write = self._expressions.write
        for step in steps:
            match step:
                case Let(name, StandIn() as value):
                    self._stand_in(name, value)
                case Let(name, value):
                    self._add("data", self._expressions.whole(value, name), name)
                case Assign(Named(name), value):
                    self._add_all(self._framework.module_variable(name, write(value)))
                case Assign(target, value):
                    self._add("statement", f"{write(target)} = {self._expressions.whole(value)}")
                case Invoke() if step.depth > depth:
                    self._waiting.append(step)
                case Invoke():
                    if not _is_manager(step):
                        self._add_waiting()
                    self._invoke(step)
                case Patch():
                    self._patch(step)
                case Clock():
                    self._clock(step)
                case Seed():
                    self._add("statement", f"{self._expressions.name('random:.seed')}(1)")
                case Variable(name, value):
                    self._add_all(self._framework.variable(repr(name), None if value is None else write(value)))
                case File():
                    self._file(step)
                case WorkingFolder(path):
                    self._add_all(self._framework.working_folder(write(Temp(path))))

    def _stand_in(self, name: str, value: StandIn) -> None:
        expressions = self._expressions
        if value.base is not None:
            members = [f"    {stand_ins.member_of(r)} = {stand_ins.member(r, expressions)}" for r in value.replies]
            header = f"class {variable(name)}({self._scope.use(value.base)}):"
            self._add("statement", "\n".join([header, *(members or ["    pass"])]))
            return
        # A reply that is the stand-in itself can only be given once the stand-in exists.
        circular = [reply for reply in value.replies if stand_ins.refers_to(reply, name)]
        first = replace(value, replies=tuple(reply for reply in value.replies if reply not in circular))
        text = f"{self._scope.use('unittest.mock:MagicMock')}()" if circular and not first.replies else None
        if any(reply.access == "enter" for reply in circular):
            named = [r for r in first.replies if stand_ins.member_of(r)]
            listed = ", ".join(f"{stand_ins.member_of(r)}={stand_ins.member(r, expressions)}" for r in named)
            text = f"{self._scope.use('unittest.mock:MagicMock')}({listed})"
        self._add("data", text or expressions.write(first), name)
        for reply in circular:
            member = ".".join(filter(None, (variable(name, tight=True), stand_ins.member_of(reply))))
            if reply.access == "enter" or not reply.member:
                self._add("statement", f"{member}.{stand_ins.behaviour(reply, expressions).replace('=', ' = ', 1)}")
            else:
                self._add("statement", f"{member} = {stand_ins.member(reply, expressions)}")

    def _patch(self, step: Patch) -> None:
        value, expressions = step.value, self._expressions
        if isinstance(value, StandIn) and len(value.replies) == 1 and not stand_ins.member_of(value.replies[0]):
            reply = value.replies[0]
            how = stand_ins.behaviour(reply, expressions)
            if reply.awaited:
                how = f"{self._scope.use('unittest.mock:AsyncMock')}({how})"
            how = "" if how == "return_value=None" and step.kind == "sleep" else f", {how}"
        else:
            how = f", {expressions.write(value)}"
        if patcher := self._framework.patcher():
            self._add("statement", f"{patcher}({step.target!r}{how})", step.name or None)
        else:
            text = f"{self._scope.use('unittest.mock:patch')}({step.target!r}{how})"
            self._add("block", text, step.name or None, can_join=True)

    def _clock(self, step: Clock) -> None:
        moment = self._expressions.write(step.moment)
        if step.target in self._clocks:
            self._add("statement", f"{variable(self._clocks[step.target], tight=True)}.moment = {moment}")
            return
        name = self._clocks[step.target] = f"clock_{len(self._clocks) + 1000}"
        self._add("block", f"{self._scope.helper('stopped_clock')}({step.target!r}, {moment})", name, can_join=True)
        self._variables.remove(name)

    def _file(self, step: File) -> None:
        content, expressions = step.content, self._expressions
        folder = step.path if content == Known("folder") else step.path.rpartition("/")[0]
        if folder not in self._folders:
            parents = "" if folder.rpartition("/")[0] in self._folders else "parents=True"
            self._add("statement", f"{expressions.atom(Temp(folder))}.mkdir({parents})")
            parts = folder.split("/")
            self._folders.update("/".join(parts[: n + 1]) for n in range(len(parts)))
        path, hint = expressions.atom(Temp(step.path)), step.path.rpartition("/")[2].partition(".")[0]
        if isinstance(content, Known) and content.kind == "database":
            self._add("statement", f"{expressions.write(replace(content, named=(('path', Temp(step.path)),)))}.close()")
        elif isinstance(content, Known) and content.kind == "filler":
            times = "" if content.args[0] == 1 else f" * {expressions.write(content.args[0])}"
            self._add("statement", f"{path}.write_text('x'{times})")
        elif content == "":
            self._add("statement", f"{path}.touch()")
        elif isinstance(content, Bytes):
            self._add("statement", f"{path}.write_bytes({expressions.write(content)})")
        elif content != Known("folder"):
            arguments = ", ".join(filter(None, (expressions.argument(content, hint), encoding_for(content))))
            self._add("statement", f"{path}.write_text({arguments})")

    def _invoke(self, step: Invoke, guard: str | None = None, guard_name: str | None = None) -> None:
        """A `with` block that it opens stays open."""
        depth = self._depth
        if step.raises and guard is None:
            guard = f"{self._scope.use('contextlib:suppress')}({self._scope.use(step.raises)})"
        is_closing = step.how == "exit" and bool(self._entered) and self._entered[-1][0] == step.target
        if is_closing:
            self._depth = self._entered.pop()[1]
            return
        if guard is not None:
            self._add("block", guard, guard_name)
        keyword = "async with" if step.drive in ("await", "async_with") else "with"
        if step.how in ("enter", "exit"):
            self._add("block", self._expressions.write(step.target), step.bind, keyword=keyword)
            self._entered += [(step.target, depth)] if step.how == "enter" else []
        elif "with" in step.drive:
            self._add(
                "block", calls.call(step, self._expressions).text, step.bind, keyword=keyword, is_guarded=bool(guard)
            )
        elif step.sent:
            self._converse(step)
        else:
            written = calls.driven(step, self._expressions, self._in_coroutine)
            bind = None if written.is_statement else step.bind
            details = {"is_atom": written.is_atom, "is_fluent": step.fluent and not guard, "is_guarded": bool(guard)}
            self._add("call", written.text, bind, **details)
        if _is_manager(step):
            self._add_waiting()
        if step.throws is not None:
            self._add("statement", f"raise {self._expressions.write(step.throws)}")
        if guard is not None or step.how != "enter":
            self._depth = depth

    def _add_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._add_steps(waiting, min((step.depth for step in waiting), default=0))

    def _converse(self, step: Invoke) -> None:
        generator = f"generator_{len(self._lines) + 1000}"
        self._add("call", calls.call(step, self._expressions).text, generator)
        self._variables.remove(generator)
        sends = [f"{variable(generator, True)}.send({self._expressions.write(value)})" for value in step.sent]
        self._add("call", f"[{', '.join([f'next({variable(generator)})', *sends])}]", step.bind)

    # The call under test.

    def _act(self, act: Invoke, after_act: list[str], writer: Checks) -> None:
        if not _is_manager(act):
            self._add_waiting()
        has_result = (
            act.how not in ("set", "exit") and not calls.call(act, self._expressions).is_statement
            if act.how != "enter"
            else True
        )
        if self._mode == "observe":
            self._observe(act, has_result)
            return
        checks, start = list(enumerate(self._scenario.checks)), len(self._lines)
        depth = self._depth
        for number, check in [pair for pair in checks if pair[1].subject.name == WARNING]:
            checks.remove((number, check))
            if isinstance(check.expected, Items) and act.how not in ("enter", "exit"):
                category, text = check.expected.items
                warns = self._framework.warns(self._expressions.write(category), regular_expression(escaped(str(text))))
                self._add("block", warns)
        is_warning = self._depth > depth
        if act.raises:
            pattern = None
            if self._mode == "final" and checks and (pattern := _message_pattern(checks[0][1])):
                del checks[0]
            guard = self._framework.raises(self._scope.use(act.raises), pattern)
            self._invoke(act, guard, ERROR)
        else:
            self._invoke(replace(act, bind=RESULT if has_result else None, fluent=False))
        self._depth = depth if is_warning else self._depth
        if len(self._lines) > start:
            self._lines[start].starts_section = True
        is_inside = "with" in act.drive and not act.raises and act.throws is None and self._mode == "final"
        if is_inside and (inside := [pair for pair in checks if pair[1].subject == Var(RESULT) and _is_fixed(pair[1])]):
            checks.remove(inside[0])
            self._lines.append(Line("check", writer.write(inside[0][1]), self._depth + 1))
        self._add_all(after_act)
        for number, check in checks:
            text = writer.write(check, calls.is_comparison(act) and check.subject == Var(RESULT))
            if text:
                self._add("check", text if self._mode == "final" else f"with observer.check({number}):\n    {text}")

    def _observe(self, act: Invoke, has_result: bool) -> None:
        methods: dict[str, list[str]] = {}
        for name, method in self._scenario.accessors:
            methods.setdefault(name, []).append(method)
        names = [*self._variables, *self._scenario.watched]
        variables = "{" + ", ".join(f"{name!r}: {self._expressions.write(Var(name))}" for name in names) + "}"
        context = f"{variables}, {methods!r}, {'tmp_path' if self._expressions.uses_temp else None}"
        self._add("statement", "None", RESULT)
        self._add("statement", f"observer.before({context})")
        plain = replace(act, bind=RESULT if has_result else None, raises=None)
        self._invoke(plain, None if act.how == "enter" else "observer.act()")
        self._add("statement", f"observer.after({context}{f', {variable(RESULT)}' if has_result else ''})")


def arranged(steps: Sequence[Step]) -> list[Step]:
    """Pins that change nothing are left out. Patches that need no variable go before the first call, in one block."""
    pinned: dict[object, Step] = {}
    early: list[Step] = []
    rest: list[Step] = []
    for step in steps:
        if isinstance(step, Clock | Variable | Seed):
            key = type(step), getattr(step, "target", None), getattr(step, "name", None)
            before, pinned[key] = pinned.get(key), replace(step, at=0)
            if before != pinned[key]:
                (early if before is None and isinstance(step, Clock) else rest).append(step)
        elif isinstance(step, Patch) and not any(isinstance(part, Var) for part in walk(step)):
            early.append(step)
        else:
            rest.append(step)
    first = next((at for at, step in enumerate(rest) if isinstance(step, Invoke | Patch)), len(rest))
    return [*rest[:first], *early, *rest[first:]]


def _is_manager(step: Invoke) -> bool:
    return step.how == "exit" or "with" in step.drive


def _is_fixed(check: Check) -> bool:
    return check.expected is None or isinstance(check.expected, bool | int | float | str)


def _message_pattern(check: Check) -> str | None:
    """A short message goes into `raises` itself, unless it would need more backslashes than are pleasant."""
    text = check.expected
    if check.subject.name != ERROR or check.subject.path[0].how != "text" or check.how != "equals":
        return None
    is_plain = isinstance(text, str) and text.isprintable() and 0 < len(text) <= 50 and escaped(text).count("\\") < 2
    return regular_expression(f"^{escaped(str(text))}$") if is_plain and not re.search("['\"]", str(text)) else None
