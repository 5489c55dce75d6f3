"""Makes a call of the arguments that a debugger shows in a Python frame."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from testcarve.languages.python.borrowing import Redactor
from testcarve.languages.python.failures.literals import Literals
from testcarve.languages.python.failures.locating import Locator
from testcarve.model.failures import Entry, Raised
from testcarve.model.trace import Call, Source, Symbol, Type

_RECEIVERS = ("self", "cls")
_ONLY_READ = ("get", "items", "keys", "values", "index", "count", "copy")


class Glimpse(NamedTuple):
    parameters: set[str]
    call: Call | None  # if each argument that it needs was shown as a literal
    described: list[Source | Symbol | Type]  # what the call refers to


def glimpse(
    locator: Locator, redactor: Redactor, serials: Iterator[int], path: str, line: int, shown: Mapping[str, str]
) -> Glimpse | None:
    """None outside a function. The redactor learns the secrets that lie deep in the values."""
    literals, raised = Literals(locator, redactor, serials), Raised([Entry(path, line, variables=dict(shown))])
    literals.learn(raised)
    frame = next(iter(locator.frames(raised)), None)
    if frame is None or frame.symbol is None:
        return None
    parameters = {*_RECEIVERS, *(parameter.name for parameter in frame.symbol.parameters)}
    arguments, outline = {name: text for name, text in shown.items() if name in parameters}, locator.outline(path)
    is_cut = any("..." in text for text in arguments.values())
    has_changed = outline is None or _may_have_changed(outline.tree, frame.symbol, line, arguments)
    call = None if is_cut or has_changed else next(iter(literals.calls(frame)), None)
    sources = {path: locator.source(path)} | literals.sources
    return Glimpse(parameters, call, [*sources.values(), frame.symbol, *literals.types.values()])


def _may_have_changed(tree: ast.Module, symbol: Symbol, line: int, arguments: Mapping[str, str]) -> bool:
    """Whether the lines that may have run assign to an argument, or work on one that is a container."""
    nodes = [n for n in ast.walk(tree) if isinstance(n, ast.stmt | ast.expr) and symbol.first_line <= n.lineno]
    loops = (n for n in nodes if isinstance(n, ast.For | ast.AsyncFor | ast.While))
    end = max([line, *(last + 1 for n in loops if n.lineno <= line <= (last := n.end_lineno or 0))])
    containers = {name for name, text in arguments.items() if text[:1] in "[{"}
    for node in (node for node in nodes if node.lineno < end):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) if name in arguments:
                return True
            case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()) if name in arguments:
                return True
            case ast.Attribute(ast.Name(name), member, context) if name in arguments:
                if not isinstance(context, ast.Load) or (name in containers and member not in _ONLY_READ):
                    return True
    return False
