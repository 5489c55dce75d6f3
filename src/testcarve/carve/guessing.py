"""Makes up the calls of a function from the values that each of its parameters might take."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice

from msgspec import UNSET, UnsetType

from testcarve.carve.timeline import direct_objects
from testcarve.model.evidence import Evidence, Process
from testcarve.model.trace import Call, Header, Source, Symbol, Type
from testcarve.model.values import Instance, Items, Value, fingerprint

Choices = Mapping[str, Sequence[Value | UnsetType]]  # the most ordinary first; UNSET leaves an argument out

DEEPEST = 3  # objects that are made in order to make objects
UNTYPED: list[Value] = [3, "example", Items("list", (1, 2, 3)), 0, 10]
_MOST_CALLS = 24


class Guesses:
    """What has been read and made up so far. A history is a call, after those that make its objects."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.symbols: dict[str, Symbol] = {}
        self.types: dict[str, Type] = {}
        self._ticks = count(1)
        self._makers: dict[int, list[Call]] = {}  # by serial

    def serial(self) -> int:
        return next(self._ticks)

    def histories_of(
        self, symbol: Symbol, receiver: Value | UnsetType, choices: Choices, is_helper: bool
    ) -> Iterator[list[Call]]:
        for args in islice(combinations(choices), _MOST_CALLS):
            objects = direct_objects((receiver, *args.values()))
            before = [call for each in objects for call in self._makers.get(each.id, ())]
            tick, given = 2 * self.serial(), tuple(args.items())
            call = Call(
                tick, symbol.id, tick + 1, 0, "", "signature", receiver, given, outermost=True, supporting=is_helper
            )
            yield [*before, call]

    def made_by(self, constructions: Iterator[list[Call]]) -> list[Value]:
        """The object of the first, if there is one."""
        history = next(constructions, None)
        if history is None or not isinstance(made := history[-1].receiver, Instance):
            return []
        self._makers[made.id] = history
        return [made]

    def evidence(self, histories: Sequence[Sequence[Call]], header: Header) -> Evidence:
        """Each history has a process of its own."""
        processes = tuple(Process("", "", header, {call.id: call for call in each}) for each in histories)
        return Evidence(processes, self.sources, self.symbols, self.types)


def combinations(choices: Choices) -> Iterator[dict[str, Value]]:
    """The first of each; then each other value by itself; then the second of each, and so on."""
    if not all(choices.values()):
        return
    first, seen = {name: values[0] for name, values in choices.items()}, set[bytes]()
    places = range(1, max(map(len, choices.values()), default=0))
    alone = (first | {name: values[at]} for at in places for name, values in choices.items() if at < len(values))
    together = ({name: values[at % len(values)] for name, values in choices.items()} for at in places)
    for row in (first, *alone, *together):
        given = {name: value for name, value in row.items() if value is not UNSET}
        if (mark := fingerprint(given)) not in seen:
            seen.add(mark)
            yield given
