"""Notes the environment variables that project code reads.

`os.environ` passes every key through its `encodekey` attribute, which has returned before anything can fail.
"""

from __future__ import annotations

import os
import re
import sys
from functools import cache
from types import FrameType
from typing import Any

from testcarve_runtime.recorder.loading import LoadedFile
from testcarve_runtime.recorder.session import Session, replace
from testcarve_runtime.snapshot import Snapshot

_PLUMBING = ("os", "collections.abc", "_collections_abc", "posixpath", "ntpath")
_OF_THE_MACHINE = ("PATH", "HOME", "TMP", "TEMP", "LANG", "LC_", "TERM", "COLUMNS", "LINES", "PYTHON", "PYTEST", "SSL_")
_MOST_PER_CALL = 100


def watch(session: Session) -> None:
    environ: Any = os.environ
    encode, decode = environ.encodekey, environ.decodekey
    inherited = dict(environ)
    listed: set[str] = set()  # reading a variable that was just listed is copying the lot, not asking for it

    def decodekey(key: Any) -> str:
        name: str = decode(key)
        listed.add(name)
        return name

    def encodekey(name: Any) -> Any:
        key = encode(name)
        if name in listed:
            listed.discard(name)
        elif not session.thread.busy:
            session.safely(note, sys._getframe(1), name, key)
        return key

    def note(frame: FrameType, name: str, key: Any) -> None:
        while frame.f_back is not None and frame.f_globals.get("__name__") in _PLUMBING:
            frame = frame.f_back
        value = environ._data.get(key)
        source = session.sources.get(frame.f_code.co_filename)
        is_home = name in ("HOME", "USERPROFILE") and (
            source is not None or frame.f_globals.get("__name__", "").startswith("pathlib")
        )
        if source is None and not is_home and (value is None or _is_of_the_machine(name)):
            return
        call = session.asking_call(frame)
        importing = _importing(session, frame)
        if importing is None and (call is None or name in call.asked or len(call.asked) >= _MOST_PER_CALL):
            return
        answer = Snapshot(session.world, 100).take(None if value is None else environ.decodevalue(value), name)
        effect = {"at": next(session.ticks), "kind": "environment", "target": name, "answer": answer}
        if importing is not None:
            session.write({"r": "setup", "path": importing, "effect": effect})
        elif call is not None:
            call.asked.add(name)
            call.add(effect)

    def without_inherited(table: dict[Any, Any]) -> list[tuple[Any, Any]]:
        """A copy of the environment describes this machine, but for what the project names or has changed."""
        named = set().union(*(_quoted_words(file) for file in {probe.file for probe in session.probes}))
        prefixes = tuple(word for word in named if word.endswith("_") and word.strip("_"))
        return [
            (name, value)
            for name, value in list(table.items())
            if not (type(name) is str and type(value) is str and inherited.get(name) == value)
            or ((name in named or name.startswith(prefixes)) and not _is_of_the_machine(name))
        ]

    session.world.without_inherited = without_inherited
    replace(session, environ, "encodekey", encodekey)
    replace(session, environ, "decodekey", decodekey)


@cache
def _quoted_words(file: LoadedFile) -> set[str]:
    return {word.decode() for word in re.findall(rb"[\"']([A-Za-z_]\w+)", b"\n".join(file.lines))}


def _is_of_the_machine(name: str) -> bool:
    return name.startswith(_OF_THE_MACHINE) or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))


def _importing(session: Session, frame: FrameType | None) -> str | None:
    """The project file whose module-level code is asking. What a script's own code calls is a run, not an import."""
    through_function = False
    while frame is not None:
        source = session.sources.get(frame.f_code.co_filename)
        if frame.f_code.co_name == "<module>":
            return source["path"] if source and not (source["script"] and through_function) else None
        through_function = through_function or (source is not None and bool(frame.f_code.co_flags & 1))
        frame = frame.f_back
    return None
