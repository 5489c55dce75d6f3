"""Shows changes to the project's files, and applies them all or not at all."""

import difflib
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from testcarve.model.errors import TestcarveError, UsageError
from testcarve.project.files import is_foreign_folder

Announce = Callable[[list[Path]], None]  # hears of the files that a kill would leave behind, before they are made


class Change(msgspec.Struct, frozen=True):
    """New bytes for a path relative to the root. `before` is None for a new file."""

    path: str
    before: bytes | None
    after: bytes


class _Write(msgspec.Struct, frozen=True):
    change: Change
    target: Path
    staged: Path
    backup: Path


def diff(changes: Iterable[Change]) -> str:
    """A unified diff, for a person to read."""
    output = []
    for change in changes:
        source = "/dev/null" if change.before is None else f"a/{change.path}"
        for line in difflib.unified_diff(
            _lines(change.before or b""), _lines(change.after), source, f"b/{change.path}"
        ):
            output.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
        if change.before is None and not change.after:
            output.append(f"--- /dev/null\n+++ b/{change.path}\n")
    return "".join(output)


def apply_changes(root: Path, changes: Iterable[Change], announce: Announce = lambda paths: None) -> None:
    """Write every change, or leave the project as it was."""
    writes: list[_Write] = []
    folders: list[Path] = []
    started: list[_Write] = []
    try:
        try:
            writes = _plan(root.resolve(), changes)
            announce([path for write in writes for path in (write.staged, write.backup)])
            for write in writes:
                _stage(write, folders)
            for write in writes:
                _check_unchanged(write.change, write.target)
                started.append(write)
                os.replace(write.staged, write.target)
        except BaseException:
            with _uninterrupted():
                _roll_back(writes, started, folders)
            raise
    except OSError as error:
        raise TestcarveError(
            f"could not write to the project, so nothing was changed: {error}; check the free space and the permissions"
        ) from error
    with _uninterrupted():
        _discard(write.backup for write in writes)


def undo_changes(
    root: Path, changes: Sequence[Change], folders: Iterable[str], announce: Announce = lambda paths: None
) -> None:
    """Take back what `apply_changes` wrote, unless any of it has been edited since. `folders` are those it made."""
    targets = {change: _checked_target(root.resolve(), change) for change in changes}
    try:
        for change, target in targets.items():
            if (target.read_bytes() if target.exists() else None) != change.after:
                raise TestcarveError(f"nothing was undone, as {change.path} has changed since; edit it by hand")
        apply_changes(root, [Change(c.path, c.after, c.before) for c in changes if c.before is not None], announce)
        for target in (target for change, target in targets.items() if change.before is None):
            target.unlink()
    except OSError as error:
        raise TestcarveError(f"could not undo it all: {error}; check the permissions") from error
    for folder in (root / name for name in sorted(folders, reverse=True)):
        with suppress(OSError):
            if os.listdir(folder) == ["__pycache__"] and root.resolve() in folder.resolve().parents:
                shutil.rmtree(folder / "__pycache__")
            folder.rmdir()


def _lines(data: bytes) -> list[str]:
    # str.splitlines would also break at a form feed or U+2028.
    *whole, last = data.decode("utf-8", "backslashreplace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def _plan(root: Path, changes: Iterable[Change]) -> list[_Write]:
    writes: dict[Path, _Write] = {}
    for change in changes:
        target = _checked_target(root, change)
        if target in writes:
            raise _refusal(
                change, f"it is the same file as {writes[target].change.path}; give each change its own file"
            )
        _check_unchanged(change, target)
        stem = f".testcarve-{secrets.token_hex(6)}"
        writes[target] = _Write(change, target, target.with_name(f"{stem}.new"), target.with_name(f"{stem}.old"))
    return [write for write in writes.values() if write.change.after != write.change.before]


def _checked_target(root: Path, change: Change) -> Path:
    target = Path(os.path.realpath(root / change.path))
    if root not in target.parents:
        raise _refusal(change, f"it leads to {target}, outside the project; choose a path under {root}")
    for folder in (target, *target.parents):
        if root in folder.parents and is_foreign_folder(folder):
            raise _refusal(change, f"{folder.relative_to(root)} is not the project's own code; choose another folder")
    if os.path.lexists(target):
        if not target.is_file():
            raise _refusal(change, "it is not a regular file; choose another path")
        if os.name == "posix" and target.stat().st_mode & 0o111:
            raise _refusal(change, "it is executable; choose another file, or run chmod -x on it")
    return target


def _check_unchanged(change: Change, target: Path) -> None:
    if (target.read_bytes() if target.exists() else None) != change.before:
        raise _refusal(change, "it changed after testcarve read it; run the command again", TestcarveError)


def _refusal(change: Change, reason: str, kind: type[TestcarveError] = UsageError) -> TestcarveError:
    return kind(f"nothing was written, because of {change.path}: {reason}")


def _stage(write: _Write, folders: list[Path]) -> None:
    """Do all that takes space, so that committing and rolling back are only renames."""
    for folder in reversed(write.target.parents):
        if not folder.exists():
            folders.append(folder)
            folder.mkdir()
    with write.staged.open("xb") as file:
        if write.change.before is not None:
            shutil.copymode(write.target, write.staged)
        file.write(write.change.after)
        file.flush()
        os.fsync(file.fileno())
    if write.change.before is not None:
        shutil.copy2(write.target, write.backup)


def _roll_back(writes: list[_Write], started: list[_Write], folders: list[Path]) -> None:
    stuck = []
    for write in started:
        if write.staged.exists():
            continue
        try:
            if write.change.before is None:
                write.target.unlink()
            else:
                os.replace(write.backup, write.target)
        except OSError:
            stuck.append(write)
    _discard(path for write in writes if write not in stuck for path in (write.staged, write.backup))
    for folder in reversed(folders):
        with suppress(OSError):
            folder.rmdir()
    if stuck:
        steps = (
            f"delete {write.target}" if write.change.before is None else f"move {write.backup} to {write.target}"
            for write in stuck
        )
        raise TestcarveError(f"writing failed, and so did undoing it; {', and '.join(steps)}")


def _discard(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Keep a second Ctrl-C from cutting the clean-up short."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
