"""Puts tests into a `describe` block. It holds the hooks that they need, so these touch no other test of the file."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from testcarve.languages.javascript.render.body import Body, Mode
from testcarve.languages.javascript.render.code import INDENT, Code, flat, laid_out
from testcarve.languages.javascript.render.frameworks import TRIAL, Framework
from testcarve.languages.javascript.render.scope import Exports, Scope, pattern, quoted
from testcarve.model.scenarios import Scenario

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
    scope.private = {} if test.scenario.fresh_modules and mode == "final" else None
    paragraphs = Body(test.scenario, scope, framework, mode, test.is_loose).paragraphs()
    if scope.private:
        paragraphs.insert(0, list(_fresh_imports(scope, framework, test.key)))
    if sum(map(len, paragraphs)) <= 2:
        paragraphs = [[each for paragraph in paragraphs for each in paragraph]]
    waits = any(
        re.search(r"\bawait ", re.sub(r"""(["'])(?:\\.|(?!\1).)*\1""", "", flat(tuple(each)))) for each in paragraphs
    )
    lines = ["\n".join(laid_out((each, ";"), INDENT * 2) for each in paragraph) for paragraph in paragraphs]
    head = f"{INDENT}{framework.word(scope, 'it')}({quoted(test.title)}, {'async ' * waits}() => {{"
    return f"{INDENT}// carved {test.key}\n{head}\n" + "\n\n".join(lines) + f"\n{INDENT}}});"


def block(title: str, tests: Sequence[str], scope: Scope, framework: Framework) -> str:
    """The `tests` must have been written in this scope."""
    parts = [*_hooks(scope, framework), *tests]
    scope.needs.clear()
    return f"{framework.word(scope, 'describe')}({quoted(title)}, () => {{\n" + "\n\n".join(parts) + "\n});\n"


def _fresh_imports(scope: Scope, framework: Framework, key: str) -> Iterator[Code]:
    if framework.has_expect:
        yield f"{framework.mocking(scope, 'resetModules')}()"
    for source, names in scope.grouped(scope.private or ()).items():
        if scope.is_module:  # an address that is new is evaluated anew
            address = source if framework.has_expect else f"{source}?{key}"
            yield f"const {pattern(names)} = await import({quoted(address)})"
            continue
        if not framework.has_expect:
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
    if declarations:
        yield "\n".join(INDENT + line for line in declarations)
    for hook, lines in (("beforeEach", before), ("afterEach", after)):
        if lines:
            body = "".join(f"{INDENT * 2}{line}\n" for line in lines)
            yield f"{INDENT}{framework.word(scope, hook)}(() => {{\n{body}{INDENT}}});"
