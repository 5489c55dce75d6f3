"""Keeps broken code inside the sandbox, and notices when a test may have left something behind in it."""

from __future__ import annotations

import errno
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from testcarve_runtime.worker import guard
from testcarve_runtime.worker.confine import confine
from testcarve_runtime.worker.real_paths import is_inside, prefixes, resolve

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGING = frozenset({
    "os.remove", "os.rmdir", "os.mkdir", "os.rename", "os.link", "os.symlink", "os.truncate", "os.chmod", "os.utime",
    "sqlite3.connect", "socket.bind", "subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork",
    "ctypes.dlopen",
})  # fmt: skip
_OF_THE_SANDBOX = frozenset({errno.EROFS, errno.ENETUNREACH})


def contain(settings: dict[str, Any]) -> None:
    """An OS sandbox holds child processes and loopback servers too, so there the guard need not refuse them."""
    if not settings["is_confined"]:
        confine(settings | {"shift": 0}, settings["roots"], settings["base"])
        sys.dont_write_bytecode = False
        return
    own = prefixes([settings["base"], settings["project"], "/tmp", "/dev/shm"])

    def refuse_services(event: str, arguments: tuple[Any, ...]) -> None:
        """A read-only mount does not stop a connection to a socket in it."""
        if event in ("socket.connect", "socket.sendto") and arguments[0].family == socket.AF_UNIX:
            path = os.fsdecode(arguments[1])
            if not path.startswith("\0") and os.path.exists(path) and not is_inside(resolve(path), own):
                guard.refuse(f"connect to {path}")

    sys.addaudithook(refuse_services)


def watch_for_changes(heard: Callable[[], None]) -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHANGING or (event == "open" and not isinstance(arguments[0], int) and arguments[2] & _WRITING):
            heard()

    sys.addaudithook(hook)


def is_of_the_sandbox(error: BaseException | None) -> bool:
    """Whether it, or an error that led to it, would not have been raised at home."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, socket.gaierror) or (isinstance(error, OSError) and error.errno in _OF_THE_SANDBOX):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False
