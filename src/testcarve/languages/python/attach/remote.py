"""Sends the recorder into a process over debugpy's connection, and brings its traces back."""

import base64
import io
import json
import socket
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.errors import TestcarveError, UsageError

T = TypeVar("T")

_SECONDS_TO_ANSWER = 30
_LONGEST_MESSAGE = 2**24
_VISITOR = "__import__('sys').__dict__['_testcarve_visitor']"


class RemoteRecorder:
    """Just enough of the Debug Adapter Protocol to evaluate expressions. It never stops the process."""

    def __init__(self, host: str, port: int) -> None:
        self._place, self._numbers = f"{host}:{port}", count(1)
        try:
            self._socket = socket.create_connection((host, port), _SECONDS_TO_ANSWER)
        except (OSError, OverflowError, UnicodeError) as error:
            raise UsageError(
                f"cannot reach {self._place} ({getattr(error, 'strerror', None) or error}); start the program with "
                f"`python -m debugpy --listen {port} …`, and forward that port if it is on another host"
            ) from error
        self._stream = self._socket.makefile("rwb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.settimeout(2)
        with suppress(TestcarveError):
            self._evaluate(f"{_VISITOR}.leave()", object)
        with suppress(TestcarveError):
            self._wait_for("request_seq", self._send("disconnect", terminateDebuggee=False))
        with suppress(OSError):
            self._stream.close()
        self._socket.close()

    def begin(self, kit: Path) -> tuple[str, str]:
        """Returns the project's folder there, and which folder of ours that is, as a prefix."""
        self._wait_for("request_seq", self._send("initialize", adapterID="debugpy", pathFormat="path"))
        self._send("attach", justMyCode=True, subProcess=False)
        self._wait_for("event", "initialized")
        self._wait_for("request_seq", self._send("configurationDone"))
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in kit.rglob("*"):
                archive.write(file, file.relative_to(kit))
        visitor = (RUNTIMES / "python" / "visit_remotely.py").read_text("utf-8")
        start = f"exec(compile({visitor!r}, '<testcarve>', 'exec'), {{'__name__': 'visit_remotely'}}) or 'null'"
        self._evaluate(start, object)
        return self._evaluate(f"{_VISITOR}.begin({base64.b64encode(packed.getvalue())!r})", tuple[str, str])

    def counts(self) -> dict[str, int]:
        """Asking also tells the process that we are still here."""
        return self._evaluate(f"{_VISITOR}.counts()", dict[str, int])

    def end(self) -> list[str]:
        """Puts the code back there, and names its traces."""
        return self._evaluate(f"{_VISITOR}.end()", list[str])

    def read(self, name: str, start: int) -> bytes:
        return self._evaluate(f"{_VISITOR}.read({name!r}, {start})", bytes)

    def _evaluate(self, expression: str, kind: type[T]) -> T:
        """The expression gives JSON, which the debugger shows whole only for the clipboard."""
        asked = self._send("evaluate", expression=expression, context="clipboard", format={"rawString": True})
        reply = self._wait_for("request_seq", asked)
        try:
            return msgspec.json.decode(reply["result"], type=kind)
        except (ValueError, KeyError, TypeError) as error:
            raise TestcarveError(f"{self._place} gave an answer that no debugpy would ({error})") from error

    def _send(self, command: str, **arguments: object) -> int:
        number = next(self._numbers)
        body = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments}).encode()
        try:
            self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self._stream.flush()
        except OSError as error:
            raise self._lost(error) from error
        return number

    def _wait_for(self, field: str, value: object) -> Any:
        while True:
            message = self._receive()
            if message.get("success") is False:
                said = str(message.get("message", "")).strip().rpartition("\n")[2].removeprefix("RuntimeError: ")
                raise TestcarveError(f"cannot record at {self._place}: {said}")
            if message.get(field) == value:
                return message.get("body")

    def _receive(self) -> dict[str, Any]:
        try:
            length = 0
            while header := self._stream.readline(200).strip():
                name, _, text = header.partition(b":")
                length = int(text) if name.lower() == b"content-length" else length
            return msgspec.json.decode(self._stream.read(min(length, _LONGEST_MESSAGE)), type=dict[str, Any])
        except (OSError, ValueError) as error:
            raise self._lost(error) from error

    def _lost(self, error: Exception) -> TestcarveError:
        how = "does not answer" if isinstance(error, TimeoutError) else "has hung up"
        return TestcarveError(
            f"{self._place} {how}; check that the process still runs, that debugpy is what listens there, "
            "and that no other debugger is attached"
        )
