"""Reads what the processes of a run write down, while they do."""

import time
from collections import defaultdict
from pathlib import Path
from threading import RLock

import msgspec

from testcarve.model.coverage import Arc
from testcarve.model.impact import Link
from testcarve.model.suite import FAILING, Result


class _Record(msgspec.Struct, gc=False):
    r: str
    id: str = ""
    context: str = ""
    new: list[Link] = []
    links: list[int] = []
    kind: str = ""
    values: list[str] = []
    result: Result | None = None
    tests: list[tuple[str, int, str, str]] = []
    chosen: list[int] = []
    others: list[str] = []
    whole_files: bool = False
    arcs: dict[str, list[Arc]] = {}


class Journal:
    """One process. Its links are known by their numbers."""

    def __init__(self) -> None:
        self.read = 0
        self.links: list[Link] = []
        self.trails: dict[str, set[int]] = defaultdict(set)
        self.arcs: dict[str, dict[str, set[Arc]]] = defaultdict(lambda: defaultdict(set))
        self.running: tuple[str, float] | None = None  # a test, and when it was first seen to run
        self.has_finished = False


class Journals:
    def __init__(self, folder: Path) -> None:
        self.leaders: dict[str, Journal] = defaultdict(Journal)
        self.children: dict[str, Journal] = defaultdict(Journal)
        self.facts: dict[str, set[str]] = defaultdict(set)
        self.results: dict[str, Result] = {}
        self.found: dict[str, Result] = {}
        self.chosen: dict[str, None] = {}
        self.left_out: set[str] = set()
        self.has_collected = self.whole_files = False
        self.read = 0  # bytes, of all of them
        self.lock = RLock()
        self.folder = folder
        self._decode = msgspec.json.Decoder(_Record).decode_lines

    def catch_up(self, with_children: bool = False) -> None:
        with self.lock:
            for path in self.folder.glob("*.jsonl"):
                self._read(path, self.leaders[path.name])
            for path in self.folder.glob("*/*.jsonl") if with_children else ():
                self._read(path, self.children[path.name])

    def running(self) -> list[tuple[str, float]]:
        """Each test that has begun and not ended, with the seconds since then."""
        now = time.monotonic()
        return [(each.running[0], now - each.running[1]) for each in self.leaders.values() if each.running]

    def has_finished(self) -> bool:
        return bool(self.leaders) and all(journal.has_finished for journal in self.leaders.values())

    def _read(self, path: Path, journal: Journal) -> None:
        with open(path, "rb", buffering=0) as file:
            file.seek(journal.read)
            text = file.read()
        whole = text[: text.rfind(b"\n") + 1]  # the rest is still being written
        for record in self._decode(whole):
            self._add(record, journal)
        journal.read += len(whole)
        self.read += len(whole)

    def _add(self, record: _Record, journal: Journal) -> None:
        if record.r == "trail":
            journal.links += record.new
            journal.trails[record.context].update(record.links)
        elif record.r == "facts":
            self.facts[record.kind].update(record.values)
        elif record.r == "covered":
            for path, arcs in record.arcs.items():
                journal.arcs[record.context][path].update(arcs)
        elif record.r == "began":
            journal.running = record.id, time.monotonic()
        elif record.r == "ended" and record.result is not None:
            journal.running = None
            earlier = self.results.get(record.result.id)  # a runner may run one test twice
            is_kept = earlier is not None and (earlier.status in FAILING or record.result.status == "skipped")
            if record.result.retried or not is_kept:
                self.results[record.result.id] = record.result
        elif record.r == "collected":
            self.has_collected, self.whole_files = True, record.whole_files
            self.found |= {id: Result(id, "cancelled", line=n, group=g, name=name) for id, n, g, name in record.tests}
            self.chosen |= dict.fromkeys(record.tests[at][0] for at in record.chosen)
            self.left_out.update(record.others)
        elif record.r == "stopped":
            journal.running = None
        elif record.r == "finished":
            journal.has_finished = True
