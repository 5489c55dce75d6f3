"""Copies a small SQLite database: its schema and rows."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from testcarve_runtime.snapshot import Snapshot

_MOST_ROWS = 200
_MOST_PAGES = 512


class _TooBigError(Exception):
    pass


def of_connection(snapshot: Snapshot, connection: Any) -> dict[str, Any] | None:
    """Reads a backup where it can, so that the program's trace callback and converters see nothing."""
    sqlite3 = sys.modules["sqlite3"]
    try:
        if connection.in_transaction:  # SQLite cannot back up a connection that is writing
            node = _contents(snapshot, connection)
        else:
            copy = sqlite3.connect(":memory:")
            try:
                connection.backup(copy, pages=_MOST_PAGES, progress=_refuse_more, sleep=0)
                node = _contents(snapshot, copy)
            finally:
                copy.close()
    except (sqlite3.Error, _TooBigError):
        return None
    if connection.row_factory is sqlite3.Row:
        node["named"] = [["named_rows", True]]
    return node


def of_file(snapshot: Snapshot, path: str) -> dict[str, Any] | None:
    """Only SQLite may open it: closing any other descriptor would drop the program's locks."""
    sqlite3 = sys.modules["sqlite3"]
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        connection = sqlite3.connect(f"file:{escaped}?mode=ro", uri=True, timeout=0)
        try:
            return _contents(snapshot, connection)
        finally:
            connection.close()
    except sqlite3.Error:
        return None


def _refuse_more(status: int, remaining: int, total: int) -> None:
    if remaining or status not in (0, 101):  # SQLITE_OK, SQLITE_DONE
        raise _TooBigError


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _contents(snapshot: Snapshot, connection: Any) -> dict[str, Any]:
    cursor = connection.cursor()
    cursor.row_factory = None
    query = "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_%'"
    schema = cursor.execute(query).fetchall()
    tables = []
    for table in (name for kind, name, _ in schema if kind == "table"):
        columns = [row[1] for row in cursor.execute(f"PRAGMA table_info({_quoted(table)})").fetchall()]
        # The unary plus hides a column's declared type, so that no converter runs.
        chosen = ", ".join(f"+{_quoted(column)}" for column in columns)
        found = cursor.execute(f"SELECT {chosen} FROM {_quoted(table)} LIMIT {_MOST_ROWS}").fetchall()
        rows = [
            {"t": "items", "kind": "tuple", "items": [snapshot.take(v, c) for c, v in zip(columns, row, strict=True)]}
            for row in found
        ]
        tables.append([table, {"t": "items", "kind": "list", "items": rows}])
    cursor.close()
    statements = snapshot.take([sql for _, _, sql in schema])
    return {"t": "known", "kind": "database", "args": [statements, {"t": "table", "entries": tables}]}
