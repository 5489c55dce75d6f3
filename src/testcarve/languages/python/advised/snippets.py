"""Cuts a model's code into tests that each stand alone."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping
from textwrap import dedent, indent

from testcarve.ai.replies import unfenced
from testcarve.languages.python.advised.texts import MARK, Function, first_line, is_test, segment
from testcarve.languages.python.advised.vetting import objection
from testcarve.languages.python.discovery import Discovery
from testcarve.languages.python.parsing import parsed
from testcarve.model.advice import Draft

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
_USUAL = {
    "pytest": "import pytest",
    "unittest": "import unittest",
    **{name: f"from unittest.mock import {name}" for name in ("patch", "Mock", "MagicMock")},
}


def tidied(code: str) -> str:
    return dedent(MARK.sub("", unfenced(code))).strip("\n")


def import_lines(tree: ast.Module) -> dict[str, str]:
    """One line for each name that the top of a module imports. `import a.b` and `import a.c` share theirs."""
    lines: dict[str, str] = {}
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and getattr(node, "module", "") != "__future__":
            for alias in node.names:
                one = (
                    ast.Import([alias])
                    if isinstance(node, ast.Import)
                    else ast.ImportFrom(node.module, [alias], node.level)
                )
                name = alias.asname or alias.name.partition(".")[0]
                lines[name] = "\n".join(filter(None, [lines.get(name), ast.unparse(one)]))
    return lines


def names_used(node: ast.AST) -> set[str]:
    """A parameter may name a fixture."""
    nodes = list(ast.walk(node))
    return {n.id for n in nodes if isinstance(n, ast.Name)} | {n.arg for n in nodes if isinstance(n, ast.arg)}


def names_unbound(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    bound |= {n.arg for n in nodes if isinstance(n, ast.arg)} | {getattr(n, "name", None) or "" for n in nodes}
    return {n.id for n in nodes if isinstance(n, ast.Name)} - bound - set(vars(builtins))


class Cutter:
    """It keeps the imports of every earlier piece, since a model that repairs a test often leaves them out."""

    def __init__(self, discovery: Discovery, imports: Mapping[str, str], host: tuple[str, str], needs_class: bool):
        """`host` is the name and the base of the class for a test that lacks the one it needs."""
        self._discovery, self._host, self._needs_class = discovery, host, needs_class
        self._imports = _USUAL | dict(imports)

    def drafts(self, code: str) -> list[Draft]:
        code = tidied(code)
        try:
            tree = parsed(code)
        except SyntaxError as error:
            return [Draft(_named(code), code, f"it does not parse: {error.msg} on line {error.lineno}")]
        # A model often imports the target as if the tests lay in its package.
        own = {
            n: self._imports.get(n, line) if line.startswith("from .") else line
            for n, line in import_lines(tree).items()
        }
        self._imports = own | self._imports
        tests = list(self._tests(code, tree))
        helpers: list[ast.stmt] = [
            node for node in tree.body if isinstance(node, _DEFINITIONS) and not self._holds_tests(node)
        ]
        if not tests:
            return [Draft(_named(code), code, objection(tree) or "it holds no test function")]
        return [self._alone(name, text, code, helpers, own) for name, text in tests]

    def _holds_tests(self, node: ast.stmt) -> bool:
        return any(is_test(each, self._discovery) for each in (node.body if isinstance(node, ast.ClassDef) else [node]))

    def _tests(self, code: str, tree: ast.Module) -> Iterator[tuple[str, str]]:
        for node in filter(self._holds_tests, tree.body):
            if isinstance(node, Function):
                yield node.name, self._housed(node, segment(code, node))
            elif isinstance(node, ast.ClassDef):
                head = "\n".join(code.split("\n")[first_line(node) - 1 : first_line(node.body[0]) - 1])
                shared = [segment(code, each) for each in node.body if not is_test(each, self._discovery)]
                for each in (
                    each for each in node.body if isinstance(each, Function) and is_test(each, self._discovery)
                ):
                    yield each.name, f"{head}\n" + "\n\n".join([*shared, segment(code, each)])

    def _housed(self, node: Function, text: str) -> str:
        is_method = [each.arg for each in node.args.args[:1]] == ["self"]
        if not (is_method or self._needs_class):
            return text
        text = (
            text
            if is_method
            else text.replace(f"def {node.name}(", f"def {node.name}(self, ", 1).replace(", )", ")", 1)
        )
        name, base = self._host
        base = base or "unittest.TestCase" * ("self.assert" in text)
        return f"class {name}{f'({base})' * bool(base)}:\n{indent(text, '    ')}"

    def _alone(self, name: str, test: str, code: str, helpers: list[ast.stmt], own: dict[str, str]) -> Draft:
        text, kept = test, list[ast.stmt]()
        try:
            while more := [each for each in helpers if each not in kept and _is_needed(each, names_used(parsed(text)))]:
                kept = sorted([*kept, *more], key=first_line)
                text = "\n\n\n".join([*(segment(code, each) for each in kept), test])
            wanted = names_used(tree := parsed(text)) & {*own} | names_unbound(tree) | {"*"} & {*own}
        except SyntaxError as error:
            return Draft(name, test, f"it does not parse by itself: {error.msg}")
        known = self._imports | own
        lines = [known[each] for each in sorted(wanted) if each in known]
        text = "\n".join([*lines, "", "", text]).lstrip("\n") + "\n"
        return Draft(name, text, objection(parsed(text)))


def _is_needed(helper: ast.stmt, used: set[str]) -> bool:
    if isinstance(helper, Function | ast.ClassDef):
        return helper.name in used
    return any(isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id in used for n in ast.walk(helper))


def _named(code: str) -> str:
    return match[1] if (match := re.search(r"def (\w+)", code)) else "a test"
