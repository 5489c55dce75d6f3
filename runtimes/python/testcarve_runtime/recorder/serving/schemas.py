"""Reads which tables a database has, how they refer to each other, and the statements that would make them anew."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

Query = tuple[str, tuple[Any, ...]]
Rows = Sequence[Sequence[Any]]

_OWN_POSTGRES = "n.oid = ANY (SELECT oid FROM pg_namespace WHERE nspname = ANY (current_schemas(false)))"
_POSTGRES_COLUMNS = f"""
SELECT c.relname::text, a.attname::text, format_type(a.atttypid, a.atttypmod), a.attnotnull, a.attidentity::text,
       a.attgenerated::text, pg_get_expr(d.adbin, d.adrelid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.oid, a.attnum)
WHERE c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped AND {_OWN_POSTGRES} ORDER BY c.oid, a.attnum"""
_POSTGRES_CONSTRAINTS = f"""
SELECT c.relname::text, k.contype::text, pg_get_constraintdef(k.oid)
FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE k.contype IN ('p', 'u', 'c', 'f') AND {_OWN_POSTGRES} ORDER BY k.oid"""
_POSTGRES_OTHERS = f"""
SELECT 'type', t.typname::text, 'CREATE TYPE ' || quote_ident(t.typname) || ' AS ENUM (' ||
       (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)
       || ')'
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.typtype = 'e' AND {_OWN_POSTGRES}
UNION ALL
SELECT 'index', '', pg_get_indexdef(i.indexrelid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE i.indisunique AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = i.indexrelid) AND {_OWN_POSTGRES}
UNION ALL
SELECT 'view', c.relname::text, 'CREATE VIEW ' || quote_ident(c.relname) || ' AS' || rtrim(pg_get_viewdef(c.oid), ';')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'v' AND {_OWN_POSTGRES}"""
_KEY = re.compile(r'(?:PRIMARY|FOREIGN) KEY \((.*?)\)(?: REFERENCES (?:\S+\.)?"?([^"(]+)"?\((.*?)\))?')
_SERIALS = {"integer": "serial", "bigint": "bigserial", "smallint": "smallserial"}


class Layout(NamedTuple):
    name: str
    columns: list[str]
    key: list[str]
    references: list[tuple[str, str, str]]  # a column, and the table and column that it refers to


class Schema:
    def __init__(self, engine: str, name: str, mark: str) -> None:
        """`mark` stands for a query's one parameter."""
        self.engine, self.name, self.mark = engine, name, mark
        self.tables: dict[str, Layout] = {}  # by their names in lower case
        self.views: dict[str, set[str]] = {}  # the words of each
        self.statements: list[str] = []

    def select(self, table: Layout) -> str:
        """In SQLite a unary plus hides a column's declared type, so that none of the program's converters runs."""
        sign = "+" if self.engine == "sqlite" else ""
        return f"SELECT {', '.join(sign + quoted(column) for column in table.columns)} FROM {quoted(table.name)}"

    def read(self) -> Generator[Query, Rows, None]:
        return _READERS[self.engine](self)

    def add_view(self, name: str, statement: str) -> None:
        self.views[name.lower()] = set(re.findall(r"\w+", statement.lower()))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _read_sqlite(schema: Schema) -> Generator[Query, Rows, None]:
    entries = yield "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_%'", ()
    virtual = tuple(f"{name}_" for _, name, sql in entries if sql.upper().startswith("CREATE VIRTUAL"))
    for kind, name, sql in (entry for entry in entries if not (entry[0] == "table" and entry[1].startswith(virtual))):
        schema.statements.append(sql)
        if kind == "view":
            schema.add_view(name, sql)
        elif kind == "table":
            columns = yield f"PRAGMA table_info({quoted(name)})", ()
            key = [column[1] for column in sorted(columns, key=lambda column: column[5]) if column[5]]
            references = [(r[3], r[2], r[4]) for r in (yield f"PRAGMA foreign_key_list({quoted(name)})", ())]
            schema.tables[name.lower()] = Layout(name, [column[1] for column in columns], key, references)
    for table in schema.tables.values():  # one that names no column refers to the key
        known = [(c, schema.tables[t.lower()], to) for c, t, to in table.references if t.lower() in schema.tables]
        table.references[:] = [
            (c, t.name, to or t.key[0]) for c, t, to in known if c in table.columns and (to or t.key)
        ]


def _read_postgres(schema: Schema) -> Generator[Query, Rows, None]:
    parts: dict[str, list[str]] = {}
    for table, column, kind, is_required, identity, generated, default in (yield _POSTGRES_COLUMNS, ()):
        layout = schema.tables.setdefault(table.lower(), Layout(table, [], [], []))
        layout.columns.extend([] if generated else [column])
        if (identity or (default or "").startswith("nextval(")) and kind in _SERIALS:
            kind, default = _SERIALS[kind], None
        ending = f" GENERATED ALWAYS AS ({default}) STORED" if generated else f" DEFAULT {default}" if default else ""
        parts.setdefault(table, []).append(f"{_plain(column)} {kind}{ending}{' NOT NULL' if is_required else ''}")
    links = []
    for table, kind, text in (row for row in (yield _POSTGRES_CONSTRAINTS, ()) if row[0] in parts):
        layout, found = schema.tables[table.lower()], _KEY.match(text)
        own, theirs = ([name.strip('"') for name in ((found and found[n]) or "").split(", ")] for n in (1, 3))
        layout.key.extend(own if kind == "p" else [])
        if kind == "f" and found:
            layout.references.extend([(own[0], found[2], theirs[0])] if len(own) == 1 else [])
            links.append(f"ALTER TABLE {_plain(table)} ADD {text}")
        else:
            parts[table].append(text)
    others = yield _POSTGRES_OTHERS, ()
    tables = [f"CREATE TABLE {_plain(name)} (\n  " + ",\n  ".join(lines) + "\n)" for name, lines in parts.items()]
    schema.statements = [sql for kind, _, sql in others if kind == "type"] + tables + links
    schema.statements += [sql for kind, _, sql in others if kind != "type"]
    for _, name, sql in (other for other in others if other[0] == "view"):
        schema.add_view(name, sql)


def _plain(name: str) -> str:
    """Any word might be reserved, but none with an underscore in it is, apart from a few that start alike."""
    is_safe = name in ("id", "name", "title") or re.fullmatch(r"(?!current_|session_|system_)[a-z]+(_[a-z\d]+)+", name)
    return name if is_safe else quoted(name)


_READERS: dict[str, Callable[[Schema], Generator[Query, Rows, None]]] = {
    "sqlite": _read_sqlite,
    "postgresql": _read_postgres,
}
