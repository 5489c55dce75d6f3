"""Decides what to assert of a table, from its rows before a request and after two replays of it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import UNSET

from testcarve.model.scenarios import Check, Scenario
from testcarve.model.services import Field
from testcarve.model.values import Access, Items, Value, Var, Varying, fingerprint, size, walk
from testcarve.verify.varying import steady

_MOST_ROWS = 12
_FEW_COLUMNS = 6
_LONGEST_CELL = 200
_SECRET = re.compile(r"pass|secret|token|hash", re.IGNORECASE)

_Rows = list[tuple[Value, ...]]


def row_checks(scenario: Scenario, probe: Var, before: Value, here: Value, elsewhere: Value) -> Iterator[Check]:
    """A table that changed is checked without its ids and times. One that did not is checked only for a fault."""
    model = scenario.service and scenario.service.model(str(probe.path[0].key))
    old, ours, theirs = _rows(before), _rows(here), _rows(elsewhere)
    if not model or len(ours) != len(theirs) or any(len(row) != len(model.fields) for row in (*old, *ours, *theirs)):
        return
    is_ordered = len(ours) < 2 or fingerprint(_keys(ours, model.key, model.fields)) == fingerprint(
        _keys(theirs, model.key, model.fields)
    )
    is_ordered |= any(field.is_counted for field in model.fields)
    columns = [[row[at] for row in ours] for at in range(len(model.fields))]
    others = [[row[at] for row in theirs] for at in range(len(model.fields))]
    usable = [
        at
        for at, field in enumerate(model.fields)
        if not (field.is_counted or field.is_stamped) and _is_steady(columns[at], others[at], is_ordered, field)
    ]
    label = [at for at in usable if any(isinstance(cell, str) and cell for cell in columns[at])][:1] or usable[:1]
    known = set(map(fingerprint, old))
    new = [row for row in ours if fingerprint(row) not in known]
    is_changed = bool(new) or len(old) != len(ours)

    def subject(chosen: Sequence[int], *more: Access) -> Var:
        names = Items("list", tuple(model.fields[at].name for at in sorted(chosen)))
        return Var(probe.name, (probe.path[0], Access("columns", names), *more))

    def check(chosen: Sequence[int], optional: bool) -> Check:
        if not chosen or len(ours) > _MOST_ROWS:
            return Check(subject([0], Access("length")), len(ours), optional=optional or len(old) == len(ours))
        rows = tuple(Items("tuple", tuple(row[at] for at in sorted(chosen))) for row in ours)
        return Check(subject(chosen), Items("list", rows), "equals" if is_ordered else "unordered", optional=optional)

    if len(ours) > len(old):
        telling = [at for at in usable if not all(_is_default(row[at], model.fields[at]) for row in new)]
    else:
        telling = [
            at
            for at in usable
            if len(old) == len(ours) and fingerprint([r[at] for r in old]) != fingerprint(columns[at])
        ]
    is_telling = bool(telling) or len(old) != len(ours)
    shown = (
        usable
        if len(usable) <= _FEW_COLUMNS and len(ours) > len(old)
        else list(dict.fromkeys([*label, *telling]))[: 2 * _FEW_COLUMNS]
    )
    yield check(shown, optional=not (is_changed and is_telling))
    if scenario.act.member != "GET" and len(ours) <= _MOST_ROWS:
        yield from (check([at], optional=True) for at in usable if at not in shown and ours)


def _rows(value: Value) -> _Rows:
    return [row.items for row in value.items if isinstance(row, Items)] if isinstance(value, Items) else []


def _keys(rows: _Rows, key: Sequence[str], fields: Sequence[Field]) -> list[list[Value]]:
    return [[cell for cell, field in zip(row, fields, strict=True) if field.name in key] for row in rows]


def _is_steady(ours: list[Value], theirs: list[Value], is_ordered: bool, field: Field) -> bool:
    if not is_ordered:
        ours, theirs = sorted(ours, key=fingerprint), sorted(theirs, key=fingerprint)
    agreed = steady(Items("list", tuple(ours)), Items("list", tuple(theirs)))
    is_secret = _SECRET.search(field.name) and any(isinstance(cell, str) and len(cell) > 20 for cell in ours)
    is_brief = all(size(cell) <= _LONGEST_CELL for cell in ours)
    return is_brief and not is_secret and not any(isinstance(part, Varying) for part in walk(agreed))


def _is_default(cell: Value, field: Field) -> bool:
    return cell is None if field.default is UNSET else fingerprint(cell) == fingerprint(field.default)
