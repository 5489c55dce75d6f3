"""Notes how each file stood when a recorded call first touched it."""

from __future__ import annotations

import os
import stat
import sys
from os import listdir
from os import stat as status
from types import FrameType
from typing import TYPE_CHECKING, Any

from testcarve_runtime import databases
from testcarve_runtime.kinds import module_of
from testcarve_runtime.snapshot import Snapshot
from testcarve_runtime.spellings import known
from testcarve_runtime.world import is_library_file

if TYPE_CHECKING:
    from testcarve_runtime.recorder.calls import OpenCall
    from testcarve_runtime.recorder.session import Session

# Audit event -> what it does with each of its leading arguments.
EVENTS = {
    "open": ("open",),
    "sqlite3.connect": ("database",),
    "os.listdir": ("list",),
    "os.scandir": ("list",),
    "os.mkdir": ("look",),
    "os.rmdir": ("look",),
    "os.remove": ("look",),
    "os.chmod": ("look",),
    "os.utime": ("look",),
    "os.rename": ("open", "look"),
    "shutil.rmtree": ("look",),
}

_LARGEST = 200_000
_MOST_PER_CALL = 100
_MOST_IN_FOLDER = 30
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/usr/", "/etc/")
_open = open


def on_event(session: Session, frame: FrameType, event: str, args: tuple[Any, ...]) -> None:
    if frame.f_code.co_filename.startswith("<frozen importlib") or frame.f_globals.get("__name__") == "tokenize":
        return
    call = session.asking_call(frame)
    if call is not None:
        for use, path in zip(EVENTS[event], args, strict=False):
            flags = args[2] if event == "open" and type(args[2]) is int else 0
            writes = bool(flags & (os.O_WRONLY | os.O_RDWR)) or (event != "open" and use != "list")
            note(call, "." if path is None else path, "look" if flags & os.O_TRUNC else use, writes)


def note_paths(call: OpenCall, values: list[Any]) -> None:
    """An argument that is a path of this machine must not end up in a test, even if it is never opened."""
    for value in values:
        if is_path(value) or (type(value) is str and len(value) < 400 and os.path.isabs(value)):
            note(call, value, "mention")


def is_path(value: object) -> bool:
    return module_of(type(value)).startswith("pathlib")


def note(call: OpenCall, path: Any, use: str, writes: bool = False) -> None:
    if type(path) not in (str, bytes) and not is_path(path):
        return
    given = os.fsdecode(path)
    if use == "database":
        given = given.removeprefix("file:").partition("?")[0]
    if given in ("", ":memory:") or not given.isprintable() or len(call.asked) >= _MOST_PER_CALL:
        return
    whole = os.path.abspath(given)
    question = f"{use} {writes} {whole}"
    if question in call.asked or whole.startswith(_SYSTEM) or is_library_file(whole) or "__pycache__" in whole:
        return
    call.asked.add(question)
    session = call.probe.session
    snapshot = Snapshot(session.world, call.budget)
    is_served = use == "database" and session.request.get() is not None  # the request has the rows that matter
    state = _state(snapshot, whole, "look" if is_served else use)
    if use == "mention" and state is None and not (os.path.isdir(parent := os.path.dirname(whole)) and parent != "/"):
        return
    call.cost += call.budget - snapshot.left
    effect = {"at": next(session.ticks), "kind": "file", "target": session.redactor.text(whole), "answer": state}
    if writes:
        effect["writes"] = True
    if not os.path.isabs(given):
        effect["via"] = os.getcwd()
    call.add(effect)
    if state is None and use != "mention":
        note(call, os.path.dirname(given), "look")
    elif use == "list" and state is not None:
        for name in sorted(listdir(whole))[:_MOST_IN_FOLDER]:
            note(call, os.path.join(given, name), "look")


def _state(snapshot: Snapshot, path: str, use: str) -> Any:
    """None if it is absent; else a folder, a database, its content, or a file whose content was not needed."""
    try:
        facts = status(path)
        if stat.S_ISDIR(facts.st_mode):
            return known(snapshot, "folder")
        if not stat.S_ISREG(facts.st_mode):
            return snapshot.hole("not a regular file")
        if use == "database" and "sqlite3" in sys.modules:
            return databases.of_file(snapshot, path) or snapshot.hole("not readable")
        if use != "open":
            return known(snapshot, "file", facts.st_size)
        if facts.st_size > min(_LARGEST, snapshot.left * 40):
            return snapshot.hole("too big")
        with _open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        return None if isinstance(error, FileNotFoundError | NotADirectoryError) else snapshot.hole("not readable")
    name = os.path.basename(path).lstrip(".").partition(".")[0] if content.count(b"\n") <= 1 else None
    try:
        return snapshot.take(content.decode(), name)
    except UnicodeDecodeError:
        return snapshot.take(content, name)
