"""Database drivers are native code, which neither the guard's audit events nor the shifted clock would reach."""

from __future__ import annotations

import importlib
import importlib.util
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any

from testcarve_runtime.worker import guard

_NOW_BY_DEFAULT = ("date", "time", "datetime", "julianday", "unixepoch")
_CURRENT = {"current_timestamp": "datetime", "current_date": "date", "current_time": "time"}


def guard_postgres(throwaway: str | None) -> None:
    """psycopg may connect only to the server whose socket is in that folder."""

    def check(options: dict[str, Any]) -> None:
        if throwaway is None or options.get("host") != throwaway or options.get("hostaddr") or options.get("service"):
            guard.refuse(f"connect to the PostgreSQL database {options.get('dbname') or 'of its user'}")

    with suppress(ImportError):
        psycopg: Any = importlib.import_module("psycopg")

        def checked(real: Any) -> Any:
            def connect(cls: type, /, conninfo: str = "", **options: Any) -> Any:
                check(psycopg.conninfo.conninfo_to_dict(conninfo) | options)
                return real(cls, conninfo, **options)

            return classmethod(wraps(real)(connect))

        for cls in (psycopg.Connection, psycopg.AsyncConnection):
            cls.connect = checked(cls.connect.__func__)
        psycopg.connect = psycopg.Connection.connect
    with suppress(ImportError):
        psycopg2: Any = importlib.import_module("psycopg2")
        real = psycopg2._connect

        def connect(dsn: str, **options: Any) -> Any:
            check(psycopg2.extensions.parse_dsn(dsn))
            return real(dsn, **options)

        psycopg2._connect = connect


def shift_sqlite(seconds: float) -> None:
    """SQLite's own functions of the time follow Python's clock from now on."""
    if not seconds or importlib.util.find_spec("_sqlite3") is None:
        return
    sqlite3: Any = importlib.import_module("sqlite3")
    real: Callable[..., Any] = sqlite3.connect
    plain = real(":memory:", check_same_thread=False)

    def answer(function: str, *given: Any) -> Any:
        now = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
        values = [now if isinstance(value, str) and value.lower() == "now" else value for value in given]
        values += [now] if len(values) == (function == "strftime") else []
        return plain.execute(f"SELECT {function}({', '.join('?' * len(values))})", values).fetchone()[0]

    @wraps(real)
    def connect(*args: Any, **options: Any) -> Any:
        connection = real(*args, **options)
        for name in (*_NOW_BY_DEFAULT, "strftime", *_CURRENT):
            connection.create_function(name, -1, partial(answer, _CURRENT.get(name, name)), deterministic=True)
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = connect
