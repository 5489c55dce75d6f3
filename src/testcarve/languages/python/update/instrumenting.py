"""Makes a copy of a test file whose assertions report what they see instead of failing."""

from __future__ import annotations

import io
import tokenize
from collections.abc import Iterator, Mapping, Sequence

import libcst as cst

from testcarve.languages.python.concrete_syntax import rewrite
from testcarve.languages.python.update.sites import Site, code_of


def site_id(test: str, number: int, row: int | None = None) -> str:
    return f"{test}/{number}" if row is None else f"{test}/{number}/{row}"


def instrumented(source: bytes, module: cst.Module, sites: Mapping[str, Sequence[Site]]) -> bytes:
    """`module` is the parsed `source`, and `sites` are by test. The worker supplies `_carved_`."""
    swaps = {
        old: new
        for test, found in sites.items()
        for number, site in enumerate(found)
        for old, new in _swaps(site, site_id(test, number))
    }
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
    return rewrite(module, lambda old, new: swaps.get(old, new)).code.encode(encoding)


def _swaps(site: Site, name: str) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
    expected = _grouped(site.expected)
    if site.is_block:
        yield (
            site.node,
            cst.parse_expression(f"_carved_.{site.how}({name!a}, lambda: {expected}, {_grouped(site.pattern)})"),
        )
        return
    actual = _grouped(site.actual)
    if site.how == "holds":
        yield site.node, cst.Expr(cst.parse_expression(f"_carved_.holds({name!a}, lambda: {actual})"))
        return
    if site.how == "calls" and site.expected is not None:
        call = site.expected.with_changes(func=cst.parse_expression("_carved_.call"))
        actual, expected = f"{actual}.call_args_list", f"[{code_of(call)}]"
    arguments = f"{name!a}, {site.how!r}, {actual}, lambda: {expected}, {_label(site.actual)!a}, {site.variables!a}"
    yield site.node, cst.Expr(cst.parse_expression(f"_carved_.compare({arguments})"))
    for row, cell in enumerate(site.cells):
        yield cell, cst.parse_expression(f"_carved_.cell({row}, lambda: {_grouped(cell)})")


def _grouped(node: cst.BaseExpression | None) -> str:
    return "None" if node is None else f"({code_of(node)})"


def _label(actual: cst.BaseExpression | None) -> str | None:
    """The field or key that holds the value, which may show it to be a secret."""
    match actual:
        case cst.Attribute(attr=name):
            return name.value
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=cst.SimpleString() as key))]):
            return str(key.evaluated_value)
    return None
