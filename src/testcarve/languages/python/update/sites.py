"""Finds the assertions of a generated test, in every form that the renderer writes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import libcst as cst

from testcarve.languages.python.concrete_syntax import dotted, walk

_METHODS = {"assertEqual": "==", "assertIs": "is", "assertAlmostEqual": "close", "assertIsInstance": "isinstance"}
_QUESTIONS = {"isinstance": ("isinstance", 0, 1), "fullmatch": ("matches", 1, 0)}  # how, actual, expected
_REQUEST = re.compile(r"client\.\w+\(")
# What a request's test may look for in its response, as an expression over the method's arguments.
_SEARCHES = {
    "assertContains": "{1} in {0}.content.decode()",
    "assertNotContains": "{1} not in {0}.content.decode()",
    "assertTemplateUsed": "{1} in [each.name for each in {0}.templates]",
    "assertIn": "{0} in {1}",
    "assertNotIn": "{0} not in {1}",
    "assertLess": "{0} < {1}",
}
_BLOCKS = {
    "raises": ("raises", "pytest"),
    "warns": ("warns", "pytest"),
    "assertRaises": ("raises", "unittest"),
    "assertRaisesRegex": ("raises", "unittest"),
    "assertWarnsRegex": ("warns", "unittest"),
}


@dataclass(frozen=True)
class Site:
    """One assertion. `node` is its statement, or for a block the call after `with`.

    `how` is ==, is, close, nan, true, false, isinstance, matches, calls, raises or warns; or holds, for a search of a
    response, which has no value to bring up to date.
    """

    node: cst.CSTNode
    how: str
    framework: str | None  # None where both write it alike
    actual: cst.BaseExpression | None = None  # for `calls` the stand-in, and for `raises` the name after `as`
    expected: cst.BaseExpression | None = None
    pattern: cst.BaseExpression | None = None
    rows: tuple[cst.Tuple, ...] = ()  # of a parametrized test, whose last column is the expected value

    @property
    def is_block(self) -> bool:
        return self.how in ("raises", "warns")

    @property
    def cells(self) -> list[cst.BaseExpression]:
        return [row.elements[-1].value for row in self.rows]

    @property
    def variables(self) -> list[str]:
        """The names that the actual value is reached by."""
        return [node.value for node in walk(self.actual) if isinstance(node, cst.Name)] if self.actual else []


def find_sites(test: cst.FunctionDef) -> list[Site]:
    """In the order of the source."""
    column, rows = _table(test)
    is_request = asks(test)
    sites = [site for node in walk(test.body) if (site := (is_request and _search(node)) or _site(node))]
    return [
        replace(site, rows=rows) if isinstance(site.expected, cst.Name) and site.expected.value == column else site
        for site in sites
    ]


def asks(test: cst.FunctionDef) -> bool:
    """Whether it sends a request to a service."""
    code = code_of(test.body)
    return bool(_REQUEST.search(code)) and ".status_code" in code


def _search(node: cst.CSTNode) -> Site | None:
    match node:
        case cst.Assert(test=cst.Comparison(comparisons=[only]) as claim) if isinstance(
            only.operator, cst.In | cst.NotIn | cst.LessThan
        ):
            return Site(node, "holds", "pytest", claim)
        case cst.Expr(value=cst.Call(args=[first, second, *_]) as call) if _last_name(call) in _SEARCHES:
            text = _SEARCHES[_last_name(call)].format(*(f"({code_of(each.value)})" for each in (first, second)))
            return Site(node, "holds", "unittest", cst.parse_expression(text))
    return None


def _site(node: cst.CSTNode) -> Site | None:
    match node:
        case cst.Assert(test=cst.Comparison(left=left, comparisons=[only])) if isinstance(
            only.operator, cst.Equal | cst.Is
        ):
            return Site(node, "is" if isinstance(only.operator, cst.Is) else "==", "pytest", left, only.comparator)
        case cst.Assert(test=cst.UnaryOperation(operator=cst.Not(), expression=denied)):
            return Site(node, "false", "pytest", denied)
        case cst.Assert(test=claim):
            return _claim(node, "pytest", claim)
        case cst.Expr(value=cst.Call(func=cst.Attribute(value=owner, attr=method)) as call):
            if method.value == "assert_called_once_with":
                return Site(node, "calls", None, owner, call)
            return _method(node, method.value, _values(call)) if dotted(owner) == "self" else None
        case cst.WithItem(item=cst.Call() as call) if _last_name(call) in _BLOCKS:
            error, pattern, *_ = *_values(call), None, None
            how, framework = _BLOCKS[_last_name(call)]
            return Site(call, how, framework, node.asname.name if node.asname else None, error, pattern)
    return None


def _method(node: cst.CSTNode, name: str, values: Sequence[cst.BaseExpression]) -> Site | None:
    match name, values:
        case _, [actual, expected, *_] if name in _METHODS:
            return Site(node, _METHODS[name], "unittest", actual, expected)
        case "assertIsNone", [actual]:
            return Site(node, "is", "unittest", actual, cst.Name("None"))
        case "assertFalse", [actual]:
            return Site(node, "false", "unittest", actual)
        case "assertTrue", [claim]:
            return _claim(node, "unittest", claim)
    return None


def _claim(node: cst.CSTNode, framework: str, claim: cst.BaseExpression) -> Site:
    name, values = (_last_name(claim), _values(claim)) if isinstance(claim, cst.Call) else ("", [])
    if name in _QUESTIONS and len(values) == 2:
        how, actual, expected = _QUESTIONS[name]
        return Site(node, how, framework, values[actual], values[expected])
    if name == "isnan" and len(values) == 1:
        return Site(node, "nan", framework, values[0])
    return Site(node, "true", framework, claim)


def _table(test: cst.FunctionDef) -> tuple[str | None, tuple[cst.Tuple, ...]]:
    for decorator in test.decorators:
        call = decorator.decorator
        match _values(call) if isinstance(call, cst.Call) and _last_name(call) == "parametrize" else None:
            case [cst.Tuple(elements=[*_, cst.Element(value=cst.SimpleString() as column)]), cst.List() as table]:
                rows = tuple(row.value for row in table.elements if isinstance(row.value, cst.Tuple))
                return str(column.evaluated_value), rows
    return None, ()


def _last_name(call: cst.Call) -> str:
    return dotted(call).rpartition(".")[2]


def _values(call: cst.Call) -> list[cst.BaseExpression]:
    return [argument.value for argument in call.args]


def code_of(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def one_line(node: cst.CSTNode) -> str:
    text = re.sub(r",?\n\s*(?=[)\]}])|(?<=[(\[{])\n\s*", "", code_of(node))
    return re.sub(r"\n\s*", " ", text)
