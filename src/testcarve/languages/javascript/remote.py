"""Sends the recorder into a Node over its inspector's connection, and brings its traces back."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from testcarve.languages.javascript import kit
from testcarve.languages.javascript.inspecting import Inspector, InspectorError
from testcarve.model.errors import TestcarveError, UsageError

T = TypeVar("T")

_UNPACK = """((files, fs = require("node:fs"), { join } = require("node:path")) => {
  const folder = fs.mkdtempSync(join(require("node:os").tmpdir(), "testcarve-"));
  fs.mkdirSync(join(folder, "node"));
  for (const name in files) fs.writeFileSync(join(folder, name), files[name]);
  return folder;
})"""


class RemoteNode:
    """It never stops the process."""

    def __init__(self, host: str, port: int) -> None:
        self._place, self._visitor = f"{host}:{port}", ""
        try:
            with socket.create_connection((host, port), 15) as line:
                address = line.getpeername()[0]
        except (OSError, OverflowError, UnicodeError) as error:
            raise UsageError(
                f"cannot reach {self._place} ({getattr(error, 'strerror', None) or error}); start the program with "
                f"`node --inspect={port} …`, and forward that port if it is on another host"
            ) from error
        self._inspector = Inspector(f"[{address}]:{port}" if ":" in address else f"{address}:{port}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._inspector, suppress(TestcarveError):
            if self._visitor:
                self._call("leave", answer=object)

    def begin(self, folder: Path) -> tuple[str, str]:
        """Returns the project's folder there, and which folder of ours that is, as a prefix."""
        files = {f"node/{file.name}": file.read_text("utf-8") for file in (folder / "node").iterdir()}
        try:
            self._visitor = f"{self._inspector.evaluate(f'{_UNPACK}({json.dumps(files)})', str)}/{kit.VISITOR}"
        except InspectorError as error:
            raise TestcarveError(f"cannot record at {self._place}: {error}; is that the port of `--inspect`?") from None
        return self._call("begin", answer=tuple[str, str]) or ("", "")

    def counts(self) -> dict[str, int]:
        """Asking also tells the process that we are still here."""
        return self._call("counts", answer=dict[str, int]) or {}

    def end(self) -> list[str]:
        """Puts the code back there, and names its traces."""
        return self._call("end", answer=list[str]) or []

    def read(self, name: str, start: int) -> bytes:
        return self._call("read", name, start, answer=bytes) or b""

    def _call(self, function: str, *given: object, answer: type[T]) -> T | None:
        try:
            return self._inspector.call(self._visitor, function, *given, answer=answer)
        except InspectorError as error:
            raise TestcarveError(f"cannot record at {self._place}: {error}") from None
