"""Joins a running process, and lists the candidates, at a terminal."""

import shlex
import signal
from pathlib import Path

from testcarve.cli import output
from testcarve.languages.processes import Running
from testcarve.workflows import attaching, debugging
from testcarve.workflows.progress import Listener
from testcarve.workflows.recording import Recorded

_WAYS = {
    "remote_exec": "can be joined",
    "inspector": "can be joined",
    "agent": "can be joined",
    "hook": "can be joined, through its start-up hook",
}
_LONGEST_COMMAND = 200


def attach(root: Path, request: attaching.Request | debugging.Request) -> Recorded:
    """Ctrl-C is the usual way to end it. A second one does not wait for the process."""
    heard: list[int] = []

    def stop(number: int, _: object) -> None:
        if heard:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        heard.append(number)

    for name in {"SIGINT", "SIGTERM", "SIGHUP"}.intersection(dir(signal)):
        if name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), stop)
    with output.call_counter() as progress:
        listener = Listener(progress, output.tell, lambda: bool(heard))
        if isinstance(request, debugging.Request):
            return debugging.record_over_jdwp(root, request, listener)
        return attaching.attach(root, request, listener)


def show_candidates(root: Path, as_json: bool) -> None:
    found = attaching.candidates(root)
    if as_json:
        output.print_json({"processes": found})
    else:
        output.say("\n".join(map(_lines, found)) or "no Python or JVM is running, and no Node of this project")


def _lines(process: Running) -> str:
    command = " ".join(shlex.join(process.command).split())
    command = command if len(command) <= _LONGEST_COMMAND else f"{command[: _LONGEST_COMMAND - 1]}…"
    place = f"in {process.cwd or 'an unknown folder'}{' (this project)' if process.in_project else ''}"
    way = _WAYS[process.way] if process.way else f"cannot be joined: {process.obstacle}"
    return f"{process.pid:<8} {process.version or '?':<5} {command}\n{'':<15}{place}\n{'':<15}{way}"
