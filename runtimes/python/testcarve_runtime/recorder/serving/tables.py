"""Copies each table as it stands when a request first names it: all of a small one, and of a big one what may matter.

Nothing here talks to a driver. It yields queries and is sent their rows, so that it serves asynchronous drivers too.
"""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from testcarve_runtime.recorder.serving.schemas import Layout, Query, Rows, Schema, quoted
from testcarve_runtime.snapshot import Snapshot

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

_SMALL = 30
_FIRST, _LAST, _MATCHING = 4, 12, 12
_MOST_ROWS = 80
_MOST_TABLES = 40
_ROOM_FOR_ROW = 600
_SIGN_INS = {"django_session"}  # it holds only credentials, and a test signs in anew

_WORD = re.compile(r"\w+")
_WRITE = re.compile(r"\b(?:INTO|UPDATE|DELETE\s+FROM)\s+(?:OR\s+\w+\s+)?(?:\S+\.)?\W?(\w+)", re.IGNORECASE)
_MARK = r"(?:\?\d*|%[sbt]|%\(\w+\)[sbt]|\$\d+|(?<![:\w]):\w+)"
_MARKS = re.compile(_MARK)
_COMPARED = re.compile(rf"(\w+)\W? *(?:=|\bIN *\(|= *ANY *\() *({_MARK}(?:[:\w]*, *{_MARK})*)", re.IGNORECASE)


class _Copy:
    def __init__(self, layout: Layout, schema: Schema) -> None:
        self.layout, self.schema = layout, schema
        self.rows: dict[str, Sequence[Any]] = {}  # by their text, as a row may hold a list
        self.is_whole = False
        self.is_named = False  # by a query; otherwise it has only the rows that others refer to
        self.is_written = False  # so rows that are read from now on may not be those from before
        self.asked: set[str] = set()


class Tables:
    def __init__(self, session: Session) -> None:
        self.cost = 0
        self._session = session
        self._copies: dict[tuple[str, str], _Copy] = {}

    def is_partial(self) -> bool:
        return any(copy.is_named and not copy.is_whole for copy in self._copies.values())

    def look(self, schema: Schema, sql: str, parameters: Any) -> Generator[Query, Rows, None]:
        """Before `sql` runs."""
        words = set(_WORD.findall(sql.lower()))
        words.update(*(schema.views[view] for view in words & schema.views.keys()))
        for name in sorted(words.intersection(schema.tables) - _SIGN_INS):
            if (copy := self._copy(schema, name)) is None or copy.is_written:
                continue
            if not copy.is_named:
                copy.is_named = True
                yield from self._take_first(copy)
            for column, value in () if copy.is_whole else _comparisons(sql, parameters):
                yield from self._take_matching(copy, column, value, _MATCHING)
        for name in _WRITE.findall(sql):
            if (schema.name, name.lower()) in self._copies:
                self._copies[schema.name, name.lower()].is_written = True

    def _copy(self, schema: Schema, name: str) -> _Copy | None:
        if (schema.name, name) not in self._copies and name in schema.tables and len(self._copies) < _MOST_TABLES:
            self._copies[schema.name, name] = _Copy(schema.tables[name], schema)
        return self._copies.get((schema.name, name))

    def _take_first(self, copy: _Copy) -> Generator[Query, Rows, None]:
        select, key = copy.schema.select(copy.layout), list(map(quoted, copy.layout.key))
        rows = yield f"{select} {'ORDER BY ' if key else ''}{', '.join(key)} LIMIT {_SMALL + 1}", ()
        copy.is_whole = len(rows) <= _SMALL
        if not copy.is_whole and key:
            rows = [*rows[:_FIRST], *(yield f"{select} ORDER BY {' DESC, '.join(key)} DESC LIMIT {_LAST}", ())]
        yield from self._add(copy, rows)

    def _take_matching(self, copy: _Copy, column: str, value: Any, most: int) -> Generator[Query, Rows, None]:
        question = repr((column, value))
        is_open = not (copy.is_whole or copy.is_written) and len(copy.rows) < _MOST_ROWS
        if is_open and column in copy.layout.columns and question not in copy.asked:
            copy.asked.add(question)
            condition = f"{quoted(column)} = {copy.schema.mark}"
            yield from self._add(
                copy, (yield f"{copy.schema.select(copy.layout)} WHERE {condition} LIMIT {most}", (value,))
            )

    def _add(self, copy: _Copy, rows: Rows) -> Generator[Query, Rows, None]:
        """With the rows that they refer to."""
        new = {text: row for row in rows if (text := repr(tuple(row))) not in copy.rows}
        copy.rows.update(new)
        for column, table, target in copy.layout.references:
            values = [row[copy.layout.columns.index(column)] for row in new.values()]
            for value in (value for value in values if value is not None):
                if parent := self._copy(copy.schema, table.lower()):
                    yield from self._take_matching(parent, target, value, 1)

    def records(self, driver: str) -> list[dict[str, Any]]:
        return [
            {
                "name": copy.layout.name,
                "engine": copy.schema.engine,
                "database": self._session.redactor.text(copy.schema.name),
                "driver": driver,
                "columns": copy.layout.columns,
                "key": copy.layout.key,
                "references": copy.layout.references,
                "rows": [self._taken(copy.layout.columns, row) for row in copy.rows.values()],
            }
            for copy in self._copies.values()
        ]

    def _taken(self, columns: list[str], row: Sequence[Any]) -> list[Any]:
        snapshot = Snapshot(self._session.world, _ROOM_FOR_ROW, reach=0)
        cells = (bytes(cell) if type(cell) is memoryview else cell for cell in row)
        taken = [value for _, value in snapshot.pairs(zip(columns, cells, strict=True))]
        self.cost += _ROOM_FOR_ROW - snapshot.left
        return taken


def _comparisons(sql: str, parameters: Any) -> Iterator[tuple[str, Any]]:
    """Each column that is compared with a parameter, and that parameter."""
    places = {mark.start(): number for number, mark in enumerate(_MARKS.finditer(sql))}
    for found in _COMPARED.finditer(sql):
        for mark in list(_MARKS.finditer(sql, *found.span(2)))[:_MATCHING]:
            label = mark[0].strip("?$:").removeprefix("%(").partition(")")[0]
            number = int(label) - 1 if label.isdigit() else places.get(mark.start(), -1)
            if type(parameters) is dict or isinstance(parameters, Mapping):
                value = parameters.get(label)
            else:
                value = (
                    parameters[number] if type(parameters) in (list, tuple) and 0 <= number < len(parameters) else None
                )
            for each in value[:_MATCHING] if type(value) is list else [value]:
                if type(each).__module__ in ("builtins", "uuid", "datetime", "decimal") and each is not None:
                    yield found[1], each
