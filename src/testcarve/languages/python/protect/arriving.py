"""The proofs that tests bring with them from `generate`, before any run has made them known."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from testcarve.languages.marks import mark
from testcarve.languages.python.impact.index import Index
from testcarve.languages.python.impact.modules import Modules
from testcarve.languages.python.impact.outlining import Outlines
from testcarve.languages.python.protect.code import id_of, unit_of
from testcarve.languages.python.protect.marks import footing, function_digest
from testcarve.model.digests import content_digest
from testcarve.model.outcomes import Fault
from testcarve.model.protection import Proof, Proofs, Witness

_OF_A_FOLDER = ("conftest.py", "__init__.py")


class Catcher(NamedTuple):
    test: str  # `path::Class.name`, or as its runner has it
    reached: frozenset[str]
    faults: Iterable[Fault]


def proofs_of(
    catchers: list[Catcher], written: Mapping[str, bytes], read: Callable[[str], bytes | None], outlines: Outlines
) -> Proofs:
    """`written` has the files that are about to be, and `read` gives any other as the faults were tried on it."""
    ran: dict[str, set[str]] = defaultdict(set)
    caught: dict[str, dict[str, Fault]] = defaultdict(dict)
    for catcher in catchers:
        ran[test := unit_of(catcher.test)].update(spot.rpartition("@")[0] for spot in catcher.reached)
        for fault in sorted(catcher.faults, key=lambda fault: (fault.at_import, fault.line)):
            caught[fault.symbol].setdefault(test, fault)
            ran[test].add(fault.symbol)
    paths = {id.partition("::")[0] for test, symbols in ran.items() for id in (test, *symbols) if id}
    paths |= {posixpath.join(folder, name) for p in paths for folder in _above(p) for name in _OF_A_FOLDER}
    sources = {path: source for path in sorted(paths) if (source := written.get(path) or read(path)) is not None}
    found = dict(zip(sources, outlines.learn(list(sources.values())), strict=True))
    index = Index(found, Modules(found))

    witnesses, footings = {}, {}
    for test in (test for test in ran if test in index.units):
        source = sources[test.partition("::")[0]]
        data = (p for p in written if not p.endswith(".py") and posixpath.basename(p).encode() in source)
        marks = sorted(footing(index, test, ran[test]) | {mark(path, content_digest(written[path])) for path in data})
        footings[name := content_digest("".join(marks).encode())] = marks
        witnesses[test] = Witness(id_of(test), footing=name)
    proofs = {}
    for symbol, faults in caught.items():
        if symbol in index.units and (tests := [test for test in faults if test in witnesses]):
            reason = f"{id_of(tests[0])} fails with a fault in it ({faults[tests[0]].description})"
            digest = function_digest(index, index.units[symbol])
            proofs[symbol] = Proof(digest, "caught", reason, tuple(witnesses[test] for test in tests))
    return Proofs(proofs, footings)


def _above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]
