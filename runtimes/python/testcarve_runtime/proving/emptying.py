"""Empties a function's body, in such a way that Python itself has nothing to object to."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from testcarve_runtime.outline import dotted

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NO_ITEMS = "return ().__iter__()"
# The first that is not the body already.
_SPECIAL_BODIES = {
    name: bodies
    for names, bodies in {
        "len length_hint sizeof hash int index trunc floor ceil": ("return 0", "return 1"),
        "bool": ("return False", "return True"),
        "repr str format fspath": ("return ''", "return '?'"),
        "bytes": ("return b''",),
        "float": ("return 0.0", "return 1.0"),
        "complex": ("return 0j",),
        "iter reversed await": (_NO_ITEMS,),
        "aiter": ("return (each for each in () if await each)",),
        "next": ("raise StopIteration",),
        "anext": ("raise StopAsyncIteration",),
        "dir getnewargs mro_entries": ("return ()",),
        "getnewargs_ex": ("return (), {}",),
        "reduce reduce_ex": ("return object, ()",),
        "prepare": ("return {}",),
        "buffer": ("return memoryview(b'')",),
        "subclasshook": ("return NotImplemented",),
    }.items()
    for name in (f"__{word}__" for word in names.split())
}
_YIELDING_ONCE = ("contextmanager", "fixture", "hookimpl")
_IDLE = frozenset({"", "return", "return None"})
_IDLE_GENERATORS = frozenset({"return; yield", "yield from ()", "yield from []"})


class Emptied(NamedTuple):
    name: str
    body: str  # one line
    source: bytes  # of the whole file, with each line where it was


class Module:
    def __init__(self, source: bytes) -> None:
        self._encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
        text = source.decode(self._encoding)
        self._lines = _LINE.findall(text)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._functions = {_first_line(node): node for node in _functions(ast.parse(text))}

    def emptied(self, line: int) -> Emptied | None:
        """Of the function that starts on this line. None if it does nothing as it is."""
        function = self._functions[line]
        body = _empty_body(function)
        if body is None:
            return None
        first = function.body[ast.get_docstring(function, clean=False) is not None :][:1] or function.body
        start, last = _first_line(first[0]), function.body[-1]
        assert last.end_lineno is not None
        head = self._lines[start - 1].encode()[: first[0].col_offset].decode()
        lines = [*self._lines[: start - 1], head + body, "\n" * (last.end_lineno - start + 1)]
        return Emptied(function.name, body, "".join([*lines, *self._lines[last.end_lineno :]]).encode(self._encoding))


def _functions(module: ast.Module) -> Iterator[_Function]:
    waiting: list[ast.AST] = [module]
    while waiting:
        node = waiting.pop()
        if isinstance(node, _Function):
            yield node
        waiting += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _empty_body(function: _Function) -> str | None:
    steps = [step for step in function.body if not _is_filler(step)]
    is_short = len(steps) <= 2 and not any(hasattr(step, "body") for step in steps)
    present = "; ".join(map(ast.unparse, steps)) if is_short else None
    yields = list(_yields(function))
    if not yields:
        bodies = _SPECIAL_BODIES.get(function.name, ("return None",))
        return None if present in _IDLE else next((body for body in bodies if body != present), None)
    names = (dotted(each.func if isinstance(each, ast.Call) else each) or "" for each in function.decorator_list)
    # Whoever drives a generator that yields just once may insist on that, as a context manager does.
    if yields == [False] or any(name.endswith(_YIELDING_ONCE) for name in names):
        return None if present in (*_IDLE_GENERATORS, "yield", "yield None", "(yield)", "(yield None)") else "yield"
    return None if present in _IDLE_GENERATORS else "return; yield"


def _is_filler(step: ast.stmt) -> bool:
    return isinstance(step, ast.Pass) or (isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant))


def _yields(function: _Function) -> Iterator[bool]:
    """For each of its own, whether it may give many values."""
    waiting: list[tuple[ast.AST, bool]] = [(step, False) for step in function.body]
    while waiting:
        node, repeats = waiting.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            yield repeats or isinstance(node, ast.YieldFrom)
        if not isinstance(node, _Function | ast.Lambda | ast.ClassDef):
            repeats = repeats or isinstance(node, ast.For | ast.AsyncFor | ast.While)
            waiting += ((child, repeats) for child in ast.iter_child_nodes(node))
