"""Reads trace files into evidence. They are untrusted: a bad line is reported, and the rest is kept."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from testcarve.model.evidence import Evidence, Process
from testcarve.model.trace import (
    FORMAT,
    AnyRecord,
    Call,
    Counts,
    Flow,
    Header,
    LateEffect,
    Notice,
    Reached,
    Request,
    Schema,
    Setup,
    Source,
    Stop,
    Symbol,
    Type,
)
from testcarve.record.bounds import is_in_bounds, lines_of
from testcarve.record.trust import Trust

_DECODER = msgspec.json.Decoder(AnyRecord)
_COUNTS = ".counts.jsonl"


def read_evidence(root: Path, folders: Iterable[Path], language: str | None = None) -> Evidence:
    """One folder for each recording, oldest first. What was recorded of code that has changed since is left out."""
    gathering = _Gathering(Trust(root), language)
    for folder in folders:
        for path in sorted(folder.glob("*.jsonl")):
            if not path.name.endswith(_COUNTS):
                gathering.add(path)
    return gathering.evidence()


def last_executable(traces: Path, language: str) -> str | None:
    """The interpreter of the newest recording under `traces`. An imported one names none, nor does an idle process."""
    for path in sorted(traces.glob("*/*.jsonl"), reverse=True):
        with suppress(OSError, ValueError), path.open("rb") as file:
            header = _DECODER.decode(file.readline())
            if isinstance(header, Header) and header.language == language and header.executable and file.read(1):
                return header.executable
    return None


class _Gathering:
    def __init__(self, trust: Trust, language: str | None) -> None:
        self._trust, self._language = trust, language
        self._processes: list[Process] = []
        self._sources: dict[str, Source] = {}
        self._symbols: dict[str, Symbol] = {}
        self._types: dict[str, Type] = {}
        self._counts: Counter[str] = Counter()
        self._glimpses: Counter[str] = Counter()  # by a debugger, of calls that a recorder may have counted too
        self._undercounted: set[str] = set()
        self._branches: set[str] = set()
        self._changed: dict[str, Symbol] = {}
        self._current: set[str] = set()  # files that were recorded as they are now
        self._notices: list[str] = []

    def evidence(self) -> Evidence:
        gone = {s.id for s in self._changed.values() if s.path in self._current and not self._trust.mentions(s)}
        return Evidence(
            tuple(self._processes),
            self._sources,
            self._symbols,
            self._types,
            dict(self._counts | self._glimpses),
            frozenset(self._branches),
            frozenset(self._changed.keys() - self._symbols.keys() - gone),
            tuple(dict.fromkeys(self._notices)),
            frozenset({*self._undercounted, *(self._glimpses - self._counts)}),
        )

    def add(self, path: Path) -> None:
        lines = self._records(path)
        header = next(lines, None)
        if isinstance(header, Header) and self._language not in (None, header.language):
            return
        records = list(lines)
        if not isinstance(header, Header):
            self._notices.append(f"{_shown(path)} has no header, and was left out")
            return
        if header.format > FORMAT:
            self._notices.append(f"{_shown(path)} is from a newer testcarve, and was left out; upgrade to read it")
            return
        counted = path.with_name(path.stem + _COUNTS)
        records += self._records(counted) if counted.exists() else []

        sources = {r.path: r for r in records if isinstance(r, Source) and self._trust.lines(r.path) is not None}
        edited = {path for path, source in sources.items() if not self._trust.is_unchanged(source)}
        declared = [r for r in records if isinstance(r, Symbol)]
        symbols = {s.id: s for s in declared if s.path in sources and (s.path not in edited or self._trust.holds(s))}
        self._changed |= {symbol.id: symbol for symbol in declared if symbol.id not in symbols}
        self._current |= sources.keys() - edited
        calls = _trusted(_calls(records), set(symbols))

        counts = Counter(call.symbol for call in calls.values() if not call.lacks_outcome)
        self._glimpses.update(call.symbol for call in calls.values() if call.quality == "debugger")
        for record in records:
            if isinstance(record, Type):
                self._types[record.name] = record
            elif isinstance(record, Reached) and record.branch.rpartition("@")[0] in symbols:
                self._branches.add(record.branch)
            elif isinstance(record, Counts):
                counts |= Counter({symbol: n for symbol, n in record.calls.items() if symbol in symbols})
            elif isinstance(record, Notice):
                self._notices.append(record.text)
        self._counts += counts
        final = next((record for record in records if isinstance(record, Counts) and record.final), None)
        self._undercounted.update(final.at_least if final else counts)
        self._symbols |= symbols
        for name, source in sources.items():  # a file that was also imported is no mere script
            if name not in self._sources or self._sources[name].script:
                self._sources[name] = source
        setups = tuple(r for r in records if isinstance(r, Setup))
        flows = {r.id: r for r in records if isinstance(r, Flow)}
        spoilt = {r.flow for r in records if isinstance(r, Call) and r.id not in calls}
        requests = tuple(r for r in records if isinstance(r, Request) and r.flow not in spoilt)
        schemas = tuple(r for r in records if isinstance(r, Schema))
        stops = tuple(r for r in records if isinstance(r, Stop))
        self._processes.append(
            Process(path.parent.name, path.stem, header, calls, setups, flows, bool(edited), requests, schemas, stops)
        )

    def _records(self, path: Path) -> Iterator[AnyRecord]:
        left_out: dict[str, list[int]] = {"is damaged": [], "has a value that is too large or too deep": []}
        damaged, oversized = left_out.values()
        try:
            with path.open("rb") as file:
                for number, line in enumerate(lines_of(file), 1):
                    if not is_in_bounds(line):
                        oversized.append(number)
                        continue
                    try:
                        yield _DECODER.decode(line)
                    except (msgspec.DecodeError, UnicodeDecodeError):
                        damaged.append(number)
        except OSError as error:
            self._notices.append(f"{_shown(path)} cannot be read: {error.strerror}")
        for why, numbers in left_out.items():
            more = f" and {len(numbers) - 1} more" if len(numbers) > 1 else ""
            self._notices += [f"{_shown(path)} {why} at line {n}{more}; the rest of it was kept" for n in numbers[:1]]


def _calls(records: list[AnyRecord]) -> dict[int, Call]:
    calls = {record.id: record for record in records if isinstance(record, Call)}
    for reached in (record for record in records if isinstance(record, Reached)):
        for number in calls.keys() & reached.within:
            calls[number] = msgspec.structs.replace(calls[number], novel=(*calls[number].novel, reached.branch))
    for late in (record for record in records if isinstance(record, LateEffect) and record.call in calls):
        call, effect = calls[late.call], late.effect
        calls[call.id] = msgspec.structs.replace(call, effects=(*call.effects, effect), end=max(call.end, effect.at))
    return calls


def _trusted(calls: dict[int, Call], symbols: set[str]) -> dict[int, Call]:
    """Without the calls of changed code, and those that are known to have run it."""
    spoilt: set[int] = set()
    for call in calls.values():
        if call.symbol not in symbols or (call.wraps and call.wraps not in symbols):
            above: Call | None = call
            while above is not None and above.id not in spoilt:
                spoilt.add(above.id)
                above = calls.get(above.parent)
    return {number: call for number, call in calls.items() if number not in spoilt and call.parent < number}


def _shown(path: Path) -> str:
    return f"trace {path.parent.name}/{path.name}"
