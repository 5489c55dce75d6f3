"""Tells a running Python, and how it can be joined."""

import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from testcarve.languages.processes import Joining, Seen, Way, sees_another_tmp

_PROGRAM = re.compile(r"python(?:(\d)\.(\d+)|\d)?[tdm]*(?:\.exe)?", re.IGNORECASE)
_LIBRARY = re.compile(r"/libpython(\d)\.(\d+)|/python(\d)\.(\d+)t?/lib-dynload/")
_ASK_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"

OR_THE_HOOK = "or give it the start-up hook of `record --print-hook`"
NO_PTRACE = (
    "the system forbids ptrace on it. Allow that (Linux: sysctl kernel.yama.ptrace_scope=0, or "
    f"--cap-add=SYS_PTRACE in a container; macOS: sudo), {OR_THE_HOOK}"
)


def program_of(pid: int) -> str:
    """The interpreter's own file, even if that has been replaced or deleted since it started."""
    return f"/proc/{pid}/exe" if sys.platform == "linux" else psutil.Process(pid).exe()


def recognise(seen: Seen) -> Way | None:
    named, mapped = _PROGRAM.fullmatch(seen.name), _LIBRARY.search(_fact(seen.pid, "maps"))
    if not (named or mapped):
        return None
    digits = [part for match in (named, mapped) if match for part in match.groups() if part][:2]
    version = ".".join(digits) or (_asked_version(seen.program) if seen.is_ours and seen.program else None)
    return Way(version, *_way(seen, version, is_embedded=not named))


def _way(seen: Seen, version: str | None, is_embedded: bool) -> tuple[Joining | None, str | None]:
    numbers = tuple(map(int, version.split("."))) if version else (3, 10)
    if sys.platform == "win32":
        return None, "joining a process needs Linux or macOS"
    if not seen.is_ours:
        return None, seen.not_ours
    if numbers < (3, 10):
        return None, "the recorder needs CPython 3.10 or later"
    if sees_another_tmp(seen.pid):
        return None, "it has a /tmp of its own, as in a container; record it there, with the kit of `record --export`"
    caught = re.search(r"^SigCgt:\s*(\w+)", _fact(seen.pid, "status"), re.MULTILINE)
    if caught and int(caught[1], 16) >> (signal.SIGURG - 1) & 1:
        return "hook", None
    if (version is None or numbers >= (3, 14)) and not seen.program:
        return None, NO_PTRACE
    if numbers >= (3, 14) and not is_embedded:
        return "remote_exec", None
    if caught is None:  # there is no telling, and without the hook the signal is ignored
        return "hook", None
    which = "an embedded Python" if is_embedded else "a Python before 3.14"
    return None, f"{which} needs the start-up hook; add the line from `record --print-hook`, and restart it"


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
