"""Numbers as people read them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime


def percent(covered: int, total: int) -> float | None:
    """Rounded down, so that 100 means all."""
    return covered * 1000 // total / 10 if total else None


def share(covered: int, total: int) -> str:
    return f"{percent(covered, total):.1f}%" if total else "-"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    return "{} min {} s".format(*divmod(round(seconds), 60))


def size(number: float) -> str:
    if number < 1024:
        return f"{number:.0f} B"
    for unit in ("KiB", "MiB"):
        number /= 1024
        if number < 1024:
            return f"{number:.1f} {unit}"
    return f"{number / 1024:.1f} GiB"


def moment(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).strftime("%Y-%m-%d %H:%M")


def tally(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts if number) or "no tests"


def arrow(changes: Mapping[str, float], name: str) -> str:
    """A rise or a fall, to follow a figure."""
    change = changes.get(name)
    return f" {'▲' if change > 0 else '▼'}{abs(change):,}" if change else ""


def line_ranges(missed: Iterable[int], lines: Sequence[int]) -> tuple[str, ...]:
    """A range runs on over lines that hold no statement."""
    position = {line: index for index, line in enumerate(sorted(lines))}
    spans: list[list[int]] = []
    for line in sorted(missed):
        if spans and position.get(line, -1) - 1 == position.get(spans[-1][1]):
            spans[-1][1] = line
        else:
            spans.append([line, line])
    return tuple(str(first) if first == last else f"{first}-{last}" for first, last in spans)
