"""Joins a running Node through its inspector, which is open only for that moment."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.inspecting import Inspector, InspectorError
from testcarve.languages.processes import Seen, Way, sees_another_tmp
from testcarve.model.errors import TestcarveError

_PROGRAM = re.compile(r"node(js)?(\.exe)?")
_NO_PROGRAM = re.compile(r"(npm|npx|pnpm|yarn)\b")
_INSPECTING = re.compile(r"--inspect(?:-brk|-wait)?(?:=(?:.*:)?(\d+)|=.*)?")
_USUAL_PORT = 9229
_SECONDS_TO_OPEN = 3


def recognise(seen: Seen) -> Way | None:
    if not _PROGRAM.fullmatch(seen.name):
        return None
    version = _version(seen.program) if seen.is_ours else None
    obstacles = {
        "joining a process needs Linux or macOS": sys.platform == "win32",
        seen.not_ours: not seen.is_ours,
        "the recorder needs Node 20 or later": version is not None and int(version.partition(".")[0]) < 20,
        "it is a package manager; join the program that it has started": _NO_PROGRAM.match(" ".join(seen.command)),
        "it was started with --disable-sigusr1, so its inspector cannot be opened": "--disable-sigusr1" in seen.command,
        "it has a /tmp of its own, as in a container; start it under `testcarve record`": sees_another_tmp(seen.pid),
    }
    obstacle = next((why for why, holds in obstacles.items() if holds), None)
    return Way(version, None if obstacle else "inspector", obstacle)


def join(pid: int, variables: Mapping[str, str]) -> None:
    """The process answers with a file in the trace folder."""
    try:
        port, was_open = _open_inspector(psutil.Process(pid))
    except psutil.Error as error:
        raise TestcarveError(f"cannot join process {pid}: {error}") from None
    order = {
        "settings": variables["TESTCARVE_NODE_RECORDING"],
        "salt": variables["TESTCARVE_RECORDING_SALT"],
        "when": variables.get("TESTCARVE_RECORDING_WHEN", ""),
        "visitor": os.getpid(),
        "closes": not was_open,
    }
    try:
        with Inspector(f"127.0.0.1:{port}") as inspector:
            inspector.call(str(runtime.ADAPTERS / "live.cjs"), "begin", order, answer=object)
    except InspectorError as error:
        raise TestcarveError(
            f"cannot join process {pid}: {error}" + f"; port {port} stays open" * (not was_open)
        ) from None


def has(word: str, pid: int, folder: Path) -> bool:
    """Whether it has `joined`, or `left`."""
    return (folder / f"{pid}.{word}").exists()


def ask_to_leave(folder: Path) -> None:
    (folder / "leave").touch()


def _open_inspector(process: psutil.Process) -> tuple[int, bool]:
    """Only a port that the process itself listens on is ever asked."""

    def ports() -> set[int]:
        return {each.laddr.port for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN}

    before, words = ports(), [*process.cmdline(), *process.environ().get("NODE_OPTIONS", "").split()]
    for found in filter(None, map(_INSPECTING.fullmatch, words)):
        if (port := int(found[1] or _USUAL_PORT)) in before:
            return port, True
    process.send_signal(signal.SIGUSR1)
    ends = time.monotonic() + _SECONDS_TO_OPEN
    while not (new := ports() - before) and time.monotonic() < ends:
        time.sleep(0.02)
    if len(new) != 1:
        raise TestcarveError(
            f"cannot join process {process.pid}: it did not open its inspector. It may handle SIGUSR1 itself, or port "
            f"{_USUAL_PORT} may be taken; start it with --inspect=PORT, or under `testcarve record`"
        )
    return new.pop(), False


@cache
def _version(program: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=10, env={}).stdout
        return found[1] if (found := re.match(r"v(\d+\.\d+)", said)) else None
    return None
