"""Warm workers in the sandbox, which answer one JSON request at a time."""

import subprocess
import tempfile
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

import msgspec

from testcarve.model.errors import TestcarveError

T = TypeVar("T")

Start = Callable[..., subprocess.Popen[bytes]]


class Workers:
    """Starts one whenever all are busy, so there are never more than the threads that ask."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._idle: SimpleQueue[tuple[subprocess.Popen[bytes], IO[bytes]]] = SimpleQueue()
        self._files: list[IO[bytes]] = []

    def ask(self, request: dict[str, Any], answer: type[T]) -> T:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            log: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
            worker = self._start(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log), log
            self._files += [file for file in (worker[0].stdin, worker[0].stdout, log) if file is not None]
        process, log = worker
        assert process.stdin is not None and process.stdout is not None
        try:
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
        except BrokenPipeError:
            line = b""
        if not line:
            log.seek(0)
            last_words = "\n".join(log.read().decode(errors="replace").strip().splitlines()[-8:])
            raise TestcarveError(f"the verification worker stopped; run `testcarve doctor`. It said:\n{last_words}")
        self._idle.put(worker)
        return msgspec.json.decode(line, type=answer)

    def close(self) -> None:
        for file in self._files:
            try:
                file.close()
            except OSError:
                continue
