"""Makes a program read well: a short value that is used once gets no variable."""

from collections import Counter
from typing import Any

from testcarve.languages.jvm.render.program import (
    Act,
    Assertion,
    Call,
    Declare,
    Do,
    Expression,
    Listed,
    Literal,
    Mock,
    Statement,
    Stub,
    Variable,
)
from testcarve.model.values import rewrite, walk

_MOST_PARTS = 7  # calls and literals in a value that is still read at a glance


def tidied(statements: tuple[Statement, ...]) -> list[Statement]:
    uses = Counter(part.name for part in walk(statements) if isinstance(part, Variable))
    has_pins = any(isinstance(each, Stub) and each.call.target is None for each in statements)
    kept = list(statements)
    at = 0
    while at < len(kept):
        each = kept[at]
        if isinstance(each, Declare | Act) and each.name and uses[each.name] == 1 and not has_pins:
            user = next(n for n in range(at + 1, len(kept)) if _uses(kept[n], each.name))
            if _can_move(each, kept[user], user == at + 1):
                kept[user] = _with(kept[user], each.name, each.value)
                del kept[at]
                continue
        if isinstance(each, Declare) and not uses[each.name] and isinstance(each.value, Call):
            kept[at] = Do(each.value)
        at += 1
    return kept


def _uses(statement: Statement, name: str) -> bool:
    return any(isinstance(part, Variable) and part.name == name for part in walk(statement))


def _with(statement: Statement, name: str, value: Expression) -> Statement:
    def moved(part: Any) -> Any:
        return value if isinstance(part, Variable) and part.name == name else part

    return rewrite(statement, moved)


def _can_move(making: Declare | Act, user: Statement, is_next: bool) -> bool:
    parts = list(walk(making.value))
    size = sum(isinstance(part, Call | Literal | Listed) for part in parts)
    own = Variable(making.value.type, making.name)
    if isinstance(making, Act):
        is_whole = isinstance(user, Assertion) and user.actual == own and user.how != "matches"
        total = size + sum(isinstance(part, Call | Literal | Listed) for part in walk(user))
        return is_next and is_whole and not (making.raises or making.prints) and total <= 2 * _MOST_PARTS - 4
    is_receiver = any(isinstance(part, Call) and part.target == own for part in walk(user))
    if isinstance(making.value, Mock) or isinstance(user, Assertion):
        return False
    if is_receiver:  # a builder, on its way to `build`
        return (isinstance(user, Declare) and is_next) or (
            isinstance(user, Declare | Act) and isinstance(user.value, Call) and user.value.name == "build"
        )
    is_alone = not any(isinstance(part, Variable) for part in parts)
    return (
        size <= _MOST_PARTS
        and (is_next or is_alone)
        and not (isinstance(user, Act) and size > _MOST_PARTS // 2 + 1 and user.raises)
    )
