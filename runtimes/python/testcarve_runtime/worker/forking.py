"""Runs a job in a forked child, so that nothing it does outlasts it."""

from __future__ import annotations

import json
import os
import select
import signal
from collections.abc import Callable
from typing import IO, Any

from testcarve_runtime.worker.limits import limit_memory, memory_limit

Send = Callable[[dict[str, Any] | None], None]  # None says that the job has finished
Patience = float | Callable[[int], float]  # for how long a job may be silent; it may depend on the messages so far
Outcome = tuple[list[dict[str, Any]], bool]  # what the job sent, and whether it finished


def sender(pipe: IO[bytes]) -> Send:
    def send(message: dict[str, Any] | None) -> None:
        pipe.write(json.dumps(message).encode() + b"\n")
        pipe.flush()

    return send


def in_child(job: Callable[[Send], None], seconds: Patience) -> Outcome:
    reading, writing = os.pipe()
    memory = memory_limit()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            os.setpgid(0, 0)
            limit_memory(memory)
            with open(writing, "wb") as pipe:
                send = sender(pipe)
                job(send)
                send(None)
        finally:
            os._exit(0)
    os.close(writing)
    received, heard = bytearray(), 0
    while not (received.endswith(b"\nnull\n") or received == b"null\n"):
        is_ready = select.select([reading], [], [], seconds(heard) if callable(seconds) else seconds)[0]
        if not (is_ready and (chunk := os.read(reading, 1 << 20))):
            break
        received += chunk
        heard += chunk.count(b"\n")
    os.close(reading)
    _end(child)
    messages = [json.loads(line) for line in received.split(b"\n")[:-1]]
    return [message for message in messages if message is not None], messages[-1:] == [None]


def _end(child: int) -> None:
    for kill in (os.killpg, os.kill):  # with whatever it forked in turn
        try:
            kill(child, signal.SIGKILL)
        except OSError:
            continue
    os.waitpid(child, 0)
