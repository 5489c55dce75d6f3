"""Find the file that a path really names.

This does not use `os.path.realpath`, which looks up `os.getcwd` and `os.lstat` on each call: a test may have put
stand-ins there, whose answers are neither true nor ours to use up.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from os import F_OK, PathLike, access, fsdecode, getcwd, readlink, sep
from os.path import normcase, normpath, realpath, split

AnyPath = str | bytes | PathLike[str] | PathLike[bytes] | int
_MOST_LINKS = 64


def absolute(path: AnyPath, dir_fd: int | None = None) -> str:
    """The path from the root, with its links and `..` left in. Audit events spell "no dir_fd" as a negative number."""
    if isinstance(path, int):
        return _descriptor_path(path)
    text = fsdecode(path)
    if sys.platform == "win32":
        return normcase(realpath(text))
    if text.startswith(sep):
        return text
    return (getcwd() if dir_fd is None or dir_fd < 0 else _descriptor_path(dir_fd)) + sep + text


def resolve(path: AnyPath, dir_fd: int | None = None) -> str:
    """The file that reading or writing the path would reach. It need not exist."""
    start = absolute(path, dir_fd)
    if sys.platform == "win32":
        return start
    pending, done, links = start.split(sep)[::-1], "", 0
    while pending:
        part = pending.pop()
        if part == "..":
            done = done.rpartition(sep)[0]
        elif part not in ("", "."):
            target = _link_target(done + sep + part) if links < _MOST_LINKS else None
            if target is None:
                done += sep + part
            else:
                links += 1
                pending.extend(reversed(target.split(sep)))
                done = "" if target.startswith(sep) else done
    return done or sep


def resolve_entry(path: AnyPath, dir_fd: int | None = None) -> str:
    """The folder entry that deleting or renaming the path would reach: a link at the end is not followed."""
    folder, name = split(absolute(path, dir_fd))
    return normpath(resolve(folder).rstrip(sep) + sep + name)


def exists(path: str) -> bool:
    return access(path, F_OK)


def prefixes(folders: Iterable[str]) -> tuple[str, ...]:
    """Folders in the form that `is_inside` takes."""
    return tuple(dict.fromkeys(folder.rstrip(sep) + sep for folder in folders))


def is_inside(path: str, folders: tuple[str, ...]) -> bool:
    return (path + sep).startswith(folders)


def _link_target(path: str) -> str | None:
    try:
        return readlink(path)
    except OSError:
        return None


def _descriptor_path(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
    return _link_target(f"/proc/self/fd/{descriptor}") or f"/dev/fd/{descriptor}"
