"""Puts tests together as a module."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from testcarve.choose.naming import subject
from testcarve.languages.python.discovery import Form
from testcarve.languages.python.render.body import Body, Mode, write_body
from testcarve.languages.python.render.names import free_name
from testcarve.languages.python.render.scope import Scope
from testcarve.languages.python.render.tables import find_tables, write_table
from testcarve.languages.python.style import Style
from testcarve.model.outcomes import Chosen
from testcarve.model.scenarios import Scenario
from testcarve.model.trace import Symbol

_TRIAL_CLASS = "TestTrial"
_SEAL = "0000"


class Names(NamedTuple):
    """How a module's tests are named. `line_limit` is for the line that defines one, with its mark."""

    functions: Form
    classes: Form
    line_limit: int | None


class Module(NamedTuple):
    text: str
    names: dict[Chosen, str]
    data: dict[str, bytes]  # by path from the module's folder


def trial_module(scenario: Scenario, scope: Scope, mode: Mode) -> tuple[str, str]:
    """The source for one run in the worker, and the test's name in it."""
    is_class = scope.style.framework == "unittest"
    function = _function("test_trial", write_body(scenario, scope, mode), is_class, scope.style, "", "trial")
    tests = _in_class(_TRIAL_CLASS, [function], scope) if is_class else function
    text = "\n\n".join(["\n".join(scope.import_lines()), *scope.helpers.values(), tests])
    return text + "\n", f"{_TRIAL_CLASS}.test_trial" if is_class else "test_trial"


def final_module(
    tests: Sequence[Chosen],
    symbols: Mapping[str, Symbol],
    scope: Scope,
    title: str,
    roots: Sequence[str],
    naming: Names,
) -> Module:
    """`roots` are folders to put on the path first, from the module's own folder."""
    style = scope.style
    in_class = style.classes or style.framework == "unittest"
    tables = {rows[0].test: rows for rows in find_tables(tests)} if style.framework == "pytest" else {}
    folded = {row.test for rows in tables.values() for row in rows}
    functions: dict[str, str] = {}
    names: dict[Chosen, str] = {}
    title_words = (word.title() for word in title.replace(".", "_").split("_")[-2:] if word.isalnum())
    class_name, form = naming.classes.around("".join(title_words)), naming.functions
    for test in (test for test in tests if test in tables or test not in folded):
        symbol, decorator = symbols[test.scenario.symbol], ""
        if test in tables:
            decorator, parameters, assertion = write_table(tables[test], symbol, scope)
            wanted, body = subject(symbol), Body(parameters, [assertion])
        else:
            wanted, body = test.name, write_body(test.scenario, scope, "final")
        key, limit = test.verified.key, naming.line_limit
        name = free_name(form, wanted, subject(symbol), functions, limit and _room(limit, body, in_class, style, key))
        words = name.removeprefix(form.head).removesuffix(form.tail)
        functions[name] = f"{decorator}\n{_function(name, body, in_class, style, key, words)}".lstrip()
        members = [row.test for row in tables[test]] if test in tables else [test]
        names |= dict.fromkeys(members, f"{class_name}.{name}" if in_class else name)

    blocks = [_in_class(class_name, list(functions.values()), scope)] if in_class else list(functions.values())
    path_lines = [path_insertion(root, scope) for root in roots]
    libraries, own = scope.split_import_lines()
    imports = "\n\n".join("\n".join(group) for group in (libraries, path_lines, own) if group)
    head = f'"""Tests of {title}."""\n\n{imports}' if title.replace(".", "_").isidentifier() else imports
    return Module("\n\n\n".join([head, *scope.helpers.values(), *blocks]) + "\n", names, scope.data)


def path_insertion(root: str, scope: Scope) -> str:
    parts = [part for part in root.split("/") if part not in ("", ".")]
    folder = f"{scope.use('pathlib:Path')}(__file__).resolve().parents[{parts.count('..')}]"
    return f"{scope.use('sys:')}.path.insert(0, str({' / '.join([folder, *(repr(p) for p in parts if p != '..')])}))"


def _header(name: str, body: Body, in_class: bool, style: Style, key: str) -> str:
    parameters = ", ".join(["self", *body.fixtures] if in_class else body.fixtures)
    return f"def {name}({parameters}){' -> None' if style.annotated else ''}:{f'  # carved {key}' if key else ''}"


def _room(limit: int, body: Body, in_class: bool, style: Style, key: str) -> int:
    """For the name. A formatter can move parameters and the mark to lines of their own, but not the mark alone."""
    line = "def (" if in_class or body.fixtures else _header("", body, in_class, style, key + _SEAL)
    return limit - len(line) - 4 * in_class


def _function(name: str, body: Body, in_class: bool, style: Style, key: str, words: str) -> str:
    header = _header(name, body, in_class, style, key)
    docstring = [f'"""{words.replace("_", " ").capitalize()}."""'] if style.docstrings else []
    return "\n".join([header, *(f"    {line}" if line else "" for line in (*docstring, *body.lines))])


def _in_class(name: str, functions: list[str], scope: Scope) -> str:
    base = ""
    if scope.style.framework == "unittest":
        own = scope.style.base_class
        is_usable = own is not None and not own[0].startswith(".")
        base = f"({scope.use(':'.join(own)) if own and is_usable else scope.use('unittest:') + '.TestCase'})"
    lines = "\n\n".join(functions).split("\n")
    return "\n".join([f"class {name}{base}:", *(f"    {line}" if line else "" for line in lines)])
