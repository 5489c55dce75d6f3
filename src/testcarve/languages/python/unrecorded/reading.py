"""Describes the project's files and functions as a recording would, from their text alone."""

import ast
import posixpath
import re
from collections.abc import Mapping
from functools import cache
from importlib.util import decode_source
from typing import Any

from testcarve.languages.python.borrowing import Brancher, Outline
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import is_test_file
from testcarve.model.trace import Branch, Parameter, Source, Symbol
from testcarve.record.trust import Trust, digest


class _Numbering(Brancher):
    def wrap_body(self, body: list[ast.stmt], at: object) -> list[ast.stmt]:
        return body

    def wrap_lambda(self, body: ast.expr, at: object) -> ast.expr:
        return body


class SourceReader:
    """Each file is read once."""

    def __init__(self, project: PythonProject, recorded: Mapping[str, Symbol]) -> None:
        """The `recorded` functions serve for a file whose syntax is too new for this interpreter."""
        self._project, self._recorded, self._files = project, recorded, set(project.files)
        self._trust = Trust(project.root)
        self.lines, self.outline, self.functions = cache(self._lines), cache(self._outline), cache(self._functions)

    def source(self, path: str, script: bool = False) -> Source:
        root = posixpath.dirname(path)
        is_package = posixpath.join(root, "__init__.py") in self._files
        while root and posixpath.join(root, "__init__.py") in self._files:
            root = posixpath.dirname(root)
        if not (is_package or script):
            root = next((each for each in self._project.stack.source_roots if path.startswith(f"{each}/")), "")
        module = path.removeprefix(root).strip("/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if not (script or all(map(str.isidentifier, module.split(".")))):
            return self.source(path, script=True)
        return Source(path, module, digest(self._trust.lines(path) or []), root, script)

    def defining(self, name: str) -> str | None:
        """The one file that has a class of this name."""
        definition = re.compile(rf"class {re.escape(name)}\b")
        sources = (path for path in self._project.files if path.endswith(".py") and not is_test_file(path))
        found = [path for path in sources if any(map(definition.match, self.lines(path)))]
        return found[0] if len(found) == 1 else None

    def _lines(self, path: str) -> list[str]:
        try:
            return decode_source((self._project.root / path).read_bytes()).split("\n")
        except (OSError, SyntaxError, ValueError):
            return []

    def _outline(self, path: str) -> Outline | None:
        try:
            outline = Outline(parsed("\n".join(self.lines(path))))
            _Numbering(outline).module()
        except (SyntaxError, ValueError, RecursionError):
            return None
        return outline

    def _functions(self, path: str) -> list[Symbol]:
        """In the order of the outline's."""
        if (outline := self.outline(path)) is None:
            return [symbol for symbol in self._recorded.values() if symbol.path == path]
        module = self.source(path).module
        return [self._symbol(path, module, each.facts) for each in outline.functions.values()]

    def _symbol(self, path: str, module: str, facts: Mapping[str, Any]) -> Symbol:
        parameters = [Parameter(*parameter) for parameter in facts["parameters"]]
        has_receiver = facts["role"] not in ("function", "closure") and parameters and "rest" not in parameters[0].kind
        first, last = facts["first_line"], facts["last_line"]
        return Symbol(
            f"{path}::{facts['name']}{facts['suffix']}",
            f"{module}:{facts['called_as']}",
            first,
            last,
            digest((self._trust.lines(path) or [])[first - 1 : last]),
            facts["role"],
            facts["drive"],
            tuple(parameters[bool(has_receiver) :]),
            tuple(Branch(line, way, self._condition(path, span)) for line, way, span in facts.get("branches", ())),
        )

    def _condition(self, path: str, span: tuple[int, int, int, int] | None) -> str:
        """One that quotes a text is left out, as that may be a secret."""
        if span is None or span[0] != span[2]:
            return ""
        text = self.lines(path)[span[0] - 1].encode()[span[1] : span[3]].decode()
        return "" if '"' in text or "'" in text else text
