"""Sums up a recording while it grows, without building its values."""

from collections import Counter, defaultdict
from pathlib import Path

import msgspec


class _Line(msgspec.Struct, gc=False):
    """The few fields of any record that matter here."""

    r: str
    symbol: str = ""
    quality: str = ""
    path: str = ""
    kind: str = ""
    text: str = ""
    argv: tuple[str, ...] = ()
    calls: dict[str, int] = {}
    final: bool = False
    supporting: bool = False
    at_least: tuple[str, ...] = ()


_decode = msgspec.json.Decoder(_Line).decode
_COUNTS = ".counts.jsonl"


class Tally:
    def __init__(self, folder: Path) -> None:
        self.kept = 0  # calls that were written down for their own sake
        self.requests = 0  # likewise
        self.observed = 0  # a debugger's stops, and tasks that ended
        self.programs: list[tuple[str, ...]] = []  # the arguments of each process that loaded the recorder
        self.sources: dict[str, None] = {}
        self.notices: dict[str, None] = {}
        self.folder = folder
        self._read: dict[Path, int] = {}
        self._calls: dict[Path, Counter[str]] = defaultdict(Counter)
        self._glimpses: Counter[str] = Counter()  # by a debugger, of calls that a recorder may have counted too

    @property
    def processes(self) -> int:
        """Those that made a call."""
        return len(self._calls)

    def catch_up(self) -> int:
        """Reads what is new, and returns the number of calls kept so far."""
        for path in sorted(self.folder.glob("*.jsonl")):
            read = self._read.get(path, 0)
            if not path.name.endswith(_COUNTS) and path.stat().st_size > read:
                with path.open("rb") as file:
                    file.seek(read)
                    for line in file:
                        if not line.endswith(b"\n"):
                            break  # it is still being written
                        read += len(line)
                        self._add(path, _parsed(line))
                self._read[path] = read
        return self.kept

    def counts(self) -> tuple[Counter[str], bool]:
        """The calls of each function, and whether those are all of them.

        A process that was killed may have written more than it last counted.
        """
        total: Counter[str] = Counter()
        is_exact = True
        for path in self._read:
            counted = path.with_name(path.stem + _COUNTS)
            saved = _parsed(counted.read_bytes()) if counted.exists() else _Line("counts")
            if calls := self._calls.get(path, Counter()) | Counter(saved.calls):
                total += calls
                is_exact = is_exact and saved.final and not saved.at_least
        return total | self._glimpses, is_exact and not self._glimpses - total

    def _add(self, path: Path, line: _Line) -> None:
        if line.r == "call" and line.quality == "debugger":
            self._glimpses[line.symbol] += 1
        elif line.r == "stop" or line.kind == "task":
            self.observed += 1
        elif line.r == "call":
            self.kept += not line.supporting
            self._calls[path][line.symbol] += line.quality != "late"
        elif line.r == "request":
            self.requests += 1
        elif line.r == "header":
            self.programs.append(line.argv)
        elif line.r == "source":
            self.sources[line.path] = None
        elif line.r == "notice":
            self.notices[line.text] = None


def _parsed(line: bytes) -> _Line:
    try:
        return _decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _Line("notice", text="a line of the trace is damaged; the rest of it was kept")
