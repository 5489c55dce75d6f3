"""The steps that fill a throwaway database with the rows that a request met."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import UNSET

from testcarve.carve.building import short_name, snake_case
from testcarve.carve.requests.cells import as_stored, converted
from testcarve.model.scenarios import Row
from testcarve.model.services import Field, Model, Service
from testcarve.model.trace import Stored
from testcarve.model.values import Cut, Foreign, Instance, Value, Var, fingerprint, walk

_Cells = dict[str, Value]  # by column
_Place = tuple[str, str, bytes]  # a table, a column, and a value in it


def plain_models(tables: Iterable[Stored]) -> tuple[Model, ...]:
    """For tables that no class stands for."""
    models: dict[str, Model] = {}
    for table in tables:
        is_counted = len(table.key) == 1 and table.key[0].lower() in ("id", "rowid", f"{table.name.lower()}_id")
        fields = tuple(Field(c, c, is_counted=is_counted and c in table.key) for c in table.columns)
        models[table.name] = Model(table.name, fields, table.key)
    return tuple(models.values())


class Rows:
    """A row comes after those that it refers to. In a circle, the reference that closes it is left out."""

    def __init__(self, service: Service, tables: Sequence[Stored], is_quiet: bool) -> None:
        self.steps: list[Row] = []
        self._service, self._is_quiet = service, is_quiet
        self._tables = {table.name: table for table in tables if service.model(table.name)}
        self._cells = {name: list(_cells_of(table)) for name, table in self._tables.items()}
        self._made: dict[int, Row | None] = {}  # by the identity of the cells
        self._names: Counter[str] = Counter()
        self._places: dict[_Place, _Cells] = {}
        for name, rows in self._cells.items():
            self._places |= {(name, c, fingerprint(value)): cells for cells in rows for c, value in cells.items()}
        self._heirs: dict[int, tuple[str, _Cells]] = {}  # a row that is only part of another's
        self._join_inherited()
        for name, rows in self._cells.items():
            for cells in rows:
                if not self._seeded(self._model(name), cells):
                    self._row(name, cells)

    def variable(self, table: str, key: str) -> Var | None:
        """For the row that has this key, as text."""
        for cells in self._cells.get(table, ()):
            own = [cells.get(column) for column in self._tables[table].key[:1]]
            texts = [str(part).replace("-", "") for part in walk(tuple(own)) if isinstance(part, str | int)]
            if key.replace("-", "") in texts and (row := self._row(table, cells)):
                return Var(row.name)
        return None

    def _model(self, table: str) -> Model:
        model = self._service.model(table)
        assert model is not None
        return model

    def _join_inherited(self) -> None:
        for name, table in self._tables.items():
            for parent in (self._tables[each] for each in self._model(name).parents if each in self._tables):
                for cells in self._cells[name] if table.key and parent.key else ():
                    if part := self._places.get((parent.name, parent.key[0], fingerprint(cells.get(table.key[0])))):
                        cells.update(part)
                        self._heirs[id(part)] = name, cells

    def _seeded(self, model: Model, cells: _Cells) -> bool:
        """Whether a new database has it already."""
        fields = [field for field in model.fields if field.name in (model.natural_key or model.key)]
        columns = [field.column for field in fields if not field.link] or [field.column for field in fields]
        own = fingerprint([cells.get(column) for column in columns])
        return any(fingerprint([dict(row).get(column) for column in columns]) == own for row in model.seeded)

    def _row(self, table: str, cells: _Cells) -> Row | None:
        if id(cells) in self._heirs:
            return self._row(*self._heirs[id(cells)])
        if id(cells) not in self._made:
            self._made[id(cells)] = None
            row = self._made[id(cells)] = self._new_row(self._model(table), cells)
            self.steps.append(row)
        return self._made[id(cells)]

    def _new_row(self, model: Model, cells: _Cells) -> Row:
        is_found = self._seeded(model, cells)
        fields = [field for field in model.fields if field.column in cells]
        if is_found:
            fields = [field for field in fields if field.name in (model.natural_key or model.key)]
        elif model.parents:
            fields = [field for field in fields if not field.is_counted or field.name in model.key]
        references = self._tables[model.table].references if model.table in self._tables else ()
        parents = [self._parent(table, target, cells.get(column)) for column, table, target in references]
        values = [pair for field in fields for pair in self._values(model, field, cells[field.column], is_found)]
        stem = snake_case(short_name(model.name) or model.table)
        self._names[stem] += 1
        return Row(
            f"{stem}_{self._names[stem]}",
            model.table,
            tuple(values),
            "find" if is_found else "quiet" if self._is_quiet else "create",
            tuple(parent.name for parent in parents if parent and not any(field.link for field in fields)),
        )

    def _parent(self, table: str, column: str, value: Value) -> Row | None:
        cells = self._places.get((table, column, fingerprint(value))) if value is not None else None
        return self._row(table, cells) if cells else None

    def _values(self, model: Model, field: Field, value: Value, is_found: bool) -> Iterator[tuple[str, Value]]:
        """None if it would only say what the model says anyway."""
        if field.link and value is not None:
            if parent := self._parent(field.link, field.link_column, value):
                yield field.name, Var(parent.name)
            return
        is_plain_sql = not model.name or (self._is_quiet and self._service.client != "django")
        value = as_stored(value) if is_plain_sql else converted(value, field.kind)
        is_default = field.default is not UNSET and fingerprint(field.default) == fingerprint(value)
        if is_found or not is_default or (is_plain_sql and value is not None):
            yield field.name, value


def _cells_of(table: Stored) -> Iterator[_Cells]:
    """Without those that were not recorded whole."""
    rows = [dict(zip(table.columns, row, strict=False)) for row in table.rows]
    if len(table.key) == 1 and all(isinstance(cells.get(table.key[0]), int) for cells in rows):
        rows.sort(key=lambda cells: cells[table.key[0]])  # type: ignore[arg-type,return-value]
    for cells in rows:
        yield {c: v for c, v in cells.items() if not any(isinstance(p, Cut | Foreign | Instance) for p in walk(v))}
