"""Read the habits of a test file, so that new tests can follow them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from testcarve.languages.python.concrete_syntax import (
    Imported,
    cst,
    docstring,
    dotted,
    imports_of,
    parse,
    walk,
)
from testcarve.languages.python.defined_tests import tests_of
from testcarve.languages.python.discovery import PYTEST_DEFAULTS, Discovery


@dataclass(frozen=True)
class Style:
    """How tests are written. The defaults are how we write them with no example."""

    framework: str | None = None
    classes: bool = False
    """Tests are grouped in a class."""
    base_class: tuple[str, str] | None = None
    """The module and name of the example's own TestCase base. A relative module keeps its leading dots."""
    quote: str = '"'
    indent: str = "    "
    docstrings: bool = False
    annotated: bool = False
    """Tests are declared `-> None`."""
    module_imports: bool = False
    """The project is called as `module.f()`, not as an imported `f()`."""
    mocker: bool = False
    """Patches are made with pytest-mock's fixture."""
    discovery: Discovery = PYTEST_DEFAULTS
    """The names that the project's runner takes for tests."""


def read_style(
    source: bytes,
    project_packages: Collection[str],
    path: str = "the example test file",
    discovery: Discovery = PYTEST_DEFAULTS,
) -> Style:
    """The style of most tests in a file. `path` names it if it does not parse."""
    module = parse(source, path)
    nodes = list(walk(module))
    imports = [item for node in nodes if isinstance(node, cst.Import | cst.ImportFrom) for item in imports_of(node)]
    tests = tests_of(module, discovery)
    bases = _imported_bases(module, imports)
    own_bases = [base for base in bases if base[0].partition(".")[0] != "unittest"]
    framework = _framework(tests, nodes, imports, bases)
    return Style(
        framework=framework,
        classes=_mostly("." in name for name in tests),
        base_class=Counter(own_bases).most_common(1)[0][0] if own_bases and framework == "unittest" else None,
        quote=_quote(nodes),
        indent=module.default_indent,
        docstrings=_mostly(docstring(test.body.body[0]) is not None for test in tests.values()),
        annotated=_mostly(test.returns is not None for test in tests.values()),
        module_imports=_module_imports(nodes, imports, project_packages),
        mocker=any(each.name.value == "mocker" for test in tests.values() for each in test.params.params),
        discovery=discovery,
    )


def _mostly(votes: Iterable[bool]) -> bool:
    count = Counter(votes)
    return count[True] > count[False]


def _imported_bases(module: cst.Module, imports: list[Imported]) -> list[tuple[str, str]]:
    """The imported base of each test class, followed through the classes that the file defines."""
    classes = {node.name.value: node for node in module.body if isinstance(node, cst.ClassDef)}
    targets = {
        item.bound: item.target if item.module.strip(".") else item.module + (item.name or "") for item in imports
    }

    def ancestors(name: str, seen: frozenset[str]) -> list[tuple[str, str]]:
        if name in classes and name not in seen:
            return [found for base in classes[name].bases for found in ancestors(dotted(base.value), seen | {name})]
        first, dot, rest = name.partition(".")
        origin, _, last = (targets[first] + dot + rest).rpartition(".") if first in targets else ("", "", "")
        return [(origin or ".", last)] if last and not last.endswith("Mixin") else []

    found = [ancestors(name, frozenset()) for name, node in classes.items() if tests_of(node)]
    return [max(reversed(bases), key=lambda base: "Test" in base[1]) for bases in found if bases]


def _framework(
    tests: Collection[str], nodes: list[cst.CSTNode], imports: list[Imported], bases: list[tuple[str, str]]
) -> str | None:
    asserts_on_self = any(isinstance(node, cst.Call) and dotted(node).startswith("self.assert") for node in nodes)
    if _mostly("." in name for name in tests) and (asserts_on_self or any("TestCase" in name for _, name in bases)):
        return "unittest"
    modules = {item.module for item in imports}
    if tests or "pytest" in modules:
        return "pytest"
    return "unittest" if {"unittest", "unittest.TestCase"} & {item.target for item in imports} else None


def _quote(nodes: list[cst.CSTNode]) -> str:
    """The usual quote, among the strings whose content does not force the choice."""
    texts = [node.value[len(node.prefix) :] for node in nodes if isinstance(node, cst.SimpleString)]
    quotes = [text[0] for text in texts if text.count("'") + text.count('"') == 2]
    quotes += [node.quote for node in nodes if isinstance(node, cst.FormattedString) and len(node.quote) == 1]
    return "'" if _mostly(quote == "'" for quote in quotes) else '"'


def _module_imports(nodes: list[cst.CSTNode], imports: list[Imported], project_packages: Collection[str]) -> bool:
    """`from pkg import x` is taken for a module when x is in lower case, has attributes read and is never called."""
    called = {node.func.value for node in nodes if isinstance(node, cst.Call) and isinstance(node.func, cst.Name)}
    owners = {dotted(node.value) for node in nodes if isinstance(node, cst.Attribute)}
    return _mostly(
        item.name is None or (item.name.islower() and item.bound in owners and item.bound not in called)
        for item in imports
        if item.module.partition(".")[0] in project_packages
    )
