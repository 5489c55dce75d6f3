"""All that the recordings say, gathered for the carver."""

from __future__ import annotations

from dataclasses import dataclass, field

from testcarve.model.trace import Call, Flow, Header, Request, Schema, Setup, Source, Stop, Symbol, Type


@dataclass(frozen=True, eq=False)
class Process:
    """The calls of one process. Call ids and object serials mean nothing outside it."""

    recording: str
    name: str
    header: Header
    calls: dict[int, Call]
    setups: tuple[Setup, ...] = ()
    flows: dict[str, Flow] = field(default_factory=dict)
    outdated: bool = False  # some file that it loaded has changed since
    requests: tuple[Request, ...] = ()
    schemas: tuple[Schema, ...] = ()
    stops: tuple[Stop, ...] = ()


@dataclass(frozen=True)
class Evidence:
    processes: tuple[Process, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)
    symbols: dict[str, Symbol] = field(default_factory=dict)  # only those whose code is unchanged
    types: dict[str, Type] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    branches: frozenset[str] = frozenset()
    changed: frozenset[str] = frozenset()  # symbols that were recorded only before an edit
    notices: tuple[str, ...] = ()
    undercounted: frozenset[str] = frozenset()  # symbols whose counts are lower bounds

    @property
    def executable(self) -> str | None:
        """Of the last process that ran the project's code. A recorded terminal starts other programs too."""
        ran = (process.header.executable for process in reversed(self.processes) if process.calls or process.requests)
        return next(filter(None, ran), None)
