"""The guard inside the process: it refuses what a test must not do again, and what a colleague's machine would lack.

It stops accidents in Python code. Native code passes it, and only an OS sandbox stops that.
"""

from __future__ import annotations

import errno
import functools
import os
import socket
import sys
from collections.abc import Callable, Sequence
from os import getpid
from os.path import dirname, normpath
from types import FrameType
from typing import Any, NoReturn
from urllib.parse import parse_qs, unquote, urlsplit

from .real_paths import AnyPath, absolute, exists, is_inside, prefixes, resolve, resolve_entry

violations: list[str] = []  # one sentence per refusal, even if the program swallowed the exception

_SYSTEM_FOLDERS = (
    "/usr", "/etc", "/proc", "/sys", "/dev", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
    "/nix/store", "/System", "/Library", "/opt/homebrew", "/var/db/timezone",
)  # fmt: skip
_HARMLESS_DEVICES = {absolute(os.devnull), absolute(os.path.abspath(os.devnull)), "/dev/stdout", "/dev/stderr"}
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

_installed: tuple[str, ...] = ()  # the interpreter, its libraries and the system
_readable: tuple[str, ...] = ()
_writable: tuple[str, ...] = ()
_forks: set[int] = set()
_own: tuple[str, ...] = ()  # where a service may make its folders and logs
_served: tuple[str, ...] = ()


class Refused(PermissionError):
    """The guard stopped an operation."""


def install(writable: Sequence[str], readable: Sequence[str]) -> None:
    """Guard this process and its forks from now on. There is no way back."""
    global _installed, _readable
    if _installed:
        raise RuntimeError("the guard is already installed: use allow_writes to change its folders")
    interpreter = (sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix)
    runtime = dirname(dirname(__file__))  # tracebacks read it
    caches = [sys.pycache_prefix] if sys.pycache_prefix else []
    folders = (*interpreter, *sys.path, *caches, runtime, *_SYSTEM_FOLDERS)
    _installed = prefixes(form for folder in folders for form in (normpath(absolute(folder)), resolve(folder)))
    _readable = prefixes(map(resolve, (*readable, *writable)))
    allow_writes(writable)
    _patch_unaudited()
    sys.addaudithook(_audit)


def allow_writes(folders: Sequence[str]) -> None:
    """Replace the writable folders. Those given to `install` stay readable."""
    global _writable
    _writable = prefixes(map(resolve, folders))


def allow_housekeeping(folder: str) -> None:
    """A service makes its folders and opens its logs as it starts, and will do so under its tests too."""
    global _own
    _own = prefixes([resolve(folder)])


def allow_server(folder: str) -> None:
    """The sandbox's own database has its socket there."""
    global _served
    _served = prefixes([resolve(folder)])


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _CHECKS:
        _CHECKS[event](*arguments)


def refuse(attempt: str, *, counts: bool = True) -> NoReturn:
    if counts:
        violations.append(f"tried to {attempt}")
    raise Refused(errno.EACCES, f"testcarve does not let a test {attempt}")


def _change(verb: str, path: str) -> None:
    is_log = verb == "write" and _own and is_inside(path, _own) and _is_called_from("logging", "_open")
    if not is_inside(path, _writable) and not is_log:
        is_bytecode = "__pycache__" in path.split(os.sep) or path.startswith(sys.pycache_prefix or ())
        refuse(f"{verb} {path}", counts=not is_bytecode)


def _write(path: AnyPath) -> None:
    # A descriptor was judged when it was opened.
    if not isinstance(path, int) and absolute(path) not in _HARMLESS_DEVICES:
        real = resolve(path)
        if real not in _HARMLESS_DEVICES:
            _change("write", real)


def _read(verb: str, path: AnyPath) -> None:
    # An installer may link a library's files to anywhere, so those count by their spelling.
    if isinstance(path, int) or is_inside(normpath(absolute(path)), _installed):
        return
    real = resolve(path)
    if not is_inside(real, _readable + _writable + _installed) and exists(real):
        refuse(f"{verb} {real}")


def _open(path: AnyPath, mode: str | None, flags: int) -> None:
    # Files that C code opens come with a mode and no flags.
    if flags & _WRITE_FLAGS or (mode and not set(mode).isdisjoint("wax+")):
        _write(path)
    else:
        _read("read", path)


def _list(path: AnyPath | None) -> None:
    _read("list", "." if path is None else path)


def _delete(path: AnyPath, dir_fd: int | None) -> None:
    _change("delete", resolve_entry(path, dir_fd))


def _create(path: AnyPath, *_: object, dir_fd: int | None = None, **__: object) -> None:
    _change("create", resolve_entry(path, dir_fd))


def _mkdir(path: AnyPath, mode: int, dir_fd: int | None) -> None:
    if not exists(absolute(path, dir_fd)) and not is_inside(resolve_entry(path, dir_fd), _own):
        _create(path, dir_fd=dir_fd)


def _rename(source: AnyPath, target: AnyPath, source_fd: int | None, target_fd: int | None) -> None:
    _change("move", resolve_entry(source, source_fd))
    _change("write", resolve_entry(target, target_fd))


def _link(source: AnyPath, target: AnyPath, source_fd: int | None, target_fd: int | None) -> None:
    _change("link to", resolve(source, source_fd))  # a hard link is a second way to write the source
    _create(target, dir_fd=target_fd)


def _alter(path: AnyPath, dir_fd: int | None = None) -> None:
    _change("alter", resolve(path, dir_fd))


def _database(database: AnyPath) -> None:
    name = os.fsdecode(database) if not isinstance(database, int) else ""
    mode: list[str] = []
    if name.startswith("file:"):
        uri = urlsplit(name)
        name, mode = unquote(uri.path), parse_qs(uri.query).get("mode", [])
    if name in ("", ":memory:") or mode == ["memory"]:
        return
    if mode == ["ro"]:
        _read("read", name)
    else:
        _change("open the database", resolve(name))


def _is_called_from(module: str, *functions: str) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name in functions and frame.f_globals.get("__name__") == module:
            return True
        frame = frame.f_back
    return False


def _network(verb: str, address: object) -> None:
    # Where the system has no socketpair, Python makes one over loopback.
    if _is_called_from("socket", "socketpair", "_fallback_socketpair"):
        return
    # urllib3 and others find out whether IPv6 works by binding, as they are imported.
    is_probe = (
        verb == "bind"
        and isinstance(address, tuple)
        and address[:2] in [(host, 0) for host in _LOOPBACK]
        and _is_called_from("importlib._bootstrap", "_find_and_load")
    )
    place = ":".join(map(str, address[:2])) if isinstance(address, tuple) else address
    is_own_name = _is_called_from("socket", "getfqdn")  # as for the id of an email; it does without an answer
    refuse(f"{verb} {place}", counts=not (is_probe or is_own_name))


def _connect(_: object, address: object) -> None:
    if not (isinstance(address, str) and address.startswith("/") and is_inside(resolve(address), _served)):
        _network("connect to", address)


def _bind(_: object, address: object) -> None:
    _network("bind", address)


def _send(_: object, address: object) -> None:
    if address is not None:
        _network("send to", address)


def _look_up(host: object, *_: object) -> None:
    _network("look up", host)


def _start(program: object, *_: object) -> NoReturn:
    """Name the program only: its arguments may hold secrets."""
    if isinstance(program, list | tuple) and program:
        program = program[0]
    refuse(f"start {os.fsdecode(program) if isinstance(program, str | bytes | os.PathLike) else 'a program'}")


def _is_fork(pid: int) -> bool:
    if pid in _forks:
        return True
    try:  # a fork made through a name that was bound before the patch
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (OSError, AttributeError):
        return False
    return True


def _kill(pid: int, number: int | None = None) -> None:
    only_asks = number == 0 and os.name == "posix"
    if not only_asks and pid != getpid() and not _is_fork(abs(pid)):
        refuse(f"signal process {pid}" if pid > 0 else f"signal process group {-pid}")


_CHECKS: dict[str, Callable[..., None]] = {
    "open": _open,
    "os.listdir": _list,
    "os.scandir": _list,
    "os.remove": _delete,
    "os.rmdir": _delete,
    "os.mkdir": _mkdir,
    "os.rename": _rename,
    "os.link": _link,
    "os.symlink": lambda source, target, dir_fd: _create(target, dir_fd=dir_fd),
    "os.truncate": lambda path, length: _write(path),
    "os.chmod": lambda path, mode, dir_fd: _alter(path, dir_fd),
    "os.chown": lambda path, user, group, dir_fd: _alter(path, dir_fd),
    "os.utime": lambda path, times, nanoseconds, dir_fd: _alter(path, dir_fd),
    **dict.fromkeys(("os.chflags", "os.setxattr", "os.removexattr"), lambda path, *_: _alter(path)),
    "sqlite3.connect": _database,
    "socket.connect": _connect,
    "socket.bind": _bind,
    "socket.sendto": _send,
    "socket.sendmsg": _send,
    "socket.getaddrinfo": _look_up,
    "socket.gethostbyname": _look_up,
    "socket.gethostbyaddr": _look_up,
    "socket.getnameinfo": _look_up,
    "syslog.syslog": lambda *_: refuse("write to the system log"),
    "os.system": lambda command: _start("a shell"),
    "os.spawn": lambda mode, program, *_: _start(program),
    **dict.fromkeys(("subprocess.Popen", "os.exec", "os.posix_spawn", "os.startfile", "pty.spawn"), _start),
    "_winapi.CreateProcess": _start,
    "os.kill": _kill,
    "os.killpg": lambda group, number: _kill(-group, number),
}


def _patch_unaudited() -> None:
    """Cover the calls whose audit event is missing, comes too late, or says too little."""
    # Python resolves a host name before it raises these events, and raises none if that fails.
    _precede(socket.socket, "connect", _connect)
    _precede(socket.socket, "connect_ex", _connect)
    _precede(socket.socket, "bind", _bind)
    _precede(socket.socket, "sendto", lambda self, *arguments: _send(self, arguments[-1]))
    _precede(socket.socket, "sendmsg", lambda self, *arguments: _send(self, (*arguments[3:], None)[0]))
    _precede(socket.socket, "listen", lambda self, *_: _network("listen on", "a socket"))
    if sys.platform == "win32":
        return
    import _posixsubprocess

    _precede(_posixsubprocess, "fork_exec", _start)
    _precede(os, "_spawnvef", lambda mode, program, *_: _start(program))  # else only its fork would be refused
    _precede(os, "mkfifo", _create)
    _precede(os, "mknod", _create)
    _precede(os, "pidfd_open", lambda pid, flags=0: _kill(pid))
    real_open = os.open

    def open_by_full_path(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
        return real_open(path if dir_fd is None else absolute(path, dir_fd), flags, mode)  # the event omits dir_fd

    _replace(os, "open", open_by_full_path)
    if hasattr(os, "fork"):
        _remember_forks()


def _remember_forks() -> None:
    real_fork = os.fork

    def fork_and_remember() -> int:
        pid = real_fork()
        if pid:
            _forks.add(pid)
        return pid

    _replace(os, "fork", fork_and_remember)
    os.register_at_fork(after_in_child=_forks.clear)


def _precede(owner: object, name: str, check: Callable[..., object]) -> None:
    original = getattr(owner, name, None)
    if original is None:
        return

    def checked(*arguments: Any, **keywords: Any) -> Any:
        check(*arguments, **keywords)
        return original(*arguments, **keywords)

    _replace(owner, name, checked)


def _replace(owner: object, name: str, function: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.update_wrapper(function, original))
    if original in os.supports_dir_fd:  # shutil picks its algorithm by this set
        os.supports_dir_fd.add(function)
