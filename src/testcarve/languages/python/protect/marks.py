"""Names for code as it is now, which an edit takes away and a comment does not."""

import posixpath
from collections.abc import Iterable, Iterator

from testcarve.languages.marks import mark
from testcarve.languages.python.impact.index import Index, Placed
from testcarve.languages.python.impact.units import Unit
from testcarve.languages.python.stack import is_test_file


def unit_mark(placed: Placed) -> str:
    return mark(placed.id, placed.unit.digest + placed.unit.shape)


def function_digest(index: Index, function: Placed) -> str:
    """Of its body, its parameters and its decorators."""
    definition = index.units.get(f"{function.id}@def")
    return unit_mark(function) + (unit_mark(definition) if definition else "")


def footing(index: Index, test: str, ran: Iterable[str]) -> set[str]:
    """The marks of a test's unit, of the functions that it `ran`, and of the statements that those rely on."""
    path = test.partition("::")[0]
    serving = [file for file in index.outlines if file == path or _is_conftest_of(file, path)]
    beside = (Placed(file, unit) for file in serving for unit in index.outlines[file].functions())
    supporting = [each.id for each in beside if _sets_up(each.unit)]
    found = {id: index.units[id] for id in (test, *supporting, *ran) if id in index.units}
    waiting = list(found.values())
    while waiting:
        for needed in _needs(index, waiting.pop(), path):
            if needed.id not in found:
                found[needed.id] = needed
                waiting.append(needed)
    return set(map(unit_mark, found.values()))


def _is_conftest_of(file: str, path: str) -> bool:
    return posixpath.basename(file) == "conftest.py" and path.startswith(file.removesuffix("conftest.py"))


def _sets_up(function: Unit) -> bool:
    is_fixture = any("fixture" in name for name in function.decorators)
    return is_fixture or function.member.lower().startswith(("setup", "teardown"))


def _needs(index: Index, placed: Placed, test_file: str) -> Iterator[Placed]:
    path, unit = placed
    ids = [f"{placed.id}@def", f"{path}::{unit.owner}@class"]
    if unit.kind == "def" and (path == test_file or is_test_file(path)):
        ids.append(placed.id.removesuffix("@def"))
    yield from (index.units[id] for id in ids if id in index.units)
    if unit.kind == "class":
        inside = (each for each in index.outlines[path].units if f"{each.owner}@class" == unit.name)
        yield from (Placed(path, each) for each in inside if each.kind == "statement")
    for chain in unit.reads:
        yield from (Placed(path, binder) for binder in index.names.binders(path, chain.partition(".")[0]))
        yield from index.definitions(placed, chain)
