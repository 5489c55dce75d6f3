"""Writes stand-ins with `unittest.mock`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from testcarve.languages.python.render.scope import identifier
from testcarve.model.values import Answer, Items, Reply, StandIn, Table, Value, Var, fingerprint, walk

if TYPE_CHECKING:
    from testcarve.languages.python.render.expressions import Expressions

_SPECIAL = {"index": "__getitem__", "iterate": "__iter__", "enter": "__enter__"}
_MOST_IN_ORDER = 2
_RETURNS_FALSE = Answer((), False)
_MOCK_WORDS = {"name", "parent", "spec", "wraps", "side_effect", "return_value", "unsafe"}


def member_of(reply: Reply) -> str:
    if reply.access == "enter" and reply.awaited:
        return "__aenter__"
    return _SPECIAL.get(reply.access) or (reply.member and identifier(reply.member))


def behaviour(reply: Reply, expressions: Expressions) -> str:
    """The keyword argument that makes a mock give these answers."""
    answers = reply.answers
    if reply.access == "iterate":
        return f"return_value={expressions.whole(answers[0].value)}"
    if len({fingerprint((answer.value, answer.raises)) for answer in answers}) == 1:
        return f"{'side_effect' if answers[0].raises else 'return_value'}={expressions.whole(answers[0].value)}"
    by_arguments = {fingerprint(answer.args): answer for answer in answers}
    is_consistent = len({fingerprint((answer.args, answer.value)) for answer in answers}) == len(by_arguments)
    if is_consistent and all(answer.args for answer in answers) and (len(answers) > _MOST_IN_ORDER or reply.awaited):
        table = Table(tuple((_key(answer.args), answer.value) for answer in by_arguments.values()))
        return f"side_effect={expressions.scope.helper('answering')}({expressions.write(table)})"
    return f"side_effect={expressions.whole(Items('list', tuple(answer.value for answer in answers)))}"


def _key(args: tuple[Value, ...]) -> Value:
    return args[0] if len(args) == 1 else Items("tuple", args)


def member(reply: Reply, expressions: Expressions) -> str:
    """What stands in the place of one method or attribute."""
    if reply.access == "get":
        return expressions.whole(reply.answers[0].value, reply.member)
    mock = "AsyncMock" if reply.awaited else "Mock"
    return f"{expressions.scope.use(f'unittest.mock:{mock}')}({behaviour(reply, expressions)})"


def stand_in(value: StandIn, expressions: Expressions) -> str:
    use = expressions.scope.use
    replies = [reply for reply in value.replies if not (reply.access == "get" and reply.answers[0].raises)]
    own = next((reply for reply in replies if not member_of(reply)), None)
    if own is None and len(replies) == 1 and replies[0].access == "iterate":
        items = expressions.whole(replies[0].answers[0].value)
        return f"{expressions.scope.helper('stream_of') if replies[0].awaited else 'iter'}({items})"
    members = {member_of(reply): member(reply, expressions) for reply in replies if member_of(reply)}
    for entry, leave in (("__enter__", "__exit__"), ("__aenter__", "__aexit__")):
        if entry in members:
            members[leave] = member(Reply("", "call", (_RETURNS_FALSE,), awaited=entry == "__aenter__"), expressions)
    listed = [f"{name}={text}" for name, text in members.items()]
    if value.wraps:
        listed.insert(0, f"wraps={use(f'{value.wraps}:')}")
    if value.function:
        listed.append(f"__name__={value.function!r}")
    is_data = all(reply.access == "get" for reply in replies) or not _MOCK_WORDS.isdisjoint(members)
    if is_data and own is None and members and not any(name.startswith("__") for name in members):
        return f"{use('types:SimpleNamespace')}({', '.join(listed)})"
    mock = "AsyncMock" if own and own.awaited else "Mock"
    return f"{use(f'unittest.mock:{mock}')}({', '.join([*([behaviour(own, expressions)] if own else []), *listed])})"


def refers_to(reply: Reply, name: str) -> bool:
    return any(isinstance(part, Var) and part.name == name for part in walk(reply))
