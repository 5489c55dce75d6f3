"""Evaluates expressions in a running Node, through its inspector."""

import subprocess
import threading
from contextlib import suppress
from typing import Generic, Self, TypeVar

import msgspec

from testcarve.languages.javascript import runtime
from testcarve.model.errors import TestcarveError

T = TypeVar("T")

_SECONDS_TO_ANSWER = 15


class InspectorError(TestcarveError):
    """It says why, and not where."""


class _Reply(msgspec.Struct, Generic[T]):
    value: T | None = None
    problem: str = ""


class Inspector:
    def __init__(self, address: str) -> None:
        """The `address` has a port, and a host that is no name: the inspector refuses those."""
        command = [str(runtime.find_node()), "--experimental-websocket", "--no-warnings", str(runtime.KNOCKER), address]
        self._client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.kill()
        self._client.communicate()

    def call(self, module: str, function: str, *given: object, answer: type[T]) -> T | None:
        """Of the module at that path there."""
        path, arguments = (msgspec.json.encode(each).decode() for each in (module, given))
        return self.evaluate(f"require({path}).{function}(...{arguments})", answer)

    def evaluate(self, expression: str, answer: type[T]) -> T | None:
        client = self._client
        assert client.stdin is not None and client.stdout is not None
        (limit := threading.Timer(_SECONDS_TO_ANSWER, client.kill)).start()
        with suppress(BrokenPipeError):  # it has said why it ended
            client.stdin.write(msgspec.json.encode(expression) + b"\n")
            client.stdin.flush()
        line = client.stdout.readline()
        limit.cancel()
        try:
            reply = msgspec.json.decode(line, type=_Reply[answer])  # type: ignore[valid-type]
        except msgspec.DecodeError:
            raise InspectorError(f"its inspector {'gave a strange answer' if line else 'does not answer'}") from None
        if reply.problem:
            raise InspectorError(reply.problem[-300:])
        return reply.value
