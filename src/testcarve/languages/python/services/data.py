"""How a test puts rows into its database and reads them back: through Django's models, SQLAlchemy's, or SQL."""

import re
from collections.abc import Sequence

from testcarve.languages.python.render.expressions import Expressions, variable
from testcarve.languages.python.render.lines import Line
from testcarve.languages.python.render.scope import UnwritableError, identifier
from testcarve.model.scenarios import Row
from testcarve.model.services import Model, Service
from testcarve.model.values import Var

# Those that a column or a table is likely to be called, of the words that SQLite or PostgreSQL reserves.
_RESERVED = re.compile(
    "all|and|any|as|asc|case|check|column|commit|constraint|default|delete|desc|end|for|from|grant|group|in|index|"
    "insert|into|is|join|left|like|limit|not|null|offset|on|only|or|order|primary|references|right|select|set|table|"
    "to|transaction|union|unique|update|user|values|when|where|window|with|current_.*|session_user"
)


class Data:
    """Plain SQL, through the helper `db`."""

    def __init__(self, service: Service, db: str, expressions: Expressions) -> None:
        self._service, self._db, self._expressions = service, db, expressions

    def put(self, rows: Sequence[Row]) -> list[Line]:
        return [self._insert(row) for row in rows]

    def read(self, table: str, fields: Sequence[str]) -> str:
        """A list of tuples, in the order of the table's key."""
        model = self._model(table)
        columns = {field.name: _in_sql(field.column) for field in model.fields}
        order = ", ".join(columns[name] for name in model.key or fields)
        query = f"SELECT {', '.join(columns[name] for name in fields)} FROM {_in_sql(model.table)} ORDER BY {order}"
        return f"{self._db}.query({query!r})"

    def _model(self, table: str) -> Model:
        if (model := self._service.model(table)) is None:
            raise UnwritableError(f"the project has no table {table}")
        return model

    def _insert(self, row: Row) -> Line:
        columns = {field.name: field.column for field in self._model(row.table).fields}
        named = [(columns[name], value) for name, value in row.values]
        return Line("statement", f"{self._db}.insert({self._expressions.arguments([row.table], named)})", 0)


class SqlAlchemy(Data):
    def put(self, rows: Sequence[Row]) -> list[Line]:
        lines: list[Line] = []
        opening = f"{self._db}.add("
        for row in rows:
            if row.how == "quiet" or not (name := self._model(row.table).name):
                lines.append(self._insert(row))
                continue
            made = f"{self._expressions.name(name)}({self._expressions.arguments((), row.values)})"
            earlier = f"{lines.pop().text[:-1]}, " if lines and lines[-1].text.startswith(opening) else opening
            lines.append(Line("statement", f"{earlier}{made})", 0))
        return lines

    def read(self, table: str, fields: Sequence[str]) -> str:
        if not (name := self._model(table).name):
            return super().read(table, fields)
        owner = self._expressions.name(name)
        return f"{self._db}.rows({', '.join(f'{owner}.{identifier(field)}' for field in fields)})"


class Django(Data):
    def put(self, rows: Sequence[Row]) -> list[Line]:
        return [line for row in rows for line in self._put(row, self._model(row.table))]

    def read(self, table: str, fields: Sequence[str]) -> str:
        return f"list({self._manager(self._model(table))}.order_by('pk').values_list({', '.join(map(repr, fields))}))"

    def _manager(self, model: Model) -> str:
        return f"{self._expressions.name(model.name)}.{identifier(model.manager)}"

    def _put(self, row: Row, model: Model) -> list[Line]:
        arguments, given = self._expressions.arguments, dict(row.values)
        if model.joins and isinstance(owner := given.get(model.joins[0]), Var) and model.joins[1] in given:
            collection = f"{self._expressions.atom(owner)}.{identifier(model.joins[2])}"
            return [Line("statement", f"{collection}.add({arguments([given[model.joins[1]]])})", 0)]
        stamped = {field.name for field in model.fields if field.is_stamped and row.how != "find"}
        own = arguments((), [pair for pair in row.values if pair[0] not in stamped])
        manager = self._manager(model)
        made = f"{manager}.{'get' if row.how == 'find' else 'create'}({own})"
        if row.how == "quiet" and not model.parents:
            made = f"{manager}.bulk_create([{self._expressions.name(model.name)}({own})])[0]"
        lines = [Line("statement", made, 0, row.name)]
        if later := [pair for pair in row.values if pair[0] in stamped]:
            update = f"{manager}.filter(pk={variable(row.name, tight=True)}.pk).update({arguments((), later)})"
            lines.append(Line("statement", update, 0))
        return lines


def data_for(service: Service, db: str, expressions: Expressions) -> Data:
    kinds: dict[str, type[Data]] = {"django": Django, "sqlalchemy": SqlAlchemy}
    return kinds.get(service.driver.partition("+")[0], Data)(service, db, expressions)


def _in_sql(name: str) -> str:
    is_plain = re.fullmatch(r"[a-z_][a-z\d_]*", name) and not _RESERVED.fullmatch(name)
    return name if is_plain else '"' + name.replace('"', '""') + '"'
