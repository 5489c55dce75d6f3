"""Compares two outlines of a file."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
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


def _moved(old: dict[str, Unit], new: dict[str, Unit]) -> Iterator[str]:
    """The order of imports and of plain definitions does not matter, unless two bind one name."""
    bindings = Counter((unit.owner, name) for unit in new.values() for name in unit.binds)

    def in_order(units: dict[str, Unit]) -> list[str]:
        return [name for name, unit in units.items() if name in old and name in new and matters(unit)]

    def matters(unit: Unit) -> bool:
        is_plain = unit.kind == "import" or (unit.kind in ("def", "class") and not unit.decorators and not unit.bases)
        is_rebound = any(bindings[unit.owner, name] > 1 for name in unit.binds)
        return unit.kind != "function" and (not is_plain or is_rebound or "*" in unit.binds)

    before, after = in_order(old), in_order(new)
    if before != after:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            yield from () if tag == "equal" else (*before[start:end], *after[new_start:new_end])
