"""Lays tests out file by file."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from testcarve.model.outcomes import Chosen, Layout
from testcarve.model.trace import Symbol


def file_by_file(
    tests: Iterable[Chosen],
    symbol_of: Callable[[Chosen], Symbol],
    file_for: Callable[[str], str],
    lay_out: Callable[[str, list[Chosen]], Layout],
) -> Layout:
    """In the order of the code that they test. `file_for` gives the file for the tests of a source."""
    by_file: dict[str, list[Chosen]] = defaultdict(list)
    for test in sorted(tests, key=lambda test: (symbol_of(test).path, symbol_of(test).first_line)):
        by_file[file_for(symbol_of(test).path)].append(test)
    layouts = [lay_out(path, own) for path, own in by_file.items()]
    return Layout(
        {path: content for each in layouts for path, content in each.files.items()},
        {test: id for each in layouts for test, id in each.tests.items()},
        tuple(test for each in layouts for test in each.too_long),
    )
