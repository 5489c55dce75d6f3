"""Reads a file of tests, or a model's piece of one, as the tests that it holds."""

import ast
import re
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from testcarve.languages.python.discovery import Discovery
from testcarve.languages.python.parsing import parsed
from testcarve.model.errors import UsageError

Function = ast.FunctionDef | ast.AsyncFunctionDef

MARK = re.compile(r" *# carved [0-9a-f]{6,10}\b")


class WrittenTest(NamedTuple):
    name: str  # with its classes, joined by dots
    first: int
    last: int
    text: str  # with its decorators and its margin
    node: Function

    @property
    def is_carved(self) -> bool:
        return bool(MARK.search(self.text))


def read_source(root: Path, path: str, content: bytes | None = None) -> str:
    try:
        parsed(text := decode_source((root / path).read_bytes() if content is None else content))
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"cannot read {path} as Python: {error}; correct that first") from error
    return text


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def segment(text: str, node: ast.stmt) -> str:
    """Its whole lines."""
    return "\n".join(text.split("\n")[first_line(node) - 1 : node.end_lineno])


def is_test(node: ast.AST, discovery: Discovery) -> bool:
    is_named = isinstance(node, Function) and (node.name.startswith("test") or discovery.collects_function(node.name))
    return is_named and not any("fixture" in ast.unparse(each) for each in getattr(node, "decorator_list", ()))


def written_tests(text: str, discovery: Discovery) -> list[WrittenTest]:
    def within(body: list[ast.stmt], prefix: str) -> Iterator[WrittenTest]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from within(node.body, f"{prefix}{node.name}.")
            elif isinstance(node, Function) and (is_test(node, discovery) or MARK.search(segment(text, node))):
                yield WrittenTest(prefix + node.name, first_line(node), node.end_lineno or 0, segment(text, node), node)

    return list(within(parsed(text).body, ""))


def without_recorded_values(text: str, discovery: Discovery) -> str:
    """The lines keep their numbers. Beside generated tests, helpers and constants may be generated too."""
    if not MARK.search(text):
        return text
    tree, kept = parsed(text), set[int]()
    for test in (test for test in written_tests(text, discovery) if not test.is_carved):
        kept.update(range(test.first, test.last + 1))
    for node in tree.body:
        kept.update(
            range(node.lineno, (node.end_lineno or 0) + 1) if isinstance(node, ast.Import | ast.ImportFrom) else ()
        )
        kept.update([node.lineno] if isinstance(node, ast.ClassDef) else ())
    return "\n".join(line if number in kept else "" for number, line in enumerate(text.split("\n"), 1))


def closed_up(text: str) -> str:
    return re.sub(r"\n{4,}", "\n\n\n", text).strip("\n")
