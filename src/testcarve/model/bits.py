"""Tables of sets, in which a set is one bit for each member.

A plain number takes room for all the zeros below its lowest bit. In a table with a row for each test that would grow
with the square of the suite, so these keep a set without them, and make the number when it is asked for.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

_REMEMBERED_ROWS = 512


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1 if bits else 0


def bits_of(bits: int) -> Iterator[int]:
    """The places of its members, from the lowest."""
    start = lowest(bits)
    digits = bin(bits >> start)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield start + at
        at = digits.find("1", at + 1)


def set_of(places: Collection[int]) -> int:
    start, bits = _from_the_lowest(places)
    return bits << start


def _from_the_lowest(places: Collection[int]) -> tuple[int, int]:
    start = min(places, default=0)
    row = bytearray((max(places, default=0) - start >> 3) + 1)
    for at in places:
        row[at - start >> 3] |= 1 << (at - start & 7)
    return start, int.from_bytes(row, "little")


def spelt(bits: int) -> str:
    """The place of the lowest member, a colon, and the bits from there on in hexadecimal."""
    return f"{(start := lowest(bits))}:{bits >> start:x}"


def spelt_places(places: Collection[int]) -> str:
    return "{}:{:x}".format(*_from_the_lowest(places))


def _read(text: str) -> int:
    """A store of version 2 has only the bits."""
    start, _, digits = text.rpartition(":")
    return int(digits, 16) << int(start or 0)


class Sets(Mapping[str, int]):
    def __init__(self) -> None:
        self._rows: dict[str, tuple[int, int]] = {}

    def add(self, name: str, bits: int) -> None:
        bits |= self.get(name, 0)
        self._rows[name] = (start := lowest(bits)), bits >> start

    def __getitem__(self, name: str) -> int:
        start, bits = self._rows[name]
        return bits << start

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class Links(Mapping[str, Mapping[str, int]]):
    """Node -> user -> the contexts in which it did. It is never changed."""

    def __init__(self, rows: dict[str, dict[str, str]] | None = None) -> None:
        self.rows = rows or {}  # as they are `spelt`
        self._row = lru_cache(_REMEMBERED_ROWS)(self._read_row)
        self.users_by_context = lru_cache(_REMEMBERED_ROWS)(self._by_context)

    def __getitem__(self, node: str) -> Mapping[str, int]:
        return self._row(node)

    def __contains__(self, node: object) -> bool:
        return node in self.rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _read_row(self, node: str) -> dict[str, int]:
        return {user: _read(text) for user, text in self.rows[node].items()}

    def _by_context(self, node: str) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for user, contexts in self[node].items():
            for at in bits_of(contexts):
                found.setdefault(at, []).append(user)
        return found
