"""The slips that a person plausibly makes in Python code, as replacements for nodes of its syntax tree.

Whatever a slip takes away stays in the tree as dead code. The compiler then still sees each name that it binds or
reads, and each `yield`, so the function keeps its closure and its kind, and a `nonlocal` keeps its variable.
"""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)


class Site(NamedTuple):
    """Where a node hangs in the tree: `parent.field`, or `parent.field[position]`."""

    parent: ast.AST
    field: str
    position: int | None
    imported: frozenset[str]  # the names that the module's imports bind


class Slip(NamedTuple):
    kind: str
    description: str
    replacement: ast.AST
    shown_at: ast.AST | None = None  # the part that changed, if it is not the whole node


SWALLOWED = "swallowed"

_SIGNS: dict[type[ast.AST], str] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in", ast.And: "and", ast.Or: "or",
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
}  # fmt: skip
_NEGATED: dict[type[ast.AST], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Lt: ast.GtE, ast.GtE: ast.Lt, ast.Gt: ast.LtE, ast.LtE: ast.Gt,
    ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In,
}  # fmt: skip
_MOVED: dict[type[ast.AST], type[ast.cmpop]] = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_SWAPPED: dict[type[ast.AST], type[ast.operator]] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.FloorDiv: ast.Div,
    ast.Mod: ast.FloorDiv, ast.Pow: ast.Mult, ast.MatMult: ast.Mult, ast.LShift: ast.RShift, ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.BitXor: ast.BitOr,
}  # fmt: skip
# A right operand with which the swap above changes no value.
_NEUTRAL: dict[type[ast.AST], int] = {
    ast.Add: 0, ast.Sub: 0, ast.LShift: 0, ast.RShift: 0, ast.Mult: 1, ast.Div: 1, ast.Pow: 1,
}  # fmt: skip
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_CONVERSIONS = {"abs", "round", "sorted", "reversed", "set", "int", "float", "min", "max"}
_CONDITIONS = {
    (ast.If, "test"), (ast.While, "test"), (ast.IfExp, "test"), (ast.comprehension, "ifs"), (ast.match_case, "guard"),
}  # fmt: skip
# Dropping one of these changes nothing that a test should look at.
_IDLE_DECORATORS = {"abstractmethod", "override", "final", "wraps", "cache", "lru_cache", "no_type_check", "unique"}
_IDLE_KEYWORDS = {"encoding", "stacklevel", "flush"}
_IDLE_METHODS = {"keys"}
_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "fatal", "log", "trace"}
_LOGGER = re.compile(r"(?:^|_)log$|logger$|^logging$", re.IGNORECASE)
_OVERWRITING: dict[object, str] = {"a": "w", "ab": "wb", "at": "wt", "a+": "w+"}
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
# Group 1 is a letter or digit outside any placeholder or escape.
_PLAIN_CHARACTER = re.compile(r"%(?:\(\w*\))?[-+#\d.]*\w|\{[^{}]*\}|\\.|\(\?P?|([A-Za-z\d])")


def slips(node: ast.AST, site: Site) -> Iterator[Slip]:
    """Every slip that replaces this very node."""
    if isinstance(node, ast.expr):
        if (type(site.parent), site.field) in _CONDITIONS:
            yield from _condition(node, site)
        elif site.field in ("defaults", "kw_defaults"):
            yield from _default(node)
        elif site.field == "decorator_list":
            yield from _decorator(node)
        elif isinstance(site.parent, ast.ExceptHandler):
            yield Slip("exception", "the handler no longer catches its exception", instead("()", node))
    if isinstance(node, ast.stmt) and _is_removable(node):
        never = ast.If(_parsed("False", node), [node], [])
        yield Slip("statement", "the statement was removed", ast.copy_location(never, node))
    for operator in _OPERATORS.get(type(node), ()):
        yield from operator(node, site)


def last_name(node: ast.AST | None) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c()`; empty for what has no name."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def is_logging(node: ast.AST) -> bool:
    """Whether this is a call that logs or gets a logger, or a statement that is nothing but one."""
    call = node.value if isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign) else node
    if not isinstance(call, ast.Call):
        return False
    if last_name(call) in ("getLogger", "get_logger"):
        return True
    method = call.func
    return (
        isinstance(method, ast.Attribute)
        and method.attr in _LOG_METHODS
        and _LOGGER.search(last_name(method.value)) is not None
        and (call is node or isinstance(node, ast.Expr))
    )


def changed(node: Node, **fields: object) -> Node:
    """A shallow copy with other values in some fields."""
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def _parsed(text: str, at: ast.AST) -> ast.expr:
    expression = ast.parse(text, mode="eval").body
    for part in ast.walk(expression):
        ast.copy_location(part, at)
    return expression


def instead(new: ast.expr | str, dropped: ast.expr) -> ast.expr:
    """`new if True else dropped`."""
    live = _parsed(new, dropped) if isinstance(new, str) else new
    return ast.copy_location(ast.IfExp(ast.copy_location(ast.Constant(True), dropped), live, dropped), dropped)


def _became(old: ast.AST, new: type[ast.AST], suffix: str = "") -> str:
    return f"`{_SIGNS[type(old)]}{suffix}` became `{_SIGNS[new]}{suffix}`"


def _is_removable(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call | ast.Await | ast.Yield | ast.YieldFrom)
    if isinstance(node, ast.AnnAssign):
        return node.value is not None
    return isinstance(node, ast.Assign | ast.AugAssign | ast.Delete | ast.Raise)


def _is_one_comparison(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and len(node.ops) == 1


def _is_negation(node: ast.expr) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str | bytes))


def _condition(node: ast.expr, site: Site) -> Iterator[Slip]:
    if isinstance(node, ast.Constant):
        return
    if not _is_one_comparison(node) and not _is_negation(node):  # those two have a negation of their own
        yield Slip("condition", "the condition was negated", ast.copy_location(ast.UnaryOp(ast.Not(), node), node))
    owner = site.parent
    same_as_removal = (
        isinstance(owner, ast.If) and not owner.orelse and len(owner.body) == 1 and _is_removable(owner.body[0])
    )
    if not same_as_removal:
        yield Slip("condition", "the condition became always false", instead("False", node))
    if not isinstance(owner, ast.While):  # an endless loop only costs a timeout
        yield Slip("condition", "the condition became always true", instead("True", node))


def _default(node: ast.expr) -> Iterator[Slip]:
    if not isinstance(node, ast.Constant):  # literals change wherever they stand
        yield Slip("default", "the default became `None`", instead("None", node))


def _decorator(node: ast.expr) -> Iterator[Slip]:
    if last_name(node) not in _IDLE_DECORATORS:
        yield Slip("decorator", "the decorator was dropped", instead("lambda decorated: decorated", node))


def _jump(node: ast.Break | ast.Continue, site: Site) -> Iterator[Slip]:
    if isinstance(node, ast.Break):
        yield Slip("jump", "`break` became `continue`", ast.copy_location(ast.Continue(), node))
    else:
        yield Slip("jump", "`continue` became `break`", ast.copy_location(ast.Break(), node))


def _return(node: ast.Return, site: Site) -> Iterator[Slip]:
    if node.value is not None and not isinstance(node.value, ast.Constant):
        # A bare `None` would skip the call in `return save(order)`, and be caught for the wrong reason.
        both = ast.copy_location(ast.Tuple([node.value, _parsed("None", node)], ast.Load()), node)
        nothing = ast.copy_location(ast.Subscript(both, _parsed("1", node), ast.Load()), node)
        yield Slip("return", "the return value became `None`", changed(node, value=nothing))


def _swallowed(node: ast.Return, site: Site) -> Iterator[Slip]:
    """Removing any other statement hides its error. Only a test that expects an error can notice this one."""
    if node.value is not None and not isinstance(node.value, ast.Constant | ast.Name):
        handler = ast.copy_location(ast.ExceptHandler(None, None, [changed(node, value=None)]), node)
        yield Slip(SWALLOWED, "an exception was swallowed", ast.copy_location(ast.Try([node], [handler], [], []), node))


def _verdict(node: ast.Return, site: Site) -> Iterator[Slip]:
    if node.value is not None and (isinstance(node.value, ast.Compare) or _is_negation(node.value)):
        for answer in ("True", "False"):
            yield Slip(
                "return", f"the return value became `{answer}`", changed(node, value=instead(answer, node.value))
            )


def _raise(node: ast.Raise, site: Site) -> Iterator[Slip]:
    name = last_name(node.exc)
    if node.exc is None or not name.lstrip("_")[:1].isupper():
        return
    other = "ValueError" if name in ("RuntimeError", "NotImplementedError", "Exception") else "RuntimeError"
    if isinstance(node.exc, ast.Call):
        raised: ast.expr = changed(node.exc, func=instead(other, node.exc.func))
    else:
        raised = instead(other, node.exc)
    yield Slip("exception", f"the exception became a `{other}`", changed(node, exc=raised), node.exc)


def _cause(node: ast.Raise, site: Site) -> Iterator[Slip]:
    if node.cause is not None and not isinstance(node.cause, ast.Constant):
        yield Slip("exception", "the exception lost its cause", changed(node, cause=instead("None", node.cause)))


def _not(node: ast.UnaryOp, site: Site) -> Iterator[Slip]:
    if _is_negation(node) and not _is_one_comparison(node.operand):
        yield Slip("not", "`not` was dropped", node.operand)


def _sign(node: ast.UnaryOp, site: Site) -> Iterator[Slip]:
    if isinstance(node.op, ast.USub) and not isinstance(node.operand, ast.Constant):
        yield Slip("sign", "a minus sign was dropped", node.operand)


def _slice(node: ast.Subscript, site: Site) -> Iterator[Slip]:
    bounds = node.slice
    if isinstance(bounds, ast.Slice) and (bounds.lower or bounds.upper) and isinstance(node.ctx, ast.Load):
        yield Slip("slice", "a slice took everything", instead(node.value, node))


def _comparison(node: ast.Compare, site: Site) -> Iterator[Slip]:
    for position, old in enumerate(node.ops):
        for kind, table in (("comparison", _NEGATED), ("boundary", _MOVED)):
            if new := table.get(type(old)):
                ops = [*node.ops[:position], new(), *node.ops[position + 1 :]]
                yield Slip(kind, _became(old, new), changed(node, ops=ops))


def _logic(node: ast.BoolOp, site: Site) -> Iterator[Slip]:
    new = ast.Or if isinstance(node.op, ast.And) else ast.And
    yield Slip("logic", _became(node.op, new), changed(node, op=new()))


def _arithmetic(node: ast.BinOp | ast.AugAssign, site: Site) -> Iterator[Slip]:
    left, right = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
    if _is_text(left) or _is_text(right):  # any other operator is a TypeError, which proves nothing
        return
    if isinstance(right, ast.Constant) and right.value == _NEUTRAL.get(type(node.op)):
        return
    new = _SWAPPED[type(node.op)]
    yield Slip("arithmetic", _became(node.op, new, "" if isinstance(node, ast.BinOp) else "="), changed(node, op=new()))


def _operand(node: ast.BinOp, site: Site) -> Iterator[Slip]:
    """A swapped operator shows even where one side is zero or empty. Only this asks for a test in which it is not."""
    if isinstance(node.op, ast.Add | ast.Mult | ast.BitOr):
        for side, kept, dropped in (("left", node.right, node.left), ("right", node.left, node.right)):
            is_chain = isinstance(dropped, ast.BinOp) and type(dropped.op) is type(node.op)
            if not is_chain and not isinstance(dropped, ast.Constant | ast.JoinedStr):
                yield Slip(
                    "operand", f"the {side} side of `{_SIGNS[type(node.op)]}` was dropped", instead(kept, dropped)
                )


def _overwriting(node: ast.AugAssign, site: Site) -> Iterator[Slip]:
    plain = ast.copy_location(ast.Assign([node.target], node.value), node)
    yield Slip("assignment", f"`{_SIGNS[type(node.op)]}=` became `=`", plain)


def _threshold(node: ast.Compare, site: Site) -> Iterator[Slip]:
    """Runs seldom have a value right at a limit, so moving it by one is rarely seen."""
    limit = node.comparators[-1]
    if type(node.ops[-1]) in _MOVED and isinstance(limit, ast.Constant) and type(limit.value) in (int, float):
        value: Any = limit.value
        for word, moved in (("doubled", value * 2), ("halved", value / 2)) if value > 3 else ():
            comparators = [*node.comparators[:-1], changed(limit, value=moved)]
            yield Slip("threshold", f"a limit was {word}", changed(node, comparators=comparators))


def _unwrapped(node: ast.Call, site: Site) -> Iterator[Slip]:
    name = last_name(node)
    is_conversion = isinstance(node.func, ast.Name) and (name in _CONVERSIONS or name[:1].isupper())
    if not is_conversion or not node.args or isinstance(node.args[0], ast.Starred | ast.Constant | ast.JoinedStr):
        return
    if not isinstance(site.parent, ast.Expr | ast.Raise) and (len(node.args) == 1 or name in _CONVERSIONS):
        yield Slip("conversion", f"`{name}()` was dropped", instead(node.args[0], node))


def _constant(node: ast.Constant, site: Site) -> Iterator[Slip]:
    value = node.value
    if isinstance(value, bool):
        yield Slip("boolean", "a boolean was flipped", changed(node, value=not value))
    elif isinstance(value, int | float) and value + 1 != value:
        yield Slip("number", "a number grew by one", changed(node, value=value + 1))
    elif value in _OVERWRITING and (last_name(site.parent) == "open" or getattr(site.parent, "arg", "") == "mode"):
        yield Slip("mode", "a file was overwritten, not appended to", changed(node, value=_OVERWRITING[value]))
    elif isinstance(value, str) and _DECIMAL.fullmatch(value):  # a wrong letter would only make it crash
        other = value.replace(".", ".0") if value.lstrip("0.") == "1" else value[:-1] + str((int(value[-1]) + 1) % 10)
        yield Slip("string", "a number in a string was changed", changed(node, value=other))
    elif isinstance(value, str):
        yield Slip("string", "a string was changed", changed(node, value=_mistyped(value)))
    elif isinstance(value, bytes):
        mistyped = _mistyped(value.decode("latin-1")).encode("latin-1")
        yield Slip("string", "a string was changed", changed(node, value=mistyped))


def _mistyped(text: str) -> str:
    """The text with one wrong character. A mere suffix would slip past every test that matches part of a message."""
    for match in _PLAIN_CHARACTER.finditer(text):
        if match[1]:
            return text[: match.start()] + ("Y" if match[1] in "xX" else "X") + text[match.end() :]
    return text + "X"


def _format_spec(node: ast.FormattedValue, site: Site) -> Iterator[Slip]:
    if not isinstance(node.format_spec, ast.JoinedStr) or not node.format_spec.values:
        return
    first, *rest = node.format_spec.values
    text = str(first.value) if isinstance(first, ast.Constant) else ""
    wider = re.sub(r"\d(?=\D*$)", lambda digit: str(int(digit[0]) + 1), text)
    if wider != text:
        spec = changed(node.format_spec, values=[changed(first, value=wider), *rest])
        yield Slip("format", "a width or precision grew by one", changed(node, format_spec=spec))
    else:
        value = ast.copy_location(ast.IfExp(_parsed("True", node), node.value, node.format_spec), node)
        yield Slip("format", "a format spec was dropped", changed(node, value=value, format_spec=None))


def _keywords(node: ast.Call, site: Site) -> Iterator[Slip]:
    for keyword in node.keywords:
        # A boolean is flipped instead, and None is nearly always the default.
        is_switch = isinstance(keyword.value, ast.Constant) and isinstance(keyword.value.value, bool | None)
        if not is_switch and keyword.arg not in _IDLE_KEYWORDS:
            without = changed(node, keywords=[other for other in node.keywords if other is not keyword])
            description = f"the argument `{keyword.arg or '**'}` was dropped"
            yield Slip("keyword", description, instead(without, keyword.value), keyword)


def _method(node: ast.Call, site: Site) -> Iterator[Slip]:
    if node.args or node.keywords or not isinstance(node.func, ast.Attribute) or node.func.attr in _IDLE_METHODS:
        return
    if isinstance(site.parent, ast.Expr | ast.Await) or site.field == "decorator_list":
        return
    receiver = node.func.value
    is_namespace = isinstance(receiver, ast.Name) and (receiver.id in ("self", "cls") or receiver.id in site.imported)
    if not is_namespace and last_name(receiver) != "super":
        yield Slip("method", f"`.{node.func.attr}()` was dropped", receiver)


def _opposite(node: ast.Call, site: Site) -> Iterator[Slip]:
    if isinstance(node.func, ast.Name) and (new := _OPPOSITES.get(node.func.id)):
        yield Slip("builtin", f"`{node.func.id}` became `{new}`", changed(node, func=instead(new, node.func)))


_OPERATORS: dict[type[ast.AST], tuple[Callable[[Any, Site], Iterator[Slip]], ...]] = {
    ast.Break: (_jump,),
    ast.Continue: (_jump,),
    ast.Return: (_return, _swallowed, _verdict),
    ast.Raise: (_raise, _cause),
    ast.UnaryOp: (_not, _sign),
    ast.Subscript: (_slice,),
    ast.Compare: (_comparison, _threshold),
    ast.BoolOp: (_logic,),
    ast.BinOp: (_arithmetic, _operand),
    ast.AugAssign: (_arithmetic, _overwriting),
    ast.Constant: (_constant,),
    ast.FormattedValue: (_format_spec,),
    ast.Call: (_keywords, _method, _opposite, _unwrapped),
}
