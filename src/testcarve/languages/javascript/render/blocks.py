"""Puts tests into a `describe` block. It holds the hooks that they need, so these touch no other test of the file."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from testcarve.languages.javascript.render.body import Body, Mode, before_importing
from testcarve.languages.javascript.render.code import INDENT, Code, flat, laid_out
from testcarve.languages.javascript.render.frameworks import STOP_CLOCK, TRIAL, Framework
from testcarve.languages.javascript.render.replies import answering_text
from testcarve.languages.javascript.render.requests import client_text
from testcarve.languages.javascript.render.scope import Exports, Scope, pattern, quoted
from testcarve.model.scenarios import Assign, Scenario
from testcarve.model.values import Named

TRIAL_FILE, TRIAL_TITLE = "carved.test.mjs", "trial"


class Test(NamedTuple):
    scenario: Scenario
    title: str
    key: str = ""
    is_loose: bool = False


def trial_file(scenario: Scenario, exports: Exports, mode: Mode) -> str:
    scope = Scope(exports, "./{}".format, is_module=True)
    TRIAL.word(scope, "expect")
    text = block("", [test_text(Test(scenario, TRIAL_TITLE), scope, TRIAL, mode)], scope, TRIAL)
    return "\n".join([*scope.import_lines(), text])


def test_text(test: Test, scope: Scope, framework: Framework, mode: Mode = "final") -> str:
    scenario, is_served = test.scenario, bool(test.scenario.service and test.scenario.service.is_fresh)
    # A worker loads the modules anew for each test anyway.
    sets = any(isinstance(step, Assign) and isinstance(step.target, Named) for step in scenario.steps)
    is_fresh = before_importing(scenario) or (mode == "final" and (scenario.fresh_modules or is_served or sets))
    scope.private = {} if is_fresh else None
    early, paragraphs = Body(scenario, scope, framework, mode, test.is_loose).paragraphs()
    if is_fresh and (first := [*early, *_fresh_imports(scope, framework, test.key, is_served)]):
        paragraphs.insert(0, first)
    if sum(map(len, paragraphs)) <= 2:
        paragraphs = [[each for paragraph in paragraphs for each in paragraph]]
    waits = any(
        re.search(r"\bawait ", re.sub(r"""(["'])(?:\\.|(?!\1).)*\1""", "", flat(tuple(each)))) for each in paragraphs
    )
    lines = ["\n".join(laid_out((each, ";"), INDENT * 2) for each in paragraph) for paragraph in paragraphs]
    mark = {"jest": ".failing", "vitest": ".fails"}.get(framework.name, "") * (mode == "final" and bool(scenario.bug))
    head = f"{INDENT}{framework.word(scope, framework.test)}{mark}({quoted(test.title)}, {'async ' * waits}() => {{"
    return f"{INDENT}// carved {test.key}\n{head}\n" + "\n\n".join(lines) + f"\n{INDENT}}});"


def block(title: str, tests: Sequence[str], scope: Scope, framework: Framework) -> str:
    """The `tests` must have been written in this scope."""
    parts = [*_hooks(scope, framework), *tests]
    scope.needs.clear()
    return f"{framework.word(scope, 'describe')}({quoted(title)}, () => {{\n" + "\n\n".join(parts) + "\n});\n"


def _fresh_imports(scope: Scope, framework: Framework, key: str, are_all: bool) -> Iterator[Code]:
    """Where it takes more than one call, those that they import in turn are loaded anew only if `are_all`."""
    if framework.has_expect and scope.private:
        yield f"{framework.mocking(scope, 'resetModules')}()"
    elif are_all and not scope.is_module:
        yield 'for (const file in require.cache) if (!file.includes("node_modules")) delete require.cache[file]'
    for source, names in scope.grouped(scope.private or ()).items():
        if scope.is_module:  # an address that is new is evaluated anew
            address = source if framework.has_expect else f"{source}?{key}"
            yield f"const {pattern(names)} = await import({quoted(address)})"
            continue
        if not (framework.has_expect or are_all):
            yield f"delete require.cache[require.resolve({quoted(source)})]"
        whole = names.pop("default", None)
        yield from (f"const {each} = require({quoted(source)})" for each in (whole, names and pattern(names)) if each)


def _hooks(scope: Scope, framework: Framework) -> Iterator[str]:
    declarations, before, after, needs = [], [], [], scope.needs
    if "working folder" in needs:
        declarations.append("const workingFolder = process.cwd();")
        after.append("process.chdir(workingFolder);")
    if "folder" in needs:
        make, remove = (scope.imported("node:fs", name) for name in ("mkdtempSync", "rmSync"))
        join, temp = scope.imported("node:path", "join"), scope.imported("node:os", "tmpdir")
        declarations.append(f"let folder{': string' * framework.is_typed};")
        before.append(f'folder = {make}({join}({temp}(), "test-"));')
        after.append(f"{remove}(folder, {{ recursive: true, force: true }});")
    if "environment" in needs:
        declarations.append("const environment = process.env;")
        before.append("process.env = { ...environment };")
        after.append("process.env = environment;")
    undoing = {"clock": framework.mocks.start_clock, "mocks": framework.mocks.restore}
    after += dict.fromkeys(
        f"{framework.mocking(scope, member)}();" for need, member in undoing.items() if need in needs
    )
    if STOP_CLOCK in needs:
        stopping = f"{framework.mocking(scope, framework.mocks.stop_clock)}({{ now, {framework.mocks.only_date} }})"
        declarations.append(f"const {STOP_CLOCK} = (now{': Date' * framework.is_typed}) =>\n{INDENT * 2}{stopping};")
    if "builtins" in needs:
        after.append(f"{scope.imported('node:module', 'syncBuiltinESMExports')}();")
    if "answering" in needs:
        yield answering_text(scope, framework)
    if "client" in needs:
        yield client_text(scope, framework.is_typed)
    if declarations:
        yield "\n".join(INDENT + line for line in declarations)
    for hook, lines in (("beforeEach", before), ("afterEach", after)):
        if lines:
            body = "".join(f"{INDENT * 2}{line}\n" for line in lines)
            yield f"{INDENT}{framework.word(scope, hook)}(() => {{\n{body}{INDENT}}});"
