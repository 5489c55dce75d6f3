"""Writes the statements of one test: as the user will read it, or for a worker to observe or audit."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from testcarve.languages.javascript.render.checks import Checks, error_field, varies
from testcarve.languages.javascript.render.code import Code, array, call, flat, record
from testcarve.languages.javascript.render.expressions import member
from testcarve.languages.javascript.render.frameworks import Framework
from testcarve.languages.javascript.render.scope import Scope, quoted
from testcarve.languages.javascript.render.steps import Steps
from testcarve.model.scenarios import (
    ERROR,
    FILES,
    RESULT,
    STDERR,
    STDOUT,
    Check,
    Invoke,
    Patch,
    Scenario,
    Step,
    Variable,
)
from testcarve.model.values import Bytes, Known, Temp, Var

Mode = Literal["observe", "audit", "final"]


class Body:
    def __init__(self, scenario: Scenario, scope: Scope, framework: Framework, mode: Mode, is_loose: bool = False):
        self._scenario, self._scope, self._framework, self._mode = scenario, scope, framework, mode
        self._steps = Steps(scenario, scope, framework, inlines=mode == "final", is_loose=is_loose)
        self._checks = Checks(scope, framework, self._steps.expressions)
        self._is_loose = is_loose

    def paragraphs(self) -> tuple[list[Code], list[list[Code]]]:
        """What has to come before the project is imported. Then what sets it up, and the call with its checks."""
        steps, scenario = self._steps, self._scenario
        early = before_importing(scenario)
        first_of_all = [each for step in early for each in steps.statements(step)]
        setup = [
            each
            for step in scenario.steps[:-1]
            if not any(step is each for each in early)
            for each in (self._earlier(step) if isinstance(step, Invoke) else steps.statements(step))
        ]
        for method in dict.fromkeys(
            str(c.subject.path[0].key) for c in scenario.checks if c.subject.name in (STDOUT, STDERR)
        ):
            spy = self._framework.spy(self._scope, "console", method, "() => {}")
            setup.append(steps.constant(f"console.{method}", spy, f"{method}_mock"))
        first, act, is_awaited = steps.invocation(scenario.act)
        is_marked = self._mode == "final" and scenario.bug is not None
        write = self._observed if self._mode == "observe" else self._failing if is_marked else self._checked
        ending = write(act, is_awaited)
        return first_of_all, [each for each in ([*setup, *first], list(ending)) if each]

    def _earlier(self, step: Invoke) -> Iterator[Code]:
        first, code, is_awaited = self._steps.invocation(step)
        yield from first
        if step.raises:
            yield self._checks.throws(code, is_awaited, [])
        elif step.bind and (self._mode != "final" or self._steps.is_used(step.bind)):
            yield self._steps.constant(step.bind, ("await " * is_awaited, code))
        else:
            yield "await " * is_awaited, code

    def _observed(self, act: Code, is_awaited: bool) -> Iterator[Code]:
        methods: dict[str, list[str]] = {}
        for name, method in self._scenario.accessors:
            methods.setdefault(name, []).append(method)
        variables = record(f"{quoted(name)}: {own}" for name, own in self._steps.declared.items())
        listed = record((f"{quoted(name)}: ", array(map(quoted, own))) for name, own in methods.items())
        observer = self._scope.imported("testcarve", "observer", "theObserver")
        yield call(f"{observer}.before", variables, listed, *["folder"] * ("folder" in self._scope.needs))
        if self._scenario.bug and self._scenario.service:
            yield f"{observer}.watchErrors()"
        done = f"result = {'await ' * is_awaited}{flat(act)}"
        yield f"let result; try {{ {done}; }} catch (error) {{ return {observer}.threw(error); }}"
        for number, probe in enumerate(self._scenario.probes):
            if probe.name == RESULT:
                yield f"{observer}.probe({number}, () => {flat(self._steps.expressions.follow('result', probe.path))})"
        yield f"{observer}.returned({'' if self._scenario.service else 'result'})"

    def _failing(self, act: Code, is_awaited: bool) -> Iterator[Code]:
        """Where a test cannot be marked as failing, it expects the failure."""
        assert self._scenario.bug is not None
        if self._scenario.service:
            word = self._framework.word(self._scope, "expect" if self._framework.has_expect else "assert")
            yield "const response = await ", act
            is_marked = self._framework.has_expect
            yield f"{word}(response.status).toBeLessThan(500)" if is_marked else f"{word}.equal(response.status, 500)"
        elif self._framework.has_expect:
            yield "await " * is_awaited, act
        else:
            yield self._checks.throws(act, is_awaited, self._checks.error_parts(self._scenario.bug.raises, []))

    def _checked(self, act: Code, is_awaited: bool) -> Iterator[Code]:
        raises, checks, is_final = self._scenario.act.raises, self._scenario.checks, self._mode == "final"
        done = "await " * is_awaited, act
        of_result = [check for check in checks if check.subject.name == RESULT]
        if raises and is_final:
            of_error = [check for check in checks if check.subject.name == ERROR]
            yield self._checks.throws(act, is_awaited, self._checks.error_parts(raises, of_error))
        elif raises:
            yield f"let error; try {{ {flat(done)}; }} catch (caught) {{ error = caught; }}"
            yield call(f"{self._framework.word(self._scope, 'expect')}(error).toBeDefined")
            for name, part in self._checks.error_parts(raises, []):
                yield f"expect(error.{name}).toBe({flat(part)})"
        elif is_final and of_result == list(checks[:1]) and _is_whole(checks[0]):
            self._steps.variables[RESULT] = done
        elif of_result:
            self._steps.variables[RESULT] = result = "response" if self._scenario.service else "result"
            yield f"const {result}{': any' * self._is_loose} = ", done
        else:
            yield done
        for number, check in enumerate(checks):
            statements = [] if is_final and check.subject.name == ERROR else list(self._check(check))
            if is_final:
                yield from statements
            else:
                observer = self._scope.imported("testcarve", "observer", "theObserver")
                yield f"{observer}.check({number}, () => {{ {'; '.join(map(flat, statements))}; }})"

    def _check(self, check: Check) -> Iterator[Code]:
        name, path, expressions = check.subject.name, check.subject.path, self._steps.expressions
        if name == FILES:
            return self._of_file(check)
        if name == ERROR:
            subject: Code = f"error{member(error_field(check))}"
        elif name in (STDOUT, STDERR):
            subject = expressions.write(Var(f"console.{path[0].key}", path[1:]))
        else:
            subject = expressions.write(Var(name, path[:-1] if path and path[-1].how == "type" else path))
        return self._checks.statements(subject, check)

    def _of_file(self, check: Check) -> Iterator[Code]:
        file, expected = self._steps.expressions.write(Temp(str(check.subject.path[0].key))), check.expected
        if expected is None or isinstance(expected, Known):
            exists = call(self._scope.imported("node:fs", "existsSync"), file)
            return self._checks.statements(exists, Check(check.subject, expected is not None))
        encoding = [] if isinstance(expected, Bytes) else ['"utf8"']
        return self._checks.statements(call(self._scope.imported("node:fs", "readFileSync"), file, *encoding), check)


def before_importing(scenario: Scenario) -> list[Step]:
    """A module may read a variable as it loads, and keeps the functions that it takes from another."""
    is_fresh = scenario.fresh_modules or (scenario.service is not None and scenario.service.is_fresh)
    variables = takewhile(lambda step: isinstance(step, Variable), scenario.steps) if is_fresh else ()
    return [*variables, *(step for step in scenario.steps if isinstance(step, Patch) and step.kind == "process")]


def _is_whole(check: Check) -> bool:
    """Whether its subject is written once and as it is, so that the call can stand in its place."""
    return not check.subject.path and check.how in ("equals", "matches") and not varies(check.expected)
