"""Sets Django up in the sandbox, on a throwaway database that is migrated once for all the workers."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from testcarve_runtime.worker.fixtures import BUILT_IN

SHARED = "django"  # a folder that every fork may write

_SECONDS_FOR_A_TURN = 86_400
_TEMPLATE = "template"
_MOST_TEMPLATES = 300
_FAST_HASHER = "django.contrib.auth.hashers.MD5PasswordHasher"
_MOVE_POSTGRES = """SELECT setval(seqrelid, LEAST(%s + 1000 * row_number() OVER (ORDER BY seqrelid), seqmax - 1000))
FROM pg_sequence"""

_started_in = 0  # a process id


def _django(name: str) -> Any:
    return import_module(f"django.{name}")


def prepare(settings: dict[str, Any]) -> None:
    """Whoever loads the project's settings finds every database pointed at a throwaway."""
    project, loaded = settings["django"], _django("conf").Settings
    os.environ.update(project["variables"])
    if settings.get("framework") != "pytest":
        os.chdir(os.path.join(settings["project"], project["folder"]))
    usual = loaded.__init__

    def load(self: Any, module: str) -> None:
        usual(self, module)
        for alias, database in self.DATABASES.items():
            self.DATABASES[alias] = _throwaway(alias, database, settings.get("postgres")) if database else database

    loaded.__init__ = load


def _throwaway(alias: str, database: dict[str, Any], postgres: str | None) -> dict[str, Any]:
    engine = database.get("ENGINE", "")
    kept = {name: database[name] for name in ("ATOMIC_REQUESTS", "AUTOCOMMIT", "TIME_ZONE") if name in database}
    test = {name: value for name, value in database.get("TEST", {}).items() if name in ("MIRROR", "MIGRATE")}
    if postgres and ("postgres" in engine or "postgis" in engine):
        test["NAME"] = f"test_{alias}_{os.urandom(6).hex()}"
        return kept | {"ENGINE": engine, "NAME": "postgres", "HOST": postgres, "USER": "tests", "TEST": test}
    is_sqlite = "sqlite" in engine or "spatialite" in engine
    own = {"ENGINE": engine, "OPTIONS": database.get("OPTIONS", {})} if is_sqlite else {}
    return kept | {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "TEST": test} | own


def start(settings: dict[str, Any], is_fork: bool) -> None:
    """Once in the worker or, if that is cold, in each fork. In any fork it also gets the database ready."""
    global _started_in
    if _started_in == os.getpid():
        return
    if not _started_in:
        prepare(settings)
        os.environ["DJANGO_SETTINGS_MODULE"] = settings["django"]["settings"]
        sys.argv[:] = ["manage.py", "test"]  # settings often look
        import_module("django").setup()
        _django("test.utils").setup_test_environment(debug=False)
        configured = _django("conf").settings
        configured.PASSWORD_HASHERS = [_FAST_HASHER, *configured.PASSWORD_HASHERS]
        with _turn(os.path.join(settings["temp"], SHARED)) as shared:
            _open_databases(shared)
        BUILT_IN.update(db=_database, client=lambda *_: _django("test").Client(), mailoutbox=_outbox)
    _started_in = os.getpid()
    for connection in _django("db").connections.all():
        if is_fork and connection.vendor != "unknown":
            _move_counters(connection, 400_000 if settings["shift"] else 7000)
        elif connection.vendor == "postgresql":
            connection.close()  # no fork can share it


def warm(project: str, has_views: bool) -> None:
    """Does once what each fork would do for its first request: compiling the templates, and the patterns of URLs."""
    with suppress(Exception):
        _django("utils.translation").gettext("")
        for engine in _django("template").engines.all():
            for folder in (Path(each) for each in engine.template_dirs if str(each).startswith(project)):
                for file in islice(folder.rglob("*.html"), _MOST_TEMPLATES):
                    with suppress(Exception):
                        engine.get_template(file.relative_to(folder).as_posix())
        if has_views:
            _django("urls").get_resolver()._populate()


@contextmanager
def _turn(folder: str) -> Iterator[str]:
    import sqlite3

    os.makedirs(folder, exist_ok=True)
    with closing(sqlite3.connect(os.path.join(folder, "lock"), _SECONDS_FOR_A_TURN, isolation_level=None)) as lock:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")  # a lock that every platform has
        yield folder


def _open_databases(shared: str) -> None:
    for connection in _django("db").connections.all():
        ready, own = os.path.join(shared, connection.alias), connection.settings_dict
        if connection.vendor == "unknown" or own["TEST"]["MIRROR"]:
            continue
        is_new = not os.path.exists(ready)
        if connection.vendor == "postgresql":
            _open_postgres(connection, is_new)
        else:
            _open_sqlite(connection, is_new, f"{ready}.db")
        open(ready, "w").close()
    for connection in _django("db").connections.all():
        if mirror := connection.settings_dict["TEST"]["MIRROR"]:
            connection.creation.set_as_test_mirror(_django("db").connections[mirror].settings_dict)


def _migrate(connection: Any) -> None:
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)


def _open_sqlite(connection: Any, is_new: bool, template: str) -> None:
    if is_new:
        _migrate(connection)
    else:
        connection.settings_dict["NAME"] = connection.creation._get_test_db_name()
    connection.ensure_connection()
    with closing(import_module("sqlite3").connect(template)) as stored:
        connection.connection.backup(stored) if is_new else stored.backup(connection.connection)


def _open_postgres(connection: Any, is_new: bool) -> None:
    """Each worker has a database of its own, or tests that make the same row would wait for each other."""
    own, quoted = connection.settings_dict, connection.ops.quote_name
    name, template = own["TEST"]["NAME"], f"{_TEMPLATE}_{connection.alias}"
    if is_new:
        own["TEST"]["NAME"] = template
        _migrate(connection)
    connection.close()
    with connection._nodb_cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {quoted(name)} TEMPLATE {quoted(template)}")
    own["NAME"] = name


def _move_counters(connection: Any, first: int) -> None:
    """Each table numbers its rows from a start of its own, so an id shows whose it is, and no test can expect one."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_MOVE_POSTGRES, [first])
            return
        tables = sorted(connection.introspection.table_names(cursor))
        if cursor.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchall():
            cursor.execute("DELETE FROM sqlite_sequence")
            starts = [(table, first + 1000 * number) for number, table in enumerate(tables)]
            cursor.executemany("INSERT INTO sqlite_sequence VALUES (%s, %s)", starts)


def _database(temp: str, cleanups: ExitStack) -> None:
    """pytest-django's fixture: a transaction that is rolled back."""
    case = type("Case", (_django("test").TestCase,), {"runTest": lambda self: None})
    case.setUpClass()  # type: ignore[attr-defined]
    cleanups.callback(case.doClassCleanups)  # type: ignore[attr-defined]
    cleanups.callback(case.tearDownClass)  # type: ignore[attr-defined]
    (test := case())._pre_setup()
    cleanups.callback(test._post_teardown)


def _outbox(temp: str, cleanups: ExitStack) -> Any:
    return _django("core.mail").outbox
