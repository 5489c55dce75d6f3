"""Finds the running processes that can be recorded. A language says which are its own, and how each is joined."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import psutil
from msgspec import Struct

from testcarve.languages.python.borrowing import Redactor
from testcarve.model.errors import UsageError

T = TypeVar("T")
Joining = Literal["remote_exec", "hook", "inspector", "agent"]

_HIDDEN = "***"


class Running(Struct, frozen=True):
    pid: int
    version: str | None
    command: tuple[str, ...]  # without its secrets
    cwd: str | None
    in_project: bool
    way: Joining | None
    obstacle: str | None  # where there is no way


class Seen(NamedTuple):
    pid: int
    program: str  # empty if that cannot be seen
    name: str
    command: list[str]
    is_ours: bool
    not_ours: str  # says so, and what to do


class Way(NamedTuple):
    version: str | None
    way: Joining | None
    obstacle: str | None


Recognise = Callable[[Seen], Way | None]


def processes(root: Path, secret_names: Iterable[str], recognise: Recognise, under: int | None = None) -> list[Running]:
    """All of them but this one, or the descendants of one process."""
    redactor, found = Redactor(os.urandom(16), secret_names), []
    with suppress(psutil.Error):
        for process in psutil.process_iter() if under is None else psutil.Process(under).children(recursive=True):
            with suppress(psutil.Error):
                if process.pid != os.getpid() and (running := _described(process, root, redactor, recognise)):
                    found.append(running)
    return found


def process_of(pid: int, root: Path, recognise: Recognise) -> Running | None:
    try:
        process = psutil.Process(pid)
        return _described(process, root, Redactor(os.urandom(16)), recognise) if pid != os.getpid() else None
    except (psutil.Error, ValueError, OverflowError):
        raise UsageError(f"there is no process {pid}; `testcarve record --list` shows the candidates") from None


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def named(pids: Sequence[int]) -> str:
    return f"process{'es' if len(pids) > 1 else ''} {', '.join(map(str, pids))}"


def sees_another_tmp(pid: int) -> bool:
    try:
        return not os.path.samefile("/tmp", f"/proc/{pid}/root/tmp")
    except OSError:
        return False


def _described(process: psutil.Process, root: Path, redactor: Redactor, recognise: Recognise) -> Running | None:
    if process.status() == psutil.STATUS_ZOMBIE:
        return None
    command, program = _or(process.cmdline, list[str]()), _or(process.exe, "")
    name = os.path.basename(program or next(iter(command), "")).removesuffix(" (deleted)")
    is_ours = hasattr(os, "geteuid") and process.uids().effective == os.geteuid()
    not_ours = "" if is_ours else f"it belongs to {_or(process.username, 'another user')}; run testcarve as that user"
    if (found := recognise(Seen(process.pid, program, name, command, is_ours, not_ours))) is None:
        return None
    cwd = _or(process.cwd, "") or None
    places = [Path(cwd), *(Path(cwd, part) for part in command[1:])] if cwd else []
    in_project = any(Path(os.path.realpath(place)).is_relative_to(root) and os.path.exists(place) for place in places)
    shown = _redacted(command, redactor)
    return Running(process.pid, found.version, shown, cwd and _text(cwd), in_project, found.way, found.obstacle)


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
