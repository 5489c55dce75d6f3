"""Keeps each test's share of the coverage, so that a partial run replaces only its own."""

from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from zlib import crc32

from testcarve.model.coverage import Arc, FileArcs


def blank_arcs(content: bytes, digest: str) -> FileArcs:
    return FileArcs(digest, tuple(crc32(line.strip()) & 0xFFFF for line in content.splitlines()))


def carried_over(old: FileArcs, new: FileArcs) -> tuple[dict[str, set[Arc]], set[str]]:
    """The arcs of each context at the line numbers of the `new` text, and the contexts that lost some on the way."""
    arcs = {context: {old.arcs[number] for number in numbers} for context, numbers in old.taken.items()}
    if old.digest == new.digest:
        return arcs, set()
    moves: dict[int, int] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old.marks, new.marks, autojunk=False).get_opcodes():
        if end - start == new_end - new_start:
            moves.update(zip(range(start + 1, end + 1), range(new_start + 1, new_end + 1), strict=True))
    moves |= {-line: -moved for line, moved in moves.items()}

    def moved(arc: Arc) -> Arc | None:
        # The way into a module and out of it is at line 1, whatever is there.
        start, end = (-1 if line == -1 and moves.get(-1) is None else moves.get(line) for line in arc)
        return None if start is None or end is None else (start, end)

    found = {arc: moved(arc) for arc in old.arcs}
    kept = {context: {each for arc in taken if (each := found[arc])} for context, taken in arcs.items()}
    return kept, {context for context, taken in arcs.items() if len(kept[context]) < len(taken)}


def with_arcs(blank: FileArcs, taken: Mapping[str, Collection[Arc]]) -> FileArcs:
    arcs = sorted({arc for found in taken.values() for arc in found})
    numbers = {arc: number for number, arc in enumerate(arcs)}
    by_context = {context: sorted(map(numbers.__getitem__, found)) for context, found in taken.items() if found}
    return FileArcs(blank.digest, blank.marks, tuple(arcs), by_context)
