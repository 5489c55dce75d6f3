"""The slips that a person makes in a query or a route. Any wrong letter would crash one, and so ask for no rows."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .operators import Site, Slip, changed, instead, last_name

_NARROWING = {"filter", "filter_by", "where", "exclude", "having"}
_CLAUSES = {*_NARROWING, "order_by", "limit", "offset", "distinct"}
_LOOKUPS = {"gt": "gte", "gte": "gt", "lt": "lte", "lte": "lt", "icontains": "istartswith", "iexact": "exact"}
_GUARDS = {"permission_classes", "authentication_classes", "dependencies", "validators", "ordering", "read_only_fields"}
_SQL = re.compile(r"\b(?:SELECT\b.*\bFROM|UPDATE\b.*\bSET|DELETE\s+FROM|WHERE|ORDER BY)\b", re.DOTALL)
_TERM = r"(?:\w+\([^()]*\)|[\w.\"]+)"
_OPERAND = rf"(?:%\(\w+\)s|%s|\?|'[^']*'|[:$]?{_TERM})"
_CONDITION = re.compile(
    rf"(\b(?:WHERE|AND)\s+)({_TERM}(?:\s*(?:<>|[<>]=?|!?=)\s*|\s+(?:I?LIKE|IS(?:\s+NOT)?)\s+){_OPERAND})", re.IGNORECASE
)
_ORDER = re.compile(rf"\bORDER BY\s+({_TERM})(\s+(?:ASC|DESC))?(?:\s*,\s*{_TERM}(?:\s+(?:ASC|DESC))?)*", re.IGNORECASE)
_BOUND = re.compile(r"(?<![<>!-])([<>])(=?)(?![<>])")


def query_slips(node: ast.AST, site: Site) -> Iterator[Slip]:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _CLAUSES:
        yield from _clause(node, node.func)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _SQL.search(node.value):
        yield from (Slip("query", description, changed(node, value=sql)) for description, sql in _sql(node.value))
    elif isinstance(node, ast.List | ast.Tuple) and node.elts and _name_of(site.parent) in _GUARDS:
        yield Slip("declaration", f"`{_name_of(site.parent)}` became empty", instead("[]", node))


def _name_of(parent: ast.AST) -> str:
    if isinstance(parent, ast.keyword):
        return parent.arg or ""
    return last_name(parent.targets[0] if isinstance(parent, ast.Assign) else parent)


def _clause(node: ast.Call, method: ast.Attribute) -> Iterator[Slip]:
    name, first = method.attr, next(iter(node.args), None)
    if first is None and not node.keywords:
        return
    if name == "order_by" and isinstance(first, ast.Constant) and isinstance(first.value, str):
        backwards = changed(first, value=first.value[1:] if first.value.startswith("-") else f"-{first.value}")
        yield Slip("query", "an order was reversed", changed(node, args=[backwards, *node.args[1:]]), first)
        yield Slip("query", "rows came in the order of their keys", changed(node, args=[changed(first, value="pk")]))
        return
    if name == "order_by" and isinstance(first, ast.Attribute):
        descending = ast.copy_location(ast.Attribute(first, "desc", ast.Load()), first)
        turned = ast.copy_location(ast.Call(descending, [], []), first)
        yield Slip("query", "an order was reversed", changed(node, args=[turned, *node.args[1:]]), first)
    if last_name(method.value) != "objects":  # a manager is no query yet
        yield Slip("query", f"`.{name}()` was dropped", instead(method.value, node))
    for condition in node.args if name in _NARROWING and len(node.args) > 1 else ():
        others = changed(node, args=[other for other in node.args if other is not condition])
        yield Slip("query", "a condition was dropped", instead(others, condition), condition)
    for keyword in node.keywords if name in _NARROWING else ():
        field, _, lookup = (keyword.arg or "").rpartition("__")
        others = changed(node, keywords=[other for other in node.keywords if other is not keyword])
        if lookup in _LOOKUPS and field:
            moved = changed(keyword, arg=f"{field}__{_LOOKUPS[lookup]}")
            yield Slip(
                "query",
                f"`{lookup}` became `{_LOOKUPS[lookup]}`",
                changed(others, keywords=[*others.keywords, moved]),
                keyword,
            )
        if isinstance(keyword.value, ast.Constant) and isinstance(keyword.value.value, bool | None):
            yield Slip("query", f"the condition `{keyword.arg}` was dropped", others, keyword)


def _sql(text: str) -> Iterator[tuple[str, str]]:
    def spliced(found: re.Match[str], new: str) -> str:
        return text[: found.start()] + new + text[found.end() :]

    for condition in _CONDITION.finditer(text):  # it stays, so that its parameter does, but ceases to matter
        yield "a condition of the query was dropped", spliced(condition, f"{condition[1]}({condition[2]} OR 1 = 1)")
    for bound in _BOUND.finditer(text):
        moved = bound[1] + ("" if bound[2] else "=")
        yield f"`{bound[0]}` became `{moved}` in the query", spliced(bound, moved)
    for order in _ORDER.finditer(text):
        direction = "ASC" if (order[2] or "").strip().upper() == "DESC" else "DESC"
        yield "the query's order was reversed", spliced(order, f"ORDER BY {order[1]} {direction}")
        yield "the query lost its order", spliced(order, "")
