"""Finds any of thousands of known strings in a text, in time that does not depend on their number."""

from __future__ import annotations

from .secret_rules import SHORTEST_SUBSTRING

_GRAM = 4
# Wherever a known string starts, one of its first _STRIDE grams starts at a multiple of _STRIDE.
_STRIDE = SHORTEST_SUBSTRING - _GRAM + 1


class SecretIndex:
    """Needs no lock, so that a fork or a signal handler cannot deadlock on it."""

    def __init__(self) -> None:
        self.members: set[str] = set()
        # Offsets and lengths rather than the strings: a thousand keys with one prefix then share one entry.
        self._places: dict[str, set[tuple[int, int]]] = {}

    def add(self, member: str) -> None:
        self.members.add(member)
        for offset in range(_STRIDE):
            self._places.setdefault(member[offset : offset + _GRAM], set()).add((offset, len(member)))

    def spans(self, text: str) -> list[tuple[int, int]]:
        places = self._places
        found: list[tuple[int, int]] = []
        if places:
            for at in range(0, len(text) - _GRAM + 1, _STRIDE):
                if text[at : at + _GRAM] in places:
                    for offset, length in tuple(places[text[at : at + _GRAM]]):
                        start = at - offset
                        if 0 <= start <= len(text) - length and text[start : start + length] in self.members:
                            found.append((start, start + length))
        return found
