"""Finds the tests in parsed source."""

from __future__ import annotations

from testcarve.languages.python.concrete_syntax import cst
from testcarve.languages.python.discovery import PYTEST_DEFAULTS, Discovery
from testcarve.languages.python.markers import key_of


def tests_of(statement: cst.CSTNode, discovery: Discovery = PYTEST_DEFAULTS) -> dict[str, cst.FunctionDef]:
    """The tests in a module, class or function, as `name` or `Class.name`. A marked one counts under any name."""
    if isinstance(statement, cst.FunctionDef):
        name = statement.name.value
        is_named = name.startswith("test") or discovery.collects_function(name)
        return {name: statement} if is_named or key_of(statement) else {}
    if isinstance(statement, cst.ClassDef):
        members = (item for member in statement.body.body for item in tests_of(member, discovery).items())
        return {f"{statement.name.value}.{name}": test for name, test in members}
    if isinstance(statement, cst.Module):
        return {name: test for child in statement.body for name, test in tests_of(child, discovery).items()}
    return {}
