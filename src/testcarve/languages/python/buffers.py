"""Finds the functions in a text that an editor holds."""

import ast
from collections.abc import Iterator
from importlib.util import decode_source

from testcarve.languages.python.parsing import parsed
from testcarve.model.buffers import Definition

_HOLDERS = ("body", "orelse", "finalbody", "handlers", "cases")


def decode(content: bytes) -> str:
    """A file that Python could not read has no text."""
    try:
        return decode_source(content)
    except (SyntaxError, ValueError):
        return ""


def definitions(text: str) -> dict[str, Definition] | None:
    """By their names in a symbol. None if the text does not parse."""
    try:
        tree = parsed(text.removeprefix("\ufeff"))
    except SyntaxError:
        return None
    found: dict[str, Definition] = {}
    taken: dict[str, int] = {}
    for name, node in _functions(tree, ""):
        taken[name] = nth = taken.get(name, 0) + 1
        if not any(ast.unparse(decorator).endswith("overload") for decorator in node.decorator_list):
            first = min(part.lineno for part in (node, *node.decorator_list))
            found[f"{name}#{nth}" if nth > 1 else name] = Definition(first, node.lineno, node.end_lineno or first)
    return found


def is_same_code(one: str, other: str) -> bool:
    """Whether two texts of a function differ only in comments and formatting."""
    try:
        trees = [parsed(f"if 1:\n{text}" if text[:1].isspace() else text) for text in (one, other)]
    except SyntaxError:
        return False
    return ast.dump(trees[0]) == ast.dump(trees[1])


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    for child in (child for holder in _HOLDERS for child in getattr(node, holder, ())):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + child.name, child
        is_scope = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        yield from _functions(child, f"{prefix}{child.name}." if is_scope else prefix)
