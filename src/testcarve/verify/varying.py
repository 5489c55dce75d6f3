"""Keeps exact what two replays agree on, and gives the rest a matcher."""

import re
import string

from msgspec.structs import replace

from testcarve.model.values import Build, Items, Known, Table, Value, Varying, fingerprint, walk

_WORDS = re.compile(r"([A-Za-z0-9]+)")
_YEARS = re.compile(r"(20\d\d){2}")


def steady(first: Value, second: Value) -> Value:
    if fingerprint(first) == fingerprint(second):
        return first
    match first, second:
        case str(one), str(other):
            return Varying(pattern(one, other) or "")
        case Items(kind="list" | "tuple"), Items() if len(first.items) == len(second.items):
            return replace(first, items=tuple(map(steady, first.items, second.items)))
        case Table(entries), Table(others):
            partner = {fingerprint(key): item for key, item in others}
            if partner.keys() == {fingerprint(key) for key, _ in entries}:
                return Table(tuple((key, steady(item, partner[fingerprint(key)])) for key, item in entries))
        case (Build(), Build()) | (Known(kind="call"), Known()):
            assert isinstance(first, Build | Known) and isinstance(second, Build | Known)
            named = dict(second.named)
            if len(first.args) == len(second.args) and named.keys() == dict(first.named).keys():
                return replace(
                    first,
                    args=tuple(map(steady, first.args, second.args)),
                    named=tuple((name, steady(item, named[name])) for name, item in first.named),
                )
    return Varying()


def is_reordered(first: Value, second: Value) -> bool:
    """Whether two lists hold the same plain items in another order, as when they come from a set."""
    if not (isinstance(first, Items) and isinstance(second, Items) and can_be_sorted(first)):
        return False
    return first != second and sorted(map(fingerprint, first.items)) == sorted(map(fingerprint, second.items))


def can_be_sorted(value: Value) -> bool:
    if not isinstance(value, Items) or value.kind not in ("list", "tuple"):
        return False
    return all(isinstance(part, str | int | float | Items) for part in walk(value))


def pattern(first: str, second: str) -> str | None:
    """A regular expression for texts that differ only in some of their words."""
    ours, theirs = _WORDS.split(first), _WORDS.split(second)
    if len(ours) != len(theirs) or ours[::2] != theirs[::2]:
        return None
    # Two clocks or draws can agree on some digits by chance, so next to a varying number no number is trusted.
    varies = [a != b for a, b in zip(ours, theirs, strict=True)]
    for order in (range(3, len(ours), 2), range(len(ours) - 4, 0, -2)):
        for at in order:
            neighbour = at - order.step
            is_joined = ours[(at + neighbour) // 2] in ("-", ":", ".", "/")
            varies[at] |= varies[neighbour] and is_joined and ours[at][0].isdigit()
    return "".join(
        _class_of(a, b) if differs else escaped(a) for a, b, differs in zip(ours, theirs, varies, strict=True)
    )


def _class_of(first: str, second: str) -> str:
    both = first + second
    if _YEARS.fullmatch(both) and len(first) == 4:
        return r"\d{4}"
    is_long = len(first) == len(second) and len(first) >= 4
    if both.isdigit() and not (is_long and len(first) != 8):
        return r"\d+"
    characters = "[0-9a-f]" if set(both) <= set(string.digits + "abcdef") and is_long else r"[\w-]"
    return f"{characters}{{{len(first)}}}" if is_long else f"{characters}+"


def escaped(text: str) -> str:
    """Less noisy than `re.escape`, which also escapes spaces and dashes."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)
