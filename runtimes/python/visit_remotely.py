"""Runs in a process that testcarve has reached through its debugger. Each method answers in JSON.

The process records into a temporary folder of its own. It leaves, and clears that away, when it is told to or when
testcarve has not been heard from for a while.
"""

import base64
import io
import json
import os
import runpy
import shutil
import sys
import tempfile
import zipfile
from _thread import allocate_lock
from collections import Counter
from time import monotonic
from typing import Any

_NAME = "_testcarve_visitor"
_OWN_FILE = "<testcarve>"
_SECONDS_OF_SILENCE = 30
_PART = 2**20


class Visitor:
    """It is also the recorder's line to testcarve."""

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="testcarve-")
        self._out = os.path.join(self._folder, "out")
        self._heard, self._pid = monotonic(), os.getpid()
        self._is_recording = self._is_ending = False
        self._asked_to_end, self._left = allocate_lock(), allocate_lock()
        self._asked_to_end.acquire()
        self._read: dict[str, int] = {}
        self._written: Counter[str] = Counter()

    def begin(self, packed: bytes) -> str:
        if getattr(getattr(os._exit, "__code__", None), "co_filename", "") == _OWN_FILE:
            raise RuntimeError("it is being recorded already")
        if sys.version_info < (3, 10):  # noqa: UP036
            raise RuntimeError("it needs CPython 3.10 or later")
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(packed))) as archive:
            archive.extractall(self._folder)
        kit = runpy.run_path(os.path.join(self._folder, "record.py"))
        settings = kit["kit_settings"]()
        places = {os.path.realpath(each) for each in (".", *sys.path) if not each.endswith("-packages")}
        found = {place: kit["part_at"](place, settings["files"]) for place in places}
        root = max(sorted(found), key=lambda place: found[place][1])
        if not found[root][1]:
            raise RuntimeError("no file of this project is in its working folder or on its path")
        kit["write_settings"](settings, root, found[root][0], self._out)
        file = os.path.join(self._folder, "python", "load_recorder.py")
        names: dict[str, Any] = {"__name__": "load_recorder", "__file__": file}
        with open(file, "rb") as source:
            exec(compile(source.read(), _OWN_FILE, "exec"), names)
        order = {"settings": os.path.join(self._out, "recorder.json"), "when": settings["when"]}
        names["attach_recorder"](order | {"salt": os.urandom(16).hex()}, self)
        return json.dumps([root, found[root][0]])

    def counts(self) -> str:
        """A count is saved only now and then, so the calls that were written may be more."""
        self._heard, counted = monotonic(), Counter[str]()
        for name in self._traces():
            with open(os.path.join(self._out, name), "rb") as file:
                if name.endswith(".counts.jsonl"):
                    counted.update(json.load(file)["calls"])
                    continue
                file.seek(self._read.get(name, 0))
                lines = [line for line in file if line.endswith(b"\n")]
            self._read[name] = self._read.get(name, 0) + sum(map(len, lines))
            self._written.update(each["symbol"] for each in map(json.loads, lines) if each["r"] == "call")
        return json.dumps(self._written | counted)

    def end(self) -> str:
        if self._is_recording and not self._is_ending:
            self._is_ending = True
            self._asked_to_end.release()
            self._left.acquire(timeout=_SECONDS_OF_SILENCE / 2)
        return json.dumps(self._traces())

    def read(self, name: str, start: int) -> str:
        with open(os.path.join(self._out, name), "rb") as file:
            file.seek(start)
            return json.dumps(base64.b64encode(file.read(_PART)).decode())

    def leave(self) -> str:
        self.end()
        shutil.rmtree(self._folder, ignore_errors=True)
        vars(sys).pop(_NAME, None)
        return "null"

    def _traces(self) -> list[str]:
        names = os.listdir(self._out) if os.path.isdir(self._out) else []
        return sorted(name for name in names if name.endswith(".jsonl"))

    # What the recorder asks of its line.

    def say(self, text: str) -> None:
        if text == "joined":
            self._is_recording, self._heard = True, monotonic()
            self._left.acquire()

    def wait_for_end(self) -> None:
        while not self._asked_to_end.acquire(timeout=1) and monotonic() - self._heard < _SECONDS_OF_SILENCE:
            pass

    def close(self) -> None:
        if self._pid == os.getpid():
            self._is_recording = False
            self._left.release()
            if not self._is_ending:
                self.leave()

    def anew(self) -> "Visitor":
        raise OSError("a child has no debugger of its own")


if _NAME in vars(sys):  # an earlier visit was cut off
    vars(sys)[_NAME].leave()
vars(sys)[_NAME] = Visitor()
