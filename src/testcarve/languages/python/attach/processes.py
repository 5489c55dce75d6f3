"""Finds the running Python processes, and how each can be joined."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import psutil
from msgspec import Struct

from testcarve.languages.python.borrowing import Redactor
from testcarve.model.errors import UsageError

T = TypeVar("T")

_PROGRAM = re.compile(r"python(?:(\d)\.(\d+)|\d)?[tdm]*(?:\.exe)?", re.IGNORECASE)
_LIBRARY = re.compile(r"/libpython(\d)\.(\d+)|/python(\d)\.(\d+)t?/lib-dynload/")
_ASK_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"
_HIDDEN = "***"

OR_THE_HOOK = "or give it the start-up hook of `record --print-hook`"
NO_PTRACE = (
    "the system forbids ptrace on it. Allow that (Linux: sysctl kernel.yama.ptrace_scope=0, or "
    f"--cap-add=SYS_PTRACE in a container; macOS: sudo), {OR_THE_HOOK}"
)


class Running(Struct, frozen=True):
    pid: int
    version: str | None
    command: tuple[str, ...]  # without its secrets
    cwd: str | None
    in_project: bool
    way: Literal["remote_exec", "hook"] | None
    obstacle: str | None  # where there is no way


def python_processes(root: Path, secret_names: Iterable[str], under: int | None = None) -> list[Running]:
    """All of them but this one, or the descendants of one process."""
    redactor, found = Redactor(os.urandom(16), secret_names), []
    with suppress(psutil.Error):
        for process in psutil.process_iter() if under is None else psutil.Process(under).children(recursive=True):
            with suppress(psutil.Error):
                if process.pid != os.getpid() and (running := _described(process, root, redactor)):
                    found.append(running)
    return found


def python_process(pid: int, root: Path) -> Running:
    try:
        running = _described(psutil.Process(pid), root, Redactor(os.urandom(16))) if pid != os.getpid() else None
    except (psutil.Error, ValueError, OverflowError):
        raise UsageError(f"there is no process {pid}; `testcarve record --list` shows the candidates") from None
    if running is None:
        raise UsageError(f"process {pid} is not a running Python; `testcarve record --list` shows the candidates")
    return running


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def program_of(pid: int) -> str:
    """The interpreter's own file, even if that has been replaced or deleted since it started."""
    return f"/proc/{pid}/exe" if sys.platform == "linux" else psutil.Process(pid).exe()


def _described(process: psutil.Process, root: Path, redactor: Redactor) -> Running | None:
    if process.status() == psutil.STATUS_ZOMBIE:
        return None
    command, program = _or(process.cmdline, list[str]()), _or(process.exe, "")
    named = _PROGRAM.fullmatch(os.path.basename(program or next(iter(command), "")).removesuffix(" (deleted)"))
    mapped = _LIBRARY.search(_fact(process.pid, "maps"))
    if not (named or mapped):
        return None
    is_ours = sys.platform != "win32" and process.uids().effective == os.geteuid()
    digits = [part for match in (named, mapped) if match for part in match.groups() if part][:2]
    version = ".".join(digits) or (_asked_version(program) if is_ours and program else None)
    cwd = _or(process.cwd, "") or None
    places = [Path(cwd), *(Path(cwd, part) for part in command[1:])] if cwd else []
    in_project = any(Path(os.path.realpath(place)).is_relative_to(root) and os.path.exists(place) for place in places)
    way, obstacle = _way(process, version, is_ours, is_embedded=not named)
    return Running(process.pid, version, _redacted(command, redactor), cwd and _text(cwd), in_project, way, obstacle)


def _way(
    process: psutil.Process, version: str | None, is_ours: bool, is_embedded: bool
) -> tuple[Literal["remote_exec", "hook"] | None, str | None]:
    numbers = tuple(map(int, version.split("."))) if version else (3, 10)
    if sys.platform == "win32":
        return None, "joining a process needs Linux or macOS"
    if not is_ours:
        return None, f"it belongs to {_or(process.username, 'another user')}; run testcarve as that user"
    if numbers < (3, 10):
        return None, "the recorder needs CPython 3.10 or later"
    if _sees_another_tmp(process.pid):
        return None, "it has a /tmp of its own, as in a container; record it there, with the kit of `record --export`"
    caught = re.search(r"^SigCgt:\s*(\w+)", _fact(process.pid, "status"), re.MULTILINE)
    if caught and int(caught[1], 16) >> (signal.SIGURG - 1) & 1:
        return "hook", None
    if (version is None or numbers >= (3, 14)) and not _or(process.exe, ""):
        return None, NO_PTRACE
    if numbers >= (3, 14) and not is_embedded:
        return "remote_exec", None
    if caught is None:  # there is no telling, and without the hook the signal is ignored
        return "hook", None
    which = "an embedded Python" if is_embedded else "a Python before 3.14"
    return None, f"{which} needs the start-up hook; add the line from `record --print-hook`, and restart it"


def _sees_another_tmp(pid: int) -> bool:
    try:
        return not os.path.samefile("/tmp", f"/proc/{pid}/root/tmp")
    except OSError:
        return False


def _fact(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text("utf-8", "replace")
    except OSError:
        return ""


@cache
def _asked_version(program: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        command = [program, "-E", "-S", "-c", _ASK_VERSION]
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10).stdout
        return said.strip() if re.fullmatch(r"\d+\.\d+\n", said) else None
    return None


def _redacted(command: list[str], redactor: Redactor) -> tuple[str, ...]:
    """An option names the value after it. A program that sets its title has them all in one part."""
    parts = [_text(part) for part in (command[0].split() if len(command) == 1 else command)]
    shown = []
    for before, part in zip(["", *parts], parts, strict=False):
        is_value = before.startswith("-") and "=" not in before and not part.startswith("-")
        for secret in redactor.secrets_in(part, before.lstrip("-") if is_value else None):
            part = part.replace(secret, _HIDDEN)
        shown.append(part)
    return tuple(shown)


def _text(raw: str) -> str:
    return raw.encode("utf-8", "replace").decode()


def _or(ask: Callable[[], T], otherwise: T) -> T:
    try:
        return ask()
    except psutil.AccessDenied:
        return otherwise
