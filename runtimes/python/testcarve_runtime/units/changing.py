"""Names the thing that an assignment or a call changes."""

from __future__ import annotations

import ast

CHANGING_METHODS = frozenset({
    "append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "popitem", "remove", "discard",
    "clear", "sort", "reverse", "set", "put", "push", "store", "get_or_set", "get_or_create", "register", "__setitem__",
    "__setattr__",
})  # fmt: skip

_LOOK_UPS = frozenset({"get", "setdefault"})


def holder_of(node: ast.AST) -> str:
    """`a.b` for that attribute, and `a.b[]` for anything inside it. Empty if it does not start at a name."""
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute:
        owner = holder_of(node.value)
        if not owner or owner.endswith("[]"):
            return owner
        return f"{owner}[]" if node.attr == "__dict__" else f"{owner}.{node.attr}"
    if type(node) is ast.Subscript:
        return _inside(node.value)
    if type(node) is not ast.Call:
        return ""
    if type(node.func) is ast.Attribute and node.func.attr in _LOOK_UPS:
        return _inside(node.func.value)
    name = node.func.id if type(node.func) is ast.Name else ""
    if name == "type" and len(node.args) == 1:
        return (owner := holder_of(node.args[0])) and f"{owner}.__class__"
    if name in ("vars", "getattr") and node.args:
        return _inside(node.args[0])
    return "globals[]" if name in ("globals", "vars", "locals") else ""


def through_calls(node: ast.AST) -> str:
    """`a.b.c` for `a.b(x).c`."""
    if type(node) is ast.Attribute:
        return (owner := through_calls(node.value)) and f"{owner}.{node.attr}"
    if isinstance(node, ast.Call | ast.Subscript):
        return through_calls(node.func if isinstance(node, ast.Call) else node.value)
    return node.id if type(node) is ast.Name else ""


def accessor_of(node: ast.AST) -> str:
    """`a.b[]` for anything inside `a.b()`, which is likely to give the same object each time."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    is_accessor = type(node) is ast.Call and not node.args and not node.keywords
    return f"{name}[]" if is_accessor and (name := through_calls(node)) and name != "super" else ""


def _inside(node: ast.AST) -> str:
    holder = holder_of(node)
    return holder and f"{holder.removesuffix('[]')}[]"
