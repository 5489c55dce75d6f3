"""Puts tests together as a module."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from testcarve.choose.naming import subject
from testcarve.languages.python.discovery import Form
from testcarve.languages.python.render import bugs
from testcarve.languages.python.render.body import Body, Mode, write_body
from testcarve.languages.python.render.names import free_name
from testcarve.languages.python.render.scope import Scope
from testcarve.languages.python.render.tables import find_tables, write_table
from testcarve.languages.python.services.setups import BASE_CLASS, share_setup
from testcarve.languages.python.services.writing import write_request
from testcarve.languages.python.style import Style
from testcarve.model.outcomes import Chosen
from testcarve.model.scenarios import Scenario
from testcarve.model.services import Service
from testcarve.model.trace import Symbol

_TRIAL_CLASS = "TestTrial"
_SEAL = "0000"
_CLASS_ENDINGS = {"APITestCase": "Api", "TestCase": "Requests", BASE_CLASS: "Requests"}  # by the base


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
    body = _body(scenario, scope, mode)
    function = _function("test_trial", body, is_class, scope.style, "", "trial")
    tests = _in_class(_TRIAL_CLASS, [function], scope, body.base) if is_class else function
    text = "\n\n".join([*_preamble(scope, []), tests])
    return text + "\n", f"{_TRIAL_CLASS}.test_trial" if is_class else "test_trial"


def loading_module(service: Service, scope: Scope) -> tuple[str, str]:
    """As `trial_module`, for a test that only starts the service."""
    share_setup(service, scope)
    is_class, base = scope.style.framework == "unittest", "" if service.client == "django" else BASE_CLASS
    function = _function(
        "test_trial", Body([] if is_class else ["client"], ["pass"]), is_class, scope.style, "", "trial"
    )
    tests = _in_class(_TRIAL_CLASS, [function], scope, base) if is_class else function
    return "\n\n".join(
        [*_preamble(scope, []), tests]
    ) + "\n", f"{_TRIAL_CLASS}.test_trial" if is_class else "test_trial"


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
    classes: dict[tuple[str, str], list[str]] = {}  # by name and base
    names: dict[Chosen, str] = {}
    title_words = (word.title() for word in title.replace(".", "_").split("_")[-2:] if word.isalnum())
    stem, form = "".join(title_words), naming.functions
    for test in (test for test in tests if test in tables or test not in folded):
        symbol, decorator = symbols[test.scenario.symbol], _mark(test.scenario, scope)
        if test in tables:
            decorator, parameters, assertion = write_table(tables[test], symbol, scope)
            wanted, body = subject(symbol), Body(parameters, [assertion])
        else:
            wanted, body = test.name, _body(test.scenario, scope, "final")
        key, limit = test.verified.key, naming.line_limit
        name = free_name(form, wanted, subject(symbol), functions, limit and _room(limit, body, in_class, style, key))
        words = name.removeprefix(form.head).removesuffix(form.tail)
        functions[name] = f"{decorator}\n{_function(name, body, in_class, style, key, words)}".lstrip()
        class_name = naming.classes.around(stem + _CLASS_ENDINGS.get(body.base.rpartition(".")[2], ""))
        classes.setdefault((class_name, body.base), []).append(functions[name])
        members = [row.test for row in tables[test]] if test in tables else [test]
        names |= dict.fromkeys(members, f"{class_name}.{name}" if in_class else name)

    blocks = list(functions.values())
    if in_class:
        blocks = [_in_class(name, members, scope, base) for (name, base), members in classes.items()]
    imports, *support = _preamble(scope, [path_insertion(root, scope) for root in roots])
    head = f'"""Tests of {title}."""\n\n{imports}' if title.replace(".", "_").isidentifier() else imports
    return Module("\n\n\n".join([head, *support, *blocks]) + "\n", names, scope.data)


def _body(scenario: Scenario, scope: Scope, mode: Mode) -> Body:
    body = (write_request if scenario.service else write_body)(scenario, scope, mode)
    if scenario.service and scenario.bug:
        return bugs.expecting_no_crash(body, scope) if mode == "final" else bugs.watched(body)
    return body


def _mark(scenario: Scenario, scope: Scope) -> str:
    return bugs.mark(scenario.bug, scope) if scenario.bug else ""


def _preamble(scope: Scope, path_lines: list[str]) -> list[str]:
    """The imports, then each helper."""
    libraries, own = scope.split_import_lines()
    helpers = list(scope.helpers.values())
    if scope.import_guard and own:
        note = "# Importing the service already uses these."
        helpers.append("\n    ".join([f"{note}\nwith {scope.import_guard}:", *own]))
        own = []
    return ["\n\n".join("\n".join(group) for group in (libraries, path_lines, own) if group), *helpers]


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


def _in_class(name: str, functions: list[str], scope: Scope, base: str) -> str:
    base = base and f"({base})"
    if scope.style.framework == "unittest" and not base:
        own = scope.style.base_class
        is_usable = own is not None and not own[0].startswith(".")
        base = f"({scope.use(':'.join(own)) if own and is_usable else scope.use('unittest:') + '.TestCase'})"
    lines = "\n\n".join(functions).split("\n")
    return "\n".join([f"class {name}{base}:", *(f"    {line}" if line else "" for line in lines)])
