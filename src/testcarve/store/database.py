"""The SQLite file: its schema, its migrations and its failures."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from testcarve.model.errors import TestcarveError

# Entry N takes a database from user_version N to N + 1. Append; never edit a released entry.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE recordings (
            id TEXT PRIMARY KEY, command TEXT NOT NULL, cwd TEXT NOT NULL,
            started REAL NOT NULL, seconds REAL, exit_status INTEGER
        )""",
        "CREATE TABLE remembered (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
    ("CREATE TABLE shelves (kind TEXT NOT NULL, key TEXT NOT NULL, body NOT NULL, PRIMARY KEY (kind, key))",),
    (),  # a set of contexts in the map may start with an offset, which an earlier version cannot read
]
_WAIT_SECONDS = 30
_CHECKED_BYTES = 2**18
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class DamagedError(TestcarveError):
    """The file is no database of ours, or no longer a whole one."""

    def __init__(self, path: Path, detail: object) -> None:
        super().__init__(f"{path} is damaged ({detail}); run the command again, which goes on in a new one")
        self.detail = str(detail)


class NewerError(TestcarveError):
    """The file has a later version than this testcarve knows."""


class Database:
    """One connection, which threads may share. It keeps the rollback journal: WAL fails on network folders."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self.is_in_use = False  # it has been opened and checked
        with self._explained():
            self._connection = sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, parameters).fetchall()

    def run_each(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            with self.transaction():
                self._connection.executemany(statement, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once, so that what is read inside is still true at the commit. It may be nested."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def check(self) -> None:
        """Reading a large file whole would slow every command. Its damage shows in use, and is marked for next time."""
        if damage_mark(self._path).exists():
            raise self.damaged("a command could not read it")
        size = self.run("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]
        if size <= _CHECKED_BYTES and self.run("PRAGMA quick_check(1)") != [("ok",)]:
            raise self.damaged("it fails SQLite's own check")

    def damaged(self, detail: object) -> TestcarveError:
        """What looks like damage in the file of a newer version may be none, and is not ours to mend."""
        if _version_in_header(self._path) > len(MIGRATIONS):
            return self._too_new()
        if self.is_in_use:
            with suppress(OSError):
                damage_mark(self._path).touch()
        return DamagedError(self._path, detail)

    def _too_new(self) -> TestcarveError:
        return NewerError(
            f"{self._path} was written by a newer testcarve, and was left as it is; "
            f"upgrade testcarve, or delete {self._path.parent} and record again"
        )

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        with self.transaction():
            # Read again: another process may have migrated while this one waited for the lock.
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration:
                    self.run(statement)
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        version: int = self.run("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise self._too_new()
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if code.startswith(_DAMAGE):
                raise self.damaged(error) from error
            busy = code.startswith("SQLITE_BUSY")
            fix = (
                "let the other testcarve finish, and try again" if busy else "check the free space and the permissions"
            )
            raise TestcarveError(f"cannot use {self._path} ({error}); {fix}") from error


def damage_mark(path: Path) -> Path:
    return path.with_name(f"{path.name}-unreadable")


def _version_in_header(path: Path) -> int:
    """The user_version of a file that SQLite cannot read, or 0."""
    try:
        with path.open("rb") as file:
            header = file.read(64)
    except OSError:
        return 0
    return int.from_bytes(header[60:], signed=True) if header.startswith(b"SQLite format 3\0") else 0
