"""Coverage as an LCOV tracefile."""

from collections import Counter
from collections.abc import Iterable, Iterator

from testcarve.model.coverage import FileCoverage, coverage_totals


def lcov(files: Iterable[FileCoverage]) -> str:
    """Only whether a line ran is known, so each count is 0 or 1."""
    return "".join(f"{line}\n" for file in files if file.lines for line in _record(file))


def _record(file: FileCoverage) -> Iterator[str]:
    totals = coverage_totals([file])
    missed_lines, missed_branches = set(file.missed_lines), set(file.missed_branches)
    yield "TN:"
    yield f"SF:{file.path}"
    seen: Counter[int] = Counter()
    for start, end in sorted(file.branches):
        taken = "-" if start in missed_lines else int((start, end) not in missed_branches)
        yield f"BRDA:{start},0,{seen[start]},{taken}"
        seen[start] += 1
    yield f"BRF:{totals.branches}"
    yield f"BRH:{totals.branches_covered}"
    for line in sorted(file.lines):
        yield f"DA:{line},{int(line not in missed_lines)}"
    yield f"LF:{totals.lines}"
    yield f"LH:{totals.lines_covered}"
    yield "end_of_record"
