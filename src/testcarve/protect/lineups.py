"""The order in which tests are tried against a broken function: the likeliest to notice, for the least time."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from testcarve.model.bits import Sets, bits_of, set_of
from testcarve.protect.verdicts import Judge, is_flaky

_WORD = re.compile(r"[A-Z]?[a-z]{2,}")
_STEM = 6
_OF_EACH_KIND = 4
_QUICK_SECONDS = 0.01


class Lineups:
    def __init__(self, judge: Judge) -> None:
        self._reach, self._tests = judge.reach, judge.knowledge.tests
        self._varying = set(bits_of(self._reach.varying))
        places = self._reach.places
        passing = {id for id in places if self._tests[id].result.status == "passed" and not is_flaky(self._tests[id])}
        self.usable = set_of([places[id] for id in passing])
        self._checking = set_of([at for id, at in places.items() if judge.code.checks(id)])
        self._cheap = set_of([at for id, at in places.items() if not self._slowness(id) and not self.may_vary(id)])
        self._witnesses, self._by_word = 0, Sets()
        named: dict[str, list[int]] = defaultdict(list)
        for written, rows in self._reach.rows.items():
            for word in _words(written):
                named[word] += (places[id] for id in rows if id in places)
        for word, found in named.items():
            self._by_word.add(word, set_of(found))
        # The rows of one parametrized test say much the same, so each test gets a turn before any gets a second.
        turns: Counter[str] = Counter()
        merits = {}
        # A test that calls many functions itself may prove several, and has to pass unbroken only once.
        called = Counter(chain.from_iterable(bits_of(self._reach.calling(symbol)) for symbol in judge.code.functions))
        for id in sorted(self._reach.places, key=self.seconds):
            turns[written := judge.code.written_as(id)] += 1
            merits[id] = self._slowness(id), self.may_vary(id), turns[written], -called[self._reach.places[id]]
        self._ranks = {id: rank for rank, id in enumerate(sorted(merits, key=merits.__getitem__))}

    def seconds(self, test: str) -> float:
        return self._tests[test].result.seconds

    def may_vary(self, test: str) -> bool:
        return bool(self._tests[test].flaked_in or self._reach.places[test] in self._varying)

    def favour(self, witness: str) -> None:
        """It is known to pass unbroken, which saves a run for each further function that it proves."""
        self._witnesses |= 1 << self._reach.places[witness]

    def against(self, symbol: str, tests: int) -> Iterator[str]:
        """A few that call it themselves, that are named like it, and that enter it. Then the rest, slow ones last.

        Among the few, one that may vary costs further runs, and one that has proven another function saves a run. The
        rest keep the order of the suite otherwise, so that they share their fixtures.
        """
        checking = tests & self._checking
        entering = checking & self._reach.of(symbol).entering or checking
        alike = sorted(filter(None, (entering & self._by_word.get(word, 0) for word in _words(symbol))), key=_size)
        first: set[str] = set()
        calling = entering & self._reach.calling(symbol)
        known = self._witnesses
        kinds = calling & known, calling, *(each & known for each in (*alike[:2], entering)), *alike[:2], entering
        for kind in filter(None, (*(each & self._cheap for each in kinds), *kinds)):
            found = (test for test in self._reach.ids(kind) if test not in first)
            for test in heapq.nsmallest(_OF_EACH_KIND, found, key=self._ranks.__getitem__):
                first.add(test)
                yield test
        for kind in (checking, tests & ~checking):
            yield from sorted((test for test in self._reach.ids(kind) if test not in first), key=self._slowness)

    def _slowness(self, test: str) -> int:
        return math.ceil(math.log(max(self.seconds(test) / _QUICK_SECONDS, 1), 4))


def _words(id: str) -> set[str]:
    path, _, name = id.partition("::")
    stem = path.rpartition("/")[2].partition(".")[0]
    return {word.lower().rstrip("s")[:_STEM] for word in _WORD.findall(f"{stem} {name}")}


def _size(tests: int) -> tuple[int, int]:
    return tests.bit_count(), tests
