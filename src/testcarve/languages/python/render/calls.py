"""Writes the call that a step makes. A special method is written as the operator that calls it."""

import keyword
from typing import NamedTuple

from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import identifier
from testcarve.model.scenarios import Invoke
from testcarve.model.values import Known, Value

_ARITHMETIC = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@",
    "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
}  # fmt: skip
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FUNCTIONS = ("len", "str", "repr", "hash", "bool", "int", "float", "abs", "round", "iter", "next", "reversed", "bytes")

# {0} is the receiver. The first group needs parentheses inside a bigger expression, and the last are statements.
_OPERATORS = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"__r{name}__": f"{{1}} {sign} {{0}}" for name, sign in _ARITHMETIC.items()},
    "__neg__": "-{0}",
    "__pos__": "+{0}",
    "__invert__": "~{0}",
    "__contains__": "{1} in {0}",
}
_BUILTINS = {f"__{name}__": name for name in (*_FUNCTIONS, "format", "divmod", "complex")}
_LIBRARY = {
    "__copy__": "copy:.copy",
    "__index__": "operator:.index",
    "__fspath__": "os:.fspath",
    **{f"__i{name}__": f"operator:.i{name}" for name in _ARITHMETIC},
}
_ACCESSES = ("__getitem__", "__setitem__", "__delitem__", "__getattr__", "__setattr__", "__delattr__")
_LIFECYCLE = ("__init__", "__new__", "__post_init__", "__enter__", "__exit__", "__aenter__", "__aexit__")

SPECIAL_MEMBERS = frozenset({*_OPERATORS, *_BUILTINS, *_LIBRARY, *_ACCESSES, *_LIFECYCLE, "__call__", "__aiter__"})


class Written(NamedTuple):
    text: str
    is_atom: bool = True
    is_statement: bool = False


def is_comparison(step: Invoke) -> bool:
    return step.member == "__contains__" or (step.member.strip("_") in _COMPARISONS and step.member in _OPERATORS)


def call(step: Invoke, expressions: Expressions) -> Written:
    """The call alone, before it is awaited or iterated."""
    target, member = expressions.atom(step.target), step.member
    values = [*step.args, *(value for _, value in step.named)]
    if step.how == "get":
        return Written(f"{target}.{identifier(member)}")
    if step.how == "set" and values:
        return Written(f"{target}.{identifier(member)} = {expressions.whole(values[0])}", is_statement=True)
    if step.how == "call" or member == "__call__":
        return Written(f"{target}({expressions.arguments(step.args, step.named)})")
    if member in _OPERATORS and len(values) == _OPERATORS[member].count("{") - 1:
        return Written(_OPERATORS[member].format(target, *map(expressions.atom, values)), is_atom=False)
    if member in ("__iter__", "__aiter__") and "iterate" in step.drive:
        return Written(expressions.write(step.target))
    if member in _BUILTINS or member in _LIBRARY:
        function = _BUILTINS.get(member) or expressions.name(_LIBRARY[member])
        return Written(f"{function}({expressions.arguments([step.target, *values])})")
    if member in _ACCESSES and values and (place := _place(target, member, values[0], expressions)):
        if member.startswith("__del"):
            return Written(f"del {place}", is_statement=True)
        is_setting = member.startswith("__set") and len(values) == 2
        return Written(f"{place} = {expressions.whole(values[1])}" if is_setting else place, is_statement=is_setting)
    return Written(f"{target}.{identifier(member)}({expressions.arguments(step.args, step.named)})")


def _place(target: str, member: str, key: Value, expressions: Expressions) -> str | None:
    if member.endswith("attr__"):
        is_name = isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key)
        return f"{target}.{key}" if is_name else None
    if isinstance(key, Known) and key.kind == "slice":
        bounds = ["" if bound is None else expressions.write(bound) for bound in key.args]
        return f"{target}[{':'.join(bounds).removesuffix(':')}]"
    return f"{target}[{expressions.write(key)}]"


def driven(step: Invoke, expressions: Expressions, in_coroutine: bool) -> Written:
    """The call, and what it takes to get its result."""
    written, scope = call(step, expressions), expressions.scope
    text = written.text
    if step.drive == "iterate":
        if step.limit is not None:
            text = f"{scope.use('itertools:islice')}({text}, {step.limit})"
        return Written(f"list({text})")
    if step.drive == "async_iterate":
        text = f"{scope.helper('collect')}({text}{'' if step.limit is None else f', {step.limit}'})"
    elif step.drive != "await":
        return written
    return Written(f"await {text}", is_atom=False) if in_coroutine else Written(f"{scope.use('asyncio:')}.run({text})")
