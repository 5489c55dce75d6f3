"""Names for code as it is now, which an edit takes away and a comment does not."""

from collections.abc import Iterable, Iterator

from testcarve.languages.python.impact.index import Index, Placed
from testcarve.model.digests import content_digest


def mark(name: str, digest: str) -> str:
    return content_digest(f"{name} {digest}".encode(errors="replace"))[:12]


def unit_mark(placed: Placed) -> str:
    return mark(placed.id, placed.unit.digest + placed.unit.shape)


def function_digest(index: Index, function: Placed) -> str:
    """Of its body, its parameters and its decorators."""
    definition = index.units.get(f"{function.id}@def")
    return unit_mark(function) + (unit_mark(definition) if definition else "")


def footing(index: Index, test: str, ran: Iterable[str]) -> set[str]:
    """The marks of a test's unit, of the functions that it `ran`, and of the statements that those rely on."""
    path = test.partition("::")[0]
    beside = (Placed(path, unit) for unit in index.outlines[path].functions())
    supporting = [each.id for each in beside if each.unit.member.lower().startswith(("setup", "teardown"))]
    found = {id: index.units[id] for id in (test, *supporting, *ran) if id in index.units}
    waiting = list(found.values())
    while waiting:
        for needed in _needs(index, waiting.pop(), path):
            if needed.id not in found:
                found[needed.id] = needed
                waiting.append(needed)
    return set(map(unit_mark, found.values()))


def _needs(index: Index, placed: Placed, test_file: str) -> Iterator[Placed]:
    path, unit = placed
    ids = [f"{placed.id}@def", f"{path}::{unit.owner}@class"]
    if unit.kind == "def" and path == test_file:
        ids.append(placed.id.removesuffix("@def"))
    yield from (index.units[id] for id in ids if id in index.units)
    if unit.kind == "class":
        inside = (each for each in index.outlines[path].units if f"{each.owner}@class" == unit.name)
        yield from (Placed(path, each) for each in inside if each.kind == "statement")
    for chain in unit.reads:
        yield from (Placed(path, binder) for binder in index.names.binders(path, chain.partition(".")[0]))
        yield from index.definitions(placed, chain)
