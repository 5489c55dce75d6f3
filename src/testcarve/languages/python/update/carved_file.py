"""A file with generated tests, and its bytes once some of them are revised."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from testcarve.languages.python.concrete_syntax import imports_of, parse, rewrite, walk
from testcarve.languages.python.defined_tests import tests_of
from testcarve.languages.python.file_outline import outline
from testcarve.languages.python.fingerprints import fingerprint
from testcarve.languages.python.formatting import format_source
from testcarve.languages.python.markers import Carved, carved_tests, resealed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.render import bugs
from testcarve.languages.python.render.scope import import_lines
from testcarve.languages.python.source_lines import Insertion, insert
from testcarve.languages.python.style import Style, read_style
from testcarve.languages.python.update.file_scope import FileScope
from testcarve.languages.python.update.import_block import with_imports
from testcarve.languages.python.update.revising import Runs, revised
from testcarve.languages.python.update.sites import Site, asks, find_sites, one_line


@dataclass(frozen=True)
class Rewritten:
    files: dict[str, bytes]  # the test file, and its new data files
    values: dict[str, list[tuple[str, str]]]  # by test, each expectation as it was and as it is


class CarvedFile:
    """A test's id is `path::Class.name`."""

    def __init__(self, project: PythonProject, packages: set[str], path: str, source: bytes) -> None:
        self.path, self.source = path, source
        self.tests: dict[str, Carved] = {f"{path}::{test.name}": test for test in carved_tests(source, path)}
        self._project, self._packages = project, packages

    @cached_property
    def module(self) -> cst.Module:
        return parse(self.source, self.path)

    @cached_property
    def style(self) -> Style:
        return read_style(self.source, self._packages, self.path, self._project.stack.discovery)

    @cached_property
    def functions(self) -> dict[str, cst.FunctionDef]:
        return {f"{self.path}::{name}": function for name, function in tests_of(self.module).items()}

    def sites(self, test: str) -> list[Site]:
        return find_sites(self.functions[test])

    def asks(self, test: str) -> bool:
        return asks(self.functions[test])

    def is_marked(self, test: str) -> bool:
        carved = self.tests[test]
        return bugs.is_marked(b"\n".join(self.source.splitlines()[carved.first_line - 1 : carved.last_line]))

    def new_scope(self) -> FileScope:
        stem = posixpath.basename(self.path).removesuffix(".py")
        return FileScope(self.module, self._packages, self.style, f"data/{stem}")

    def revise(self, test: str, runs: Runs, scope: FileScope) -> cst.FunctionDef:
        """The very same function if nothing in it differs."""
        scope.enter(self.functions[test])
        function = revised(self.functions[test], test, self.sites(test), runs, scope)
        if not scope.local_imports:
            return function
        last = [node for node in walk(function) if isinstance(node, cst.SimpleStatementLine) and imports_of(node)][-1]
        added = [cst.parse_statement(line) for line in import_lines(scope.local_imports)]
        return rewrite(function, lambda old, new: cst.FlattenSentinel([new, *added]) if old is last else new)  # type: ignore[arg-type,return-value]

    def rewritten(self, tests: list[str], runs: Runs) -> Rewritten:
        """Only the lines of these tests change, and the imports and helpers that they need."""
        scope, source, values = self.new_scope(), self.source, {}
        functions = {test: self.revise(test, runs, scope) for test in tests}
        formatted, indent = self._formatted(functions)
        for test in sorted(tests, key=lambda test: -self.tests[test].first_line):
            carved, lines = self.tests[test], source.splitlines(keepends=True)
            margin = re.match(rb"[ \t]*", lines[carved.first_line - 1])[0].decode()  # type: ignore[index]
            del lines[carved.first_line - 1 : carved.last_line]
            insertion = Insertion(carved.first_line - 1, (formatted[test],), 0, 0, margin)
            source = insert(b"".join(lines), [insertion], self.module.default_indent, indent, self.path)
            values[test] = _changed_values(self.sites(test), find_sites(formatted[test]))
        data = {posixpath.join(posixpath.dirname(self.path), name): content for name, content in scope.data.items()}
        return Rewritten({self.path: self._with_preamble(source, scope)} | data, values)

    def _format(self, text: str) -> cst.Module:
        project = self._project
        text = format_source(text, project.root, self.path, project.stack, project.interpreter, self.style)
        return parse(text.encode(), self.path)

    def _formatted(self, functions: Mapping[str, cst.FunctionDef]) -> tuple[dict[str, cst.FunctionDef], str]:
        """Formatted apart from the file, each as deep as it stands there, and sealed. Also their indentation."""
        body: list[cst.BaseCompoundStatement] = []
        for number, (test, function) in enumerate(functions.items()):
            statement: cst.BaseCompoundStatement = _bare(function)
            for _ in range(self.tests[test].name.count(".")):
                statement = cst.ClassDef(cst.Name(f"Test{number}"), cst.IndentedBlock([statement]))
            body.append(statement)
        module = self._format(cst.Module(body, default_indent=self.module.default_indent).code)
        found = (resealed(_bare(function)) for statement in module.body for function in tests_of(statement).values())
        return dict(zip(functions, found, strict=True)), module.default_indent

    def _with_preamble(self, source: bytes, scope: FileScope) -> bytes:
        if scope.helpers:
            module = self._format("\n".join([*scope.helpers.values(), ""]))
            insertion = Insertion(outline(self.module).imports_end, tuple(module.body), 1, 1)
            source = insert(source, [insertion], self.module.default_indent, module.default_indent, self.path)
        return with_imports(source, self.module, scope.import_lines(), self._format, self.path)


def _bare(function: cst.FunctionDef) -> cst.FunctionDef:
    """Without the comments before and after it, which lie outside its lines."""

    def without_footer(block: cst.CSTNode) -> cst.CSTNode:
        if isinstance(block, cst.IndentedBlock):
            return block.with_changes(body=[*block.body[:-1], without_footer(block.body[-1])], footer=())
        return block.with_changes(body=without_footer(block.body)) if isinstance(block, cst.With) else block

    return function.with_changes(leading_lines=(), body=without_footer(function.body))


def _changed_values(before: list[Site], after: list[Site]) -> list[tuple[str, str]]:
    pairs: list[tuple[cst.CSTNode, cst.CSTNode]] = []
    for old, new in zip(before, after, strict=True):
        if old.rows:
            pairs += zip(old.rows, new.rows, strict=True)
        elif old.expected and new.expected and {old.how, new.how} <= {"==", "is", "close"}:
            pairs.append((old.expected, new.expected))
        else:
            pairs.append((old.node, new.node))
    return [(one_line(old), one_line(new)) for old, new in pairs if fingerprint(old) != fingerprint(new)]
