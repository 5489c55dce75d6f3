"""Gathers recorded effects into the replies of a stand-in."""

import re
from collections import defaultdict
from collections.abc import Callable

from msgspec import UNSET

from testcarve.model.trace import Effect
from testcarve.model.values import Answer, Foreign, Number, Reply, Value

_PLAIN = (str, int, float, bool, type(None))


def replies(effects: list[Effect], build: Callable[[Value, str], Value]) -> tuple[Reply, ...]:
    """A question that was never answered, because the process died or its failure was swallowed unseen, is left out."""
    groups: dict[tuple[str, str, str], list[Effect]] = defaultdict(list)
    for effect in effects:
        if effect.answer is not UNSET or effect.raised is not None:
            groups[effect.member, effect.access, effect.signature].append(effect)
    return tuple(
        Reply(member, group[0].access, tuple(_answer(effect, build) for effect in group), group[0].awaited, signature)
        for (member, _, signature), group in groups.items()
    )


def _answer(effect: Effect, build: Callable[[Value, str], Value]) -> Answer:
    """Plain arguments are kept, so that a stand-in can answer by them rather than by the order of calls."""
    args = effect.args if not effect.named and all(map(_is_plain, effect.args)) else ()
    if effect.raised is not None:
        return Answer(args, build(effect.raised, "error"), raises=True, at=effect.at)
    assert effect.answer is not UNSET
    return Answer(args, build(effect.answer, _hint(effect)), at=effect.at)


def _is_plain(value: Value) -> bool:
    return isinstance(value, _PLAIN) or (isinstance(value, Number) and bool(value.width))


def _hint(effect: Effect) -> str:
    kind = re.split("[:.]", effect.answer.type)[-1] if isinstance(effect.answer, Foreign) else ""
    if kind.endswith(("Response", "Process")):
        return "response" if kind.endswith("Response") else "process"
    if effect.kind in ("network", "process") and kind:
        return kind
    return effect.member.removeprefix("get_") or ("resource" if effect.access == "enter" else "answer")
