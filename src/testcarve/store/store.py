"""The recordings of one project, and small facts remembered between runs."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from testcarve.model.errors import TestcarveError, UsageError
from testcarve.store.database import DamagedError, Database
from testcarve.store.shelves import Shelf

T = TypeVar("T")

_ID = re.compile(r"[0-9a-f]{11}")
_SUCCESSOR = re.compile(r"store-([1-9][0-9]{0,8})\.sqlite")
_DAY = 86_400
_MEGABYTE = 1024 * 1024
# A recording that never finished may have been killed. It counts as running until it has been quiet for this long.
_QUIET_SECONDS = _DAY
_UNTOLD = "untold_notices"


class Recording(msgspec.Struct, frozen=True):
    """One recorded run. `cwd` is relative to the root. The last two fields are None until it finishes."""

    id: str
    command: tuple[str, ...]
    cwd: str
    started: float
    seconds: float | None
    exit_status: int | None


def traces_folder(root: Path) -> Path:
    return root / ".testcarve" / "traces"


def database_path(root: Path) -> Path:
    return database_in(root / ".testcarve")


def database_in(folder: Path) -> Path:
    """`store.sqlite`, or the last of the files that have each taken over from a damaged one."""
    later = (_SUCCESSOR.fullmatch(path.name) for path in folder.glob("store-*.sqlite"))
    number = max((int(found[1]) for found in later if found), default=0)
    return folder / (f"store-{number}.sqlite" if number else "store.sqlite")


def check_writable(root: Path) -> None:
    """For a command to call before long work, whose results it could not keep."""
    for path in (root / ".testcarve", database_path(root)):
        if path.exists() and not os.access(path, os.W_OK):
            raise TestcarveError(f"cannot write to {path}; check the permissions, or work in a copy of the project")


def _successor(path: Path) -> Path:
    found = _SUCCESSOR.fullmatch(path.name)
    return path.with_name(f"store-{int(found[1]) + 1 if found else 2}.sqlite")


def trace_folders(root: Path) -> list[Path]:
    """The recordings that are on the disk, whatever the database says. Oldest first."""
    try:
        found = sorted(traces_folder(root).iterdir())
    except OSError:
        return []
    return [folder for folder in found if _ID.fullmatch(folder.name) and folder.is_dir() and not folder.is_symlink()]


class Store:
    """The `.testcarve/` folder. Several processes may have it open at once."""

    def __init__(self, root: Path, database: Database) -> None:
        self._root = root
        self._database = database
        self.cache_folder = root / ".testcarve" / "cache"
        self._litter = root / ".testcarve" / "litter.json"

    @classmethod
    def open(cls, root: Path) -> Self:
        """Leaves a damaged database for a new one, and takes in the traces that it lacks. See `take_notices`."""
        root = root.resolve()
        folder = root / ".testcarve"
        with _writing(folder):
            (folder / "cache").mkdir(parents=True, exist_ok=True)
            ignore = folder / ".gitignore"
            if not ignore.exists() or not ignore.stat().st_size:
                ignore.write_bytes(b"*\n")
        path = database_path(root)
        try:
            return cls._checked(root, path, [])
        except DamagedError as error:
            notice = (
                f".testcarve/{path.name} is damaged ({error.detail}), and was left as it is; {_successor(path).name} "
                "takes over with the traces, but the suite must be run and an earlier --into be given again"
            )
            return cls._checked(root, _successor(path), [notice])

    @classmethod
    @contextmanager
    def reading(cls, root: Path) -> Iterator[Self]:
        """For a command that only looks. A read-only project that has no store gets an empty one, elsewhere."""
        if (root / ".testcarve").exists() or os.access(root, os.W_OK):
            with cls.open(root) as store:
                yield store
            return
        with tempfile.TemporaryDirectory() as temp, cls(root.resolve(), Database(Path(temp, "store.sqlite"))) as store:
            store.cache_folder = Path(temp)
            yield store

    @classmethod
    def _checked(cls, root: Path, path: Path, notices: list[str]) -> Self:
        store = cls(root, Database(path))
        try:
            store.check()
            if store._litter.exists() and os.access(store._litter.parent, os.W_OK):
                with store.changing_the_project():
                    pass
            if number := store._adopt_traces():
                recordings = f"{number} recording{'' if number == 1 else 's'}"
                notices = [*notices, f"took {recordings} back into the store from .testcarve/traces"]
            if notices:
                store.remember(_UNTOLD, [*(store.recall(_UNTOLD) or ()), *notices])
        except BaseException:
            store.close()
            raise
        store._database.is_in_use = True
        return store

    def check(self) -> None:
        """Reads the recordings and facts, so that damage shows now and not halfway through a command."""
        self._database.check()
        self.recordings()
        for (value,) in self._database.run("SELECT value FROM remembered"):
            self._load(value)

    def take_notices(self) -> list[str]:
        """What was mended. It is kept until it is taken, so that a command which fails early does not lose it."""
        notices: list[str] = self.recall(_UNTOLD) or []
        if notices:
            self.remember(_UNTOLD, [])
        return notices

    def _adopt_traces(self) -> int:
        """An id tells when its recording started. How it ended is unknown, and it may still be running."""

        def strays() -> set[str]:
            return {folder.name for folder in trace_folders(self._root)} - {known.id for known in self.recordings()}

        if not strays():
            return 0
        with self._database.transaction():  # Look again: a recording that was just beginning has its row by now.
            ids = strays()
            for id in ids:
                self._insert(Recording(id, (), ".", int(id, 16) / 1000, None, None))
        return len(ids)

    def _insert(self, recording: Recording) -> None:
        # JSON, because SQLite refuses the lone surrogates that arguments and paths can hold.
        row = recording.id, json.dumps(recording.command), json.dumps(recording.cwd), recording.started
        self._database.run("INSERT INTO recordings (id, command, cwd, started) VALUES (?, ?, ?, ?)", *row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def shelf(self, kind: str, record: type[T]) -> Shelf[T]:
        return Shelf(self._database, kind, record)

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    @contextmanager
    def changing_the_project(self) -> Iterator[Callable[[list[Path]], None]]:
        """One command at a time may. What it gives takes the temporary files that the next must clear, after a kill."""

        def announce(paths: list[Path]) -> None:
            self._litter.write_text(json.dumps([os.path.relpath(path, self._root) for path in paths]))

        with self.transaction():
            self._clear_litter()
            try:
                yield announce
            finally:
                self._litter.unlink(missing_ok=True)

    def _clear_litter(self) -> None:
        with suppress(OSError, ValueError, TypeError):
            for path in (self._root / name for name in json.loads(self._litter.read_text())):
                if path.name.startswith(".testcarve-") and path.resolve().is_relative_to(self._root):
                    path.unlink(missing_ok=True)

    def copy_shelves(self, other: Self, but: Collection[str]) -> None:
        rows = other._database.run("SELECT kind, key, body FROM shelves")
        self._database.run_each("INSERT OR REPLACE INTO shelves VALUES (?, ?, ?)", [r for r in rows if r[0] not in but])

    @contextmanager
    def adding(self, recording: Recording) -> Iterator[Path]:
        """Gives a folder to fill, for a recording of another store. It then appears whole."""
        with _writing(self.cache_folder), tempfile.TemporaryDirectory(dir=self.cache_folder) as name:
            (staged := Path(name, recording.id)).mkdir()
            yield staged
            traces_folder(self._root).mkdir(exist_ok=True)
            with self.transaction():
                self._insert(recording)
                self.finish_recording(recording.id, recording.exit_status, recording.seconds or 0.0)
                staged.rename(self.trace_folder(recording.id))

    def begin_recording(self, command: Sequence[str], cwd: str | Path) -> Recording:
        """Add a recording and create its folder. `cwd` is absolute, or relative to the root."""
        relative = Path(os.path.relpath((self._root / cwd).resolve(), self._root)).as_posix()
        with self._database.transaction():
            started = time.time()
            # The id is the time in milliseconds, moved on if need be: it must sort last even if the clock went back.
            number = max([int(started * 1000), *(int(other.id, 16) + 1 for other in self.recordings())])
            recording = Recording(f"{number:011x}", tuple(command), relative, started, None, None)
            self._insert(recording)
            with _writing(self.trace_folder(recording.id)):
                self.trace_folder(recording.id).mkdir(parents=True, exist_ok=True)
        return recording

    def finish_recording(self, id: str, exit_status: int | None, seconds: float) -> None:
        self._database.run("UPDATE recordings SET exit_status = ?, seconds = ? WHERE id = ?", exit_status, seconds, id)

    def drop_recording(self, id: str) -> None:
        """Delete a recording and its traces. The row goes last, so that an interrupted drop can be done again."""
        folder = self.trace_folder(id)
        shutil.rmtree(folder, ignore_errors=True)
        with _writing(folder), suppress(FileNotFoundError):
            shutil.rmtree(folder)  # Says why, if the first pass left anything.
        self._database.run("DELETE FROM recordings WHERE id = ?", id)

    def recordings(self) -> list[Recording]:
        """Oldest first."""
        rows = self._database.run("SELECT id, command, cwd, started, seconds, exit_status FROM recordings ORDER BY id")
        if not all(_ID.fullmatch(str(row[0])) and isinstance(row[3], float) for row in rows):
            raise self._database.damaged("a recording has no valid id or time")
        return [Recording(id, tuple(self._load(command)), self._load(cwd), *rest) for id, command, cwd, *rest in rows]

    def trace_folder(self, id: str) -> Path:
        if not _ID.fullmatch(id):
            raise UsageError(f"{id!r} is not the id of a recording; the ids are the names under .testcarve/traces")
        return traces_folder(self._root) / id

    def remember(self, key: str, value: object) -> None:
        encoded = json.dumps(value, default=msgspec.to_builtins)
        self._database.run("INSERT OR REPLACE INTO remembered VALUES (?, ?)", json.dumps(key), encoded)

    def recall(self, key: str) -> Any | None:
        rows = self._database.run("SELECT value FROM remembered WHERE key = ?", json.dumps(key))
        return self._load(rows[0][0]) if rows else None

    def prune(self, max_age_days: float, max_megabytes: float) -> list[str]:
        """Drop recordings, oldest first, and return their ids. Running ones stay, and size never drops the newest."""
        now = time.time()
        recordings = self.recordings()
        files = {recording.id: list(_stats(self.trace_folder(recording.id))) for recording in recordings}
        total = sum(stat.st_size for stats in files.values() for stat in stats)
        dropped = []
        for recording in recordings:
            stats = files[recording.id]
            last_written = max([recording.started, *(stat.st_mtime for stat in stats)])
            if recording.seconds is None and now - last_written < _QUIET_SECONDS:
                continue
            too_old = now - recording.started > max_age_days * _DAY
            if too_old or (total > max_megabytes * _MEGABYTE and recording is not recordings[-1]):
                self.drop_recording(recording.id)
                total -= sum(stat.st_size for stat in stats)
                dropped.append(recording.id)
        return dropped

    def _load(self, encoded: str) -> Any:
        try:
            return json.loads(encoded)
        except (TypeError, ValueError) as error:
            raise self._database.damaged(error) from error


def _stats(folder: Path) -> Iterator[os.stat_result]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                yield os.lstat(os.path.join(parent, name))


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TestcarveError(f"cannot write to {folder} ({error}); check the free space and the permissions") from error
