"""Parse and inspect Python with LibCST, which knows newer syntax than the interpreter we run on."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import decode_source
from typing import TYPE_CHECKING, Any, TypeVar, cast

from testcarve.languages.python.parsing import parsed
from testcarve.model.errors import UsageError

if TYPE_CHECKING:
    import libcst as cst
else:

    class _Deferred:
        """Stands for LibCST, which is slow to import, until something of it is used."""

        def __getattr__(self, name: str) -> Any:
            value = getattr(importlib.import_module("libcst"), name)
            setattr(self, name, value)
            return value

    cst = _Deferred()

__all__ = ["Imported", "cst", "docstring", "dotted", "imports_of", "parse", "rewrite", "walk"]

Node = TypeVar("Node", bound="cst.CSTNode")


@dataclass(frozen=True)
class Imported:
    """One name of an import: `import module as alias`, or `from module import name as alias`."""

    module: str
    name: str | None = None
    alias: str | None = None

    @property
    def bound(self) -> str:
        """The name that it binds."""
        return self.alias or self.name or self.module.partition(".")[0]

    @property
    def target(self) -> str:
        """The full name of what it binds."""
        if self.name:
            return f"{self.module}.{self.name}"
        return self.module if self.alias else self.bound


def parse(source: bytes | str, path: str) -> cst.Module:
    """Parse a file. Bytes are decoded as Python would, and every line of theirs then ends in a line feed."""
    if isinstance(source, bytes):
        try:
            text = decode_source(source)
        except (SyntaxError, UnicodeError, LookupError) as error:
            line = source.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise UsageError(f"{path}:{line}: cannot be decoded ({error}); correct it or its coding line") from None
        source = text if not text or text.endswith("\n") else f"{text}\n"
    try:
        return cst.parse_module(source)
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError) as error:
        raise UsageError(f"{path}:{_error_line(source, error)}: is not valid Python; correct it first") from None


def _error_line(source: str, error: Exception) -> int:
    """LibCST blames the token after a fault, or line 1. CPython is exact, unless newer syntax stops it sooner."""
    reported: int = getattr(error, "raw_line", 1)
    try:
        parsed(source)
    except SyntaxError as own:
        line = own.lineno or reported
        between = [text for text in source.split("\n")[line : reported - 1] if text.strip()]
        if len(between) <= 1 or re.search("never closed|unterminated", str(own)):
            return line
    return reported


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The node and all below it, in the order of the source."""
    found: list[cst.CSTNode] = []

    class Collect(cst.CSTVisitor):
        def on_visit(self, node: cst.CSTNode) -> bool:
            found.append(node)
            return True

    node.visit(Collect())
    return iter(found)


def rewrite(node: Node, change: Callable[[cst.CSTNode, cst.CSTNode], cst.CSTNode]) -> Node:
    """Rebuild a tree from the leaves up. `change` gets each original node, and its copy with rebuilt children."""

    class Rewrite(cst.CSTTransformer):
        def on_leave(self, original_node: Any, updated_node: Any) -> Any:
            return change(original_node, updated_node)

    return cast("Node", node.visit(Rewrite()))


def dotted(node: cst.CSTNode | None) -> str:
    """`a.b` for a name or attribute, or for a call or subscript of one. Empty for anything else."""
    if isinstance(node, cst.Name):
        return node.value
    if isinstance(node, cst.Attribute):
        return f"{dotted(node.value)}.{node.attr.value}"
    if isinstance(node, cst.Call):
        return dotted(node.func)
    return dotted(node.value) if isinstance(node, cst.Subscript) else ""


def docstring(statement: cst.CSTNode) -> cst.BaseString | None:
    """The string, if the statement is nothing else."""
    if isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1:
        statement = statement.body[0]
    if isinstance(statement, cst.Expr) and isinstance(statement.value, cst.SimpleString | cst.ConcatenatedString):
        return statement.value
    return None


def imports_of(statement: cst.CSTNode) -> list[Imported]:
    """What a statement imports, without looking into blocks."""
    if isinstance(statement, cst.SimpleStatementLine):
        return [imported for small in statement.body for imported in imports_of(small)]
    if isinstance(statement, cst.Import):
        return [Imported(dotted(name.name), None, name.evaluated_alias) for name in statement.names]
    if not isinstance(statement, cst.ImportFrom):
        return []
    module = "." * len(statement.relative) + dotted(statement.module)
    if isinstance(statement.names, cst.ImportStar):
        return [Imported(module, "*")]
    return [Imported(module, dotted(name.name), name.evaluated_alias) for name in statement.names]
