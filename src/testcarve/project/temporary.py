"""Temporary folders that do not outlast a killed command for long."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from testcarve.model.errors import TestcarveError
from testcarve.project.killing import kill_those_at_home_in

HOME = "home"  # in such a folder, that of the processes which run there


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """It has a lock beside it, by which the next command knows one that a killed command left."""
    temp = Path(tempfile.gettempdir()).resolve()
    _remove_abandoned(temp)
    folder = temp / f"testcarve-{os.urandom(6).hex()}"
    try:
        with _locked(folder):
            folder.mkdir(mode=0o700)
            try:
                yield folder
            finally:
                remove_tree(folder)
    finally:
        folder.with_suffix(".lock").unlink(missing_ok=True)


def _remove_abandoned(temp: Path) -> None:
    for lock in temp.glob("testcarve-????????????.lock"):
        folder = lock.with_suffix("")
        with suppress(OSError, TestcarveError):
            if folder.is_dir() and not (folder.is_symlink() or lock.is_symlink()):
                with _locked(folder):
                    kill_those_at_home_in(folder / HOME)
                    remove_tree(folder)
                lock.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite has a lock for every platform, which ends with its process."""
    with ExitStack() as cleanups:
        try:
            lock = sqlite3.connect(folder.with_suffix(".lock"), 0, isolation_level=None, check_same_thread=False)
            cleanups.callback(lock.close)
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise TestcarveError(
                f"cannot make a folder in {folder.parent} ({error}); check the free space and the permissions"
            ) from error
        yield


def remove_tree(folder: Path) -> None:
    """Remove a folder, even if a test took away the permissions of something in it."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
