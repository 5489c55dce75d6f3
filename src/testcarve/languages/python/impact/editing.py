"""Compares two outlines of a file."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from testcarve.languages.python.impact.units import Doc, Outline, Unit


class Edit(NamedTuple):
    """A statement that has no name of its own is never changed, but gone and new."""

    before: Unit | None
    after: Unit | None

    @property
    def unit(self) -> Unit:
        unit = self.after or self.before
        assert unit is not None
        return unit

    @property
    def is_of_parameters(self) -> bool:
        before, after = self
        return bool(before and after and before.digest == after.digest and before.shape != after.shape)


def edits(before: Outline, after: Outline) -> Iterator[Edit]:
    old, new = ({unit.name: unit for unit in outline.units} for outline in (before, after))
    moved = set(_moved(old, new))
    for name in {**old, **new}:
        edit = Edit(old.get(name), new.get(name))
        if name in moved or len({unit and (unit.digest, unit.shape) for unit in edit}) > 1:
            yield edit


def doc_edits(before: Outline, after: Outline) -> Iterator[tuple[Doc, Doc]]:
    old = {doc.name: doc for doc in before.docs}
    return ((old[doc.name], doc) for doc in after.docs if doc.name in old and old[doc.name].digest != doc.digest)


def reordered_imports(before: Outline, after: Outline) -> Iterator[Unit]:
    old, new = ({unit.name: unit for unit in outline.units if unit.kind == "import"} for outline in (before, after))
    return (
        new[name] for name in dict.fromkeys(_out_of_place([n for n in old if n in new], [n for n in new if n in old]))
    )


def _moved(old: dict[str, Unit], new: dict[str, Unit]) -> Iterator[str]:
    """The order of plain definitions does not matter, unless two bind one name."""
    bindings = Counter((unit.owner, name) for unit in new.values() for name in unit.binds)

    def in_order(units: dict[str, Unit]) -> list[str]:
        return [name for name, unit in units.items() if name in old and name in new and matters(unit)]

    def matters(unit: Unit) -> bool:
        is_plain = unit.kind in ("def", "class") and not (unit.decorators or unit.bases or "test" in unit.name.lower())
        is_rebound = any(bindings[unit.owner, name] > 1 for name in unit.binds)
        return unit.kind != "function" and (not (is_plain or unit.kind == "import") or is_rebound or "*" in unit.binds)

    def imports_before(units: dict[str, Unit]) -> dict[str, int]:
        """Of each statement that acts, as it may prepare for an import."""
        common = [unit for name, unit in units.items() if name in old and name in new]
        counts = accumulate(unit.kind == "import" for unit in common)
        pairs = zip(common, counts, strict=True)
        return {unit.name: count for unit, count in pairs if unit.kind == "statement" and (unit.acts or unit.writes)}

    yield from _out_of_place(in_order(old), in_order(new))
    yield from (name for name, _ in imports_before(old).items() ^ imports_before(new).items())


def _out_of_place(before: list[str], after: list[str]) -> Iterator[str]:
    if before != after:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            yield from () if tag == "equal" else (*before[start:end], *after[new_start:new_end])
