"""The functions' verdicts, summed up for each file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec import Struct

from testcarve.model.protection import FunctionVerdict, Gap, Verdict

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class FileProtection(Struct, frozen=True):
    path: str
    totals: dict[Verdict, int]
    functions: list[FunctionVerdict]


class Protection(Struct, frozen=True):
    totals: dict[Verdict, int]
    files: list[FileProtection]
    gaps: list[Gap]
    problem: str = ""  # why nothing is known


def protection_by_file(functions: Sequence[FunctionVerdict], gaps: Iterable[Gap], problem: str = "") -> Protection:
    by_path = defaultdict(list)
    for function in functions:
        by_path[function.symbol.partition("::")[0]].append(function)
    files = [FileProtection(path, _totals(found), found) for path, found in sorted(by_path.items())]
    return Protection(_totals(functions), files, list(gaps), problem)


def _totals(functions: Iterable[FunctionVerdict]) -> dict[Verdict, int]:
    counts = Counter(function.verdict for function in functions)
    return {verdict: counts[verdict] for verdict in VERDICTS}
