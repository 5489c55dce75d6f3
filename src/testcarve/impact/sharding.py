"""Splits a suite into parts that take about as long as each other."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from zlib import crc32

from testcarve.model.digests import content_digest
from testcarve.model.suite import Shard

_LEAST_SECONDS = 0.001  # the runner spends about this on any test
_PIECES_IN_A_SHARD = 8  # a file that takes longer than such a piece is spread over the shards


class Split:
    """It follows from the durations alone, so machines that have the same ones agree."""

    def __init__(self, durations: Mapping[str, float], count: int) -> None:
        self.places = _places(durations, count) if count > 1 else {}
        self._count = count

    def place(self, test: str) -> int:
        """From 1. Each runtime's session decides the same for the tests that it finds."""
        return self.places.get(test) or crc32(test.encode()) % self._count + 1

    def shard(self, number: int) -> Shard:
        return Shard(number, self._count, content_digest(ascii(sorted(self.places.items())).encode())[:6])


def _places(durations: Mapping[str, float], count: int) -> dict[str, int]:
    """The longest piece goes to the shard that has the least. A file stays whole, as its tests share their set-up."""
    seconds = {test: durations[test] + _LEAST_SECONDS for test in sorted(durations)}
    files: dict[str, list[str]] = defaultdict(list)
    for test in seconds:
        files[test.partition("::")[0]].append(test)
    longest = sum(seconds.values()) / count / _PIECES_IN_A_SHARD
    pieces: list[tuple[float, list[str]]] = []
    for tests in files.values():
        whole = sum(map(seconds.__getitem__, tests))
        pieces += [(whole, tests)] if whole <= longest else [(seconds[test], [test]) for test in tests]
    loads = [(0.0, number + 1) for number in range(min(count, len(pieces)))]
    places: dict[str, int] = {}
    for taken, tests in sorted(pieces, key=lambda piece: -piece[0]):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + taken, number))
        places |= dict.fromkeys(tests, number)
    return places
