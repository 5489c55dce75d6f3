"""The proofs that tests bring with them from `generate`, before any run has made them known."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from testcarve.languages.javascript.markers import marked_tests
from testcarve.languages.javascript.reading import ask
from testcarve.languages.javascript.suite.outlines import Outline, Unit
from testcarve.languages.outlined import unit_mark
from testcarve.model.digests import content_digest
from testcarve.model.outcomes import Fault, Verified
from testcarve.model.protection import Proof, Proofs, Witness


def proofs_of(catchers: Iterable[tuple[str, Verified, Iterable[Fault]]], read: Callable[[str], bytes | None]) -> Proofs:
    """Each catcher is a test's file, the test, and the faults that it catches. `read` gives a file as it will be."""
    catchers = list(catchers)
    paths = {path for path, _, _ in catchers}
    paths |= {spot.partition("::")[0] for _, test, _ in catchers for spot in test.replay.reached}
    sources = {path: source for path in sorted(paths) if (source := read(path)) is not None}
    outlines = dict(zip(sources, ask("outline", list(sources.items()), Outline), strict=True))
    functions = {path: {u.name: u for u in outline.units if u.kind == "function"} for path, outline in outlines.items()}

    def unit_of(symbol: str) -> Unit | None:
        path, _, name = symbol.partition("::")
        while name and name not in functions.get(path, ()):  # an anonymous function is a part of the one around it
            name = name.rpartition(".")[0]
        return functions[path][name] if name else None

    footings: dict[str, list[str]] = {}
    caught: dict[tuple[str, Unit], dict[Witness, Fault]] = defaultdict(dict)
    for path, test, faults in catchers:
        for own in (each for each in marked_tests(sources[path], outlines[path]) if each.key == test.key):
            symbols = {spot.rpartition("@")[0] for spot in test.replay.reached}
            ran = {(path, own.unit), *((s.partition("::")[0], unit) for s in symbols if (unit := unit_of(s)))}
            marks = sorted({unit_mark(file, each) for file, unit in ran for each in _footing(unit, outlines[file])})
            footings[name := content_digest("".join(marks).encode())] = marks
            for fault in faults:
                if unit := unit_of(fault.symbol):
                    caught[fault.path, unit].setdefault(Witness(f"{path}::{own.unit.name}", footing=name), fault)
    proofs = {}
    for (path, unit), witnesses in caught.items():
        first, fault = next(iter(witnesses.items()))
        reason = f"{first.test} fails with a fault in it ({fault.description})"
        proofs[f"{path}::{unit.name}"] = Proof(unit.digest, "caught", reason, tuple(witnesses))
    return Proofs(proofs, footings)


def _footing(unit: Unit, outline: Outline) -> list[Unit]:
    """It, the variables of its module that it reads, and for a function the rest of that module's own code."""
    found = [unit, *outline.units[: unit.kind == "function"]]
    for reader in found:
        found += (u for u in outline.units if u.kind == "binding" and u.name in reader.names and u not in found)
    return found
