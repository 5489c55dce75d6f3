"""Builds the dependency map from trails, and reads it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from operator import or_

from testcarve.model.impact import DependencyMap, Link, Links


def bits_of(contexts: int) -> Iterator[int]:
    digits = bin(contexts)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield at
        at = digits.find("1", at + 1)


def users(links: Links, node: str) -> int:
    return reduce(or_, links.get(node, {}).values(), 0)


def updated(
    known: DependencyMap, trails: Mapping[str, set[Link]], facts: Mapping[str, set[str]], replaced: Collection[str]
) -> DependencyMap:
    """The `replaced` contexts lose what they had. Any other only gains, since it may have run only in part."""
    contexts = ["" if name in replaced and name not in trails else name for name in known.contexts]
    cleared = sum(1 << at for at, name in enumerate(known.contexts) if name in replaced)
    places = {name: at for at, name in enumerate(contexts) if name}
    free = [at for at, name in enumerate(known.contexts) if not name]
    for name in trails:
        if name not in places:
            places[name] = free.pop() if free else len(contexts)
            contexts[places[name] : places[name] + 1] = [name]

    rows: dict[Link, bytearray] = defaultdict(lambda: bytearray(len(contexts) // 8 + 1))
    for name, trail in trails.items():
        byte, bit = places[name] >> 3, 1 << (places[name] & 7)
        for link in trail:
            rows[link][byte] |= bit
    links: Links = {}
    for (node, user), row in rows.items():
        links.setdefault(node, {})[user] = int.from_bytes(row, "little")
    former = {node: dict(by_user) for node, by_user in known.former.items()}
    for node, by_user in known.links.items():
        for user, before in by_user.items():
            now = links.get(node, {}).get(user, 0) | before & ~cleared
            if now:
                links.setdefault(node, {})[user] = now
            if before & ~now:
                lost = former.setdefault(node, {})
                lost[user] = lost.get(user, 0) | before & ~now
    kinds = {kind: known.facts.get(kind, set()) | facts.get(kind, set()) for kind in {*known.facts, *facts}}
    return DependencyMap(contexts, links, former, kinds)


def call_path(known: DependencyMap, context: int, node: str) -> list[str]:
    """The symbols through which a context first came to the node, outermost first."""
    path: list[str] = []
    while True:
        found = (user for user, contexts in known.links.get(node, {}).items() if contexts >> context & 1)
        user = next((user for user in found if "::" in user and user not in path), None)
        if user is None:
            return path[::-1]
        path.append(user)
        node = f"call:{user}"
