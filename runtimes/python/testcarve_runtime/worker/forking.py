"""Runs a job in a forked child, so that nothing it does outlasts it."""

from __future__ import annotations

import json
import os
import resource
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Send = Callable[[dict[str, Any] | None], None]  # None says that the job has finished

_EXTRA_MEMORY = 2 << 30


def in_child(job: Callable[[Send], None], seconds: float | Callable[[int], float]) -> tuple[list[dict[str, Any]], bool]:
    """Returns what the job sent, and whether it finished.

    It may be silent for `seconds` at a time, which may depend on the number of messages so far.
    """
    reading, writing = os.pipe()
    memory = _memory_in_use()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            os.setpgid(0, 0)
            if memory:  # a fault can turn a loop into one that allocates for ever
                with suppress(OSError, ValueError):
                    resource.setrlimit(resource.RLIMIT_AS, (memory + _EXTRA_MEMORY, memory + _EXTRA_MEMORY))
            with open(writing, "wb") as pipe:

                def send(message: dict[str, Any] | None) -> None:
                    pipe.write(json.dumps(message).encode() + b"\n")
                    pipe.flush()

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


def _memory_in_use() -> int:
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[0]) * resource.getpagesize()
    except OSError:
        return 0


def limit_processor(seconds: float) -> None:
    """The child dies when it has used this much more processor time."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
