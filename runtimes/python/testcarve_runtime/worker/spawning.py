"""Runs a job in a new interpreter, where there is no fork. The worker that starts it loads none of the project."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, NoReturn

from testcarve_runtime.worker.forking import Outcome, Patience, Send, sender
from testcarve_runtime.worker.limits import limit_memory, memory_limit


class NotStartedError(Exception):
    """The process ended before it was ready for its job."""


def forks(settings: dict[str, Any]) -> bool:
    return bool(settings["fork"]) and hasattr(os, "fork")


def in_new_process(settings: dict[str, Any], order: dict[str, Any], seconds: Patience) -> Outcome:
    """As `in_child`. The clock starts when the process says that it is ready."""
    pipe, lines = subprocess.PIPE, SimpleQueue[bytes]()
    child = subprocess.Popen([*settings["command"], "--once"], stdin=pipe, stdout=pipe, start_new_session=True)
    assert child.stdin is not None
    threading.Thread(target=_read, args=(child.stdout, lines), daemon=True).start()
    messages: list[dict[str, Any]] = []
    try:
        with suppress(OSError), child.stdin:
            child.stdin.write(json.dumps(order).encode())
        if not lines.get():
            raise NotStartedError
        with suppress(Empty):
            while line := lines.get(timeout=seconds(len(messages)) if callable(seconds) else seconds):
                if (message := json.loads(line)) is None:
                    return messages, True
                messages.append(message)
        return messages, False
    finally:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL) if hasattr(os, "killpg") else child.kill()
        child.wait()


def _read(pipe: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    with pipe:
        for line in pipe:
            lines.put(line if line.endswith(b"\n") else b"")
    lines.put(b"")


def do_once(orders: IO[bytes], answers: IO[bytes], job: Callable[[dict[str, Any], Send], None]) -> NoReturn:
    """The new process's side."""
    try:
        order, send = json.load(orders), sender(answers)
        limit_memory(memory_limit())
        send({})
        job(order, send)
        send(None)
    finally:
        os._exit(0)
