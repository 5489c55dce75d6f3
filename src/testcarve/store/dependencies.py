"""Keeps the dependency map, and the baseline that it was learnt in."""

from msgspec import Struct

from testcarve.model.bits import Links
from testcarve.model.impact import Baseline, DependencyMap
from testcarve.store.shelves import Packed
from testcarve.store.store import Store


class _StoredMap(Struct):
    contexts: list[str]
    links: dict[str, dict[str, str]]
    former: dict[str, dict[str, str]]
    facts: dict[str, set[str]]


class DependencyStore:
    def __init__(self, store: Store) -> None:
        self._baselines, self._maps = store.shelf("baseline", Baseline), store.shelf("map", _StoredMap)

    def baseline(self) -> Baseline:
        return self._baselines.get() or Baseline()

    def save_baseline(self, baseline: Baseline) -> None:
        self._baselines.put({"": baseline})

    def map(self) -> DependencyMap:
        stored = self._maps.get()
        if stored is None:
            return DependencyMap()
        return DependencyMap(stored.contexts, Links(stored.links), Links(stored.former), stored.facts)

    def packed(self, known: DependencyMap) -> Packed:
        return self._maps.packed(_StoredMap(known.contexts, known.links.rows, known.former.rows, known.facts))

    def save_map(self, packed: Packed) -> None:
        self._maps.put_packed({"": packed})
