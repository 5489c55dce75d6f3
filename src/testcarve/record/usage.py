"""How much real runs use each function. A recording is summed up once, since reading it whole is slow."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from testcarve.model.digests import content_digest
from testcarve.model.protection import RealUse
from testcarve.model.trace import Symbol
from testcarve.record.tally import Tally
from testcarve.record.trust import Trust

_decode_symbol = msgspec.json.Decoder(Symbol).decode


class Summary(msgspec.Struct, frozen=True):
    stamp: str  # differs once the recording has grown
    calls: dict[str, int]
    is_exact: bool
    symbols: dict[str, Symbol]


def summary_of(folder: Path, known: Summary | None) -> Summary:
    files = sorted(folder.glob("*.jsonl"))
    stamp = content_digest(ascii([(file.name, file.stat().st_size, file.stat().st_mtime) for file in files]).encode())
    if known is not None and known.stamp == stamp:
        return known
    tally = Tally(folder)
    tally.catch_up()
    calls, is_exact = tally.counts()
    symbols = {}
    for file in files:
        with file.open("rb") as lines:
            for line in (line for line in lines if b'"first_line"' in line):
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    symbol = _decode_symbol(line)
                    symbols[symbol.id] = replace(symbol, parameters=(), branches=())
    return Summary(stamp, dict(calls), is_exact, {id: symbol for id, symbol in symbols.items() if id in calls})


class Usage:
    """Calls count even if the function has been edited since."""

    def __init__(self, root: Path, summaries: Iterable[Summary]) -> None:
        self.summaries, self._trust = list(summaries), Trust(root)

    def of(self, symbol: str) -> RealUse:
        using = [summary for summary in self.summaries if summary.calls.get(symbol)]
        return RealUse(sum(each.calls[symbol] for each in using), all(each.is_exact for each in using), len(using))

    def is_recorded(self, symbol: str) -> bool:
        """As it is now, so that tests can be made of it."""
        return any(self._trust.holds(each.symbols[symbol]) for each in self.summaries if symbol in each.symbols)
