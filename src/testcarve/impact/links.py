"""Builds the dependency map from trails, and reads it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from operator import or_

from testcarve.model.bits import Links, set_of, spelt, spelt_places
from testcarve.model.impact import DependencyMap, Link

_MANY_USERS = 100


def users(links: Links, node: str) -> int:
    return reduce(or_, links.get(node, {}).values(), 0)


def updated(
    known: DependencyMap, trails: Mapping[str, set[Link]], facts: Mapping[str, set[str]], replaced: Collection[str]
) -> DependencyMap:
    """The `replaced` contexts lose what they had. Any other only gains, since it may have run only in part."""
    contexts = ["" if name in replaced and name not in trails else name for name in known.contexts]
    cleared = set_of([at for at, name in enumerate(known.contexts) if name in replaced])
    places = {name: at for at, name in enumerate(contexts) if name}
    free = [at for at, name in enumerate(known.contexts) if not name]
    for name in trails:
        if name not in places:
            places[name] = free.pop() if free else len(contexts)
            contexts[places[name] : places[name] + 1] = [name]

    found: dict[Link, list[int]] = defaultdict(list)
    for name, trail in trails.items():
        place = places[name]
        for link in trail:
            found[link].append(place)
    links: dict[str, dict[str, str]] = defaultdict(dict)
    for (node, user), using in found.items():
        links[node][user] = spelt_places(using)
    former = defaultdict(dict, {node: dict(by_user) for node, by_user in known.former.rows.items()})
    kept = ~cleared
    for node, by_user in known.links.items():
        for user, before in by_user.items():
            now = set_of(found[node, user]) | before & kept if (node, user) in found else before & kept
            if now:
                links[node][user] = known.links.rows[node][user] if now == before else spelt(now)
            if now != before and before & ~now:
                former[node][user] = spelt(known.former.get(node, {}).get(user, 0) | before & ~now)
    kinds = {kind: known.facts.get(kind, set()) | facts.get(kind, set()) for kind in {*known.facts, *facts}}
    return DependencyMap(contexts, Links(dict(links)), Links(dict(former)), kinds)


def call_path(known: DependencyMap, context: int, node: str) -> list[str]:
    """The symbols through which a context first came to the node, outermost first."""
    path: list[str] = []
    while True:
        row = known.links.get(node, {})
        found: Iterable[str] = (user for user, contexts in row.items() if contexts >> context & 1)
        if len(row) > _MANY_USERS:
            found = known.links.users_by_context(node).get(context, ())
        user = next((user for user in found if "::" in user and user not in path), None)
        if user is None:
            return path[::-1]
        path.append(user)
        node = f"call:{user}"
