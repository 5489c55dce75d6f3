"""Hears each query of a recorded request before it runs, and reads the tables that it names on the same connection."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from testcarve_runtime.recorder.serving.exchange import Exchange
from testcarve_runtime.recorder.serving.patching import Patcher, hide
from testcarve_runtime.recorder.serving.schemas import Query, Rows, Schema
from testcarve_runtime.recorder.serving.tables import Tables

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

Reading = Generator[Query, Rows, None]

_USES_TABLES = re.compile(
    r"[\s(]*(?:/\*.*?\*/\s*|--.*?\n\s*)*(?:SELECT\b.*\bFROM|INSERT|UPDATE|DELETE|REPLACE|WITH)\b", re.I | re.S
)
_CHANGES_TABLES = re.compile(r"\s*(?:CREATE|ALTER|DROP)\b", re.IGNORECASE)
_SECONDS_OF_A_SCHEMA = 30
_MOST_QUERIES = 500
_IDLE, _IN_TRANSACTION = 0, 2  # of libpq
_UNDO = "ROLLBACK TO SAVEPOINT testcarve", "RELEASE SAVEPOINT testcarve"
_UNREAD = "the tables behind a request could not be read, so its test may lack data"


class Drivers:
    def __init__(self, session: Session, patcher: Patcher) -> None:
        self._session, self._patcher = session, patcher
        self._schemas: dict[tuple[str, str], tuple[Schema, float]] = {}
        self._written: set[tuple[str, ...]] = set()

    def table(self) -> dict[str, Callable[[Any], bool]]:
        return {
            "sqlite3.dbapi2": self._join_sqlite,
            "psycopg": self._join_psycopg,
            "psycopg2.extensions": self._join_psycopg2,
            "sqlalchemy.engine.default": self._join_sqlalchemy,
        }

    def _reading(self, exchange: Exchange, engine: str, name: str, mark: str, sql: str, values: Any) -> Reading:
        if engine == "sqlite":
            name = (yield "PRAGMA database_list", ())[0][2] or name
        schema, read_at = self._schemas.get((name, mark), (None, 0.0))
        if schema is None or monotonic() - read_at > _SECONDS_OF_A_SCHEMA:
            schema = Schema(engine, name, mark)
            yield from schema.read()
            self._schemas[name, mark] = schema, monotonic()
        if (
            exchange.framework != "django"
            and (text := (self._session.trace.name, *schema.statements)) not in self._written
        ):
            self._written.add(text)
            statements = [self._session.redactor.text(statement) for statement in schema.statements]
            self._session.write({"r": "schema", "engine": engine, "database": name, "statements": statements}, True)
        exchange.tables = exchange.tables or Tables(self._session)
        yield from exchange.tables.look(schema, sql, values)

    def _is_wanted(self, exchange: Exchange, sql: object) -> bool:
        if not isinstance(sql, str) or exchange.has_ended:
            return False
        if _CHANGES_TABLES.match(sql):
            self._schemas.clear()
        if not _USES_TABLES.match(sql) or len(exchange.queries) >= _MOST_QUERIES:
            return False
        exchange.queries.append(next(self._session.ticks))
        return True

    def _run(self, reading: Reading, cursor: Any, has_transaction: bool) -> None:
        """In a transaction a savepoint undoes our locks, and any error, which would otherwise abort it."""
        is_open = False
        try:
            rows = None
            while (
                query := _step(reading, rows)
                if self._session.thread.busy
                else self._session.safely(_step, reading, rows)
            ):
                if has_transaction and not is_open:
                    cursor.execute("SAVEPOINT testcarve")
                    is_open = True
                cursor.execute(*query if query[1] else query[:1])
                rows = cursor.fetchall()
        except Exception:
            self._session.notice(_UNREAD)
        finally:
            for statement in _UNDO if is_open else ():
                cursor.execute(statement)
            cursor.close()

    # SQLite.

    def _join_sqlite(self, module: Any) -> bool:
        if not hasattr(module, "Cursor"):
            return False
        for cls in (module.Connection, module.Cursor):
            for method in ("execute", "executemany"):
                self._patcher.before(cls, method, partial(self._before_sqlite, module))
        return True

    def _before_sqlite(self, module: Any, exchange: Exchange, args: tuple[Any, ...], named: Any) -> None:
        if len(args) > 1 and self._is_wanted(exchange, args[1]):
            connection = args[0].connection if issubclass(type(args[0]), module.Cursor) else args[0]
            exchange.driver = exchange.driver or "sqlite3"
            with suppress(module.ProgrammingError):  # it is closed or another thread's, as the program will now find
                cursor = module.Cursor(connection)
                cursor.row_factory = None
                reading = self._reading(exchange, "sqlite", ":memory:", "?", args[1], args[2] if args[2:] else ())
                self._run(reading, cursor, False)

    # PostgreSQL.

    def _join_psycopg(self, module: Any) -> bool:
        if not all(hasattr(module, name) for name in ("Cursor", "AsyncCursor", "ServerCursor", "AsyncClientCursor")):
            return False
        for method in ("execute", "executemany"):
            self._patcher.before(module.Cursor, method, self._before_psycopg)
            self._patcher.replace(module.AsyncCursor, method, self._awaiting_psycopg)
        return self._patcher.before(module.ServerCursor, "execute", self._before_psycopg)

    def _postgres_reading(self, exchange: Exchange, args: Any, named: Any) -> tuple[Reading, bool] | None:
        """And whether it will run in a transaction."""
        cursor, sql = args[0], args[1] if args[1:] else named.get("query")
        connection, values = cursor.connection, args[2] if args[2:] else named.get("params", named.get("vars"))
        is_usable = not connection.closed and connection.info.transaction_status in (_IDLE, _IN_TRANSACTION)
        if not is_usable or getattr(connection.info, "pipeline_status", False):
            return None
        sql = sql.as_string(connection) if type(sql).__module__.startswith("psycopg") else sql
        sql = sql.decode(errors="replace") if type(sql) is bytes else sql
        if not self._is_wanted(exchange, sql):
            return None
        exchange.driver = exchange.driver or ("psycopg" if hasattr(connection, "pgconn") else "psycopg2")
        has_transaction = not connection.autocommit or connection.info.transaction_status == _IN_TRANSACTION
        return self._reading(exchange, "postgresql", connection.info.dbname, "%s", sql, values), has_transaction

    def _before_psycopg(self, exchange: Exchange, args: Any, named: Any) -> None:
        if found := self._postgres_reading(exchange, args, named):
            psycopg = sys.modules["psycopg"]
            self._run(found[0], psycopg.ClientCursor(args[0].connection, row_factory=psycopg.rows.tuple_row), found[1])

    def _awaiting_psycopg(self, original: Any) -> Any:
        session, psycopg = self._session, sys.modules["psycopg"]

        async def read(connection: Any, reading: Reading, has_transaction: bool) -> None:
            cursor, is_open = psycopg.AsyncClientCursor(connection, row_factory=psycopg.rows.tuple_row), False
            execute = partial(psycopg.AsyncCursor.execute.__wrapped__, cursor)
            try:
                rows = None
                while query := session.safely(_step, reading, rows):
                    if has_transaction and not is_open:
                        is_open = bool(await execute("SAVEPOINT testcarve"))
                    await execute(query[0], query[1] or None)
                    rows = await cursor.fetchall()
            except psycopg.Error:
                session.safely(session.notice, _UNREAD)
            for statement in _UNDO if is_open else ():
                await execute(statement)

        async def wrapper(*args: Any, **named: Any) -> Any:
            try:
                exchange = session.request.get()
                if (
                    exchange
                    and exchange.is_kept
                    and (found := session.safely(self._postgres_reading, exchange, args, named))
                ):
                    await read(args[0].connection, *found)
                return await original(*args, **named)
            except BaseException as error:
                hide(error)
                raise

        return wrapper

    def _join_psycopg2(self, module: Any) -> bool:
        def before(exchange: Exchange, args: Any, named: Any) -> None:
            if not args[0].connection.async_ and (found := self._postgres_reading(exchange, args, named)):
                self._run(found[0], module.cursor(args[0].connection), found[1])

        cursor = getattr(module, "cursor", None)
        return all(self._patcher.before(cursor, method, before) for method in ("execute", "executemany"))

    # Drivers that SQLAlchemy makes synchronous, by switching to its event loop and back.

    def _join_sqlalchemy(self, module: Any) -> bool:
        session = self._session

        def make(original: Any) -> Any:
            def wrapper(dialect: Any, cursor: Any, sql: Any, values: Any, context: Any = None) -> Any:
                try:
                    exchange = session.request.get()
                    if exchange and exchange.is_kept and context:
                        exchange.driver = f"sqlalchemy+{dialect.driver}{'+async' if dialect.is_async else ''}"
                        if dialect.driver in ("aiosqlite", "asyncpg"):
                            self._before_adapted(exchange, dialect, context.root_connection, sql, values)
                    return original(dialect, cursor, sql, values, context)
                except BaseException as error:
                    hide(error)
                    raise

            return wrapper

        dialect = getattr(module, "DefaultDialect", None)
        return all(self._patcher.replace(dialect, method, make) for method in ("do_execute", "do_executemany"))

    def _before_adapted(self, exchange: Exchange, dialect: Any, connection: Any, sql: str, values: Any) -> None:
        """Other requests run on this thread meanwhile, so it is not busy while it waits."""
        if not self._session.safely(self._is_wanted, exchange, sql):
            return
        raw, is_sqlite = connection.connection.dbapi_connection, dialect.name == "sqlite"
        reading = self._reading(
            exchange, dialect.name, connection.engine.url.database or "", "?" if is_sqlite else "$1", sql, values
        )
        self._run(reading, raw.cursor(), not is_sqlite and not raw.autocommit)


def _step(reading: Reading, rows: Any) -> Query | None:
    try:
        return reading.send(rows)
    except StopIteration:
        return None
