"""Runs the user's command as if we were not there."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread, current_thread, main_thread
from typing import IO, Any

from testcarve.model.errors import UsageError

_POLL_SECONDS = 0.25
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_PASSED_ON = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


def run_command(
    command: Sequence[str],
    variables: Mapping[str, str],
    tick: Callable[[], None],
    stdout: IO[Any] | None = None,
    cwd: Path | None = None,
) -> tuple[int, float]:
    """Its exit status, negative for a signal, and how long it ran. `tick` is called now and then meanwhile."""
    started = time.monotonic()
    try:
        process = subprocess.Popen(command, env={**os.environ, **variables}, close_fds=False, stdout=stdout, cwd=cwd)
    except OSError as error:
        hint = "; for a shell line, use sh -c '…'" if " " in command[0] else ""
        raise UsageError(f"cannot run {command[0]}: {error.strerror}{hint}") from error
    # Waiting with a timeout would poll, and notice the end late.
    waiter = Thread(target=process.wait, daemon=True)
    with _passing_signals_to(process):
        waiter.start()
        try:
            while waiter.is_alive():
                waiter.join(_POLL_SECONDS)
                tick()
        except BaseException:  # cancelled
            process.terminate()
            raise
    return process.returncode, time.monotonic() - started


@contextmanager
def _passing_signals_to(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """A signal to our whole group, such as a terminal's Ctrl-C, reaches the program anyway. It must not come twice."""
    numbers = _PASSED_ON if current_thread() is main_thread() else []
    bystander = _start_bystander() if numbers else None

    def pass_on(number: int, _: object) -> None:
        nonlocal bystander
        asked, bystander = bystander, _start_bystander()
        if not _was_signalled(asked):
            process.send_signal(number)

    usual = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        _was_signalled(bystander)


def _start_bystander() -> subprocess.Popen[bytes] | None:
    """A signal does not say whom else it went to, so another member of the group waits for one."""
    if not hasattr(os, "killpg"):
        return None
    script, nowhere = "trap 'exit 1' QUIT; read line; exit 0", subprocess.DEVNULL  # QUIT would leave a core file
    return subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env={})


def _was_signalled(bystander: subprocess.Popen[bytes] | None) -> bool:
    """Ends it. A Windows console sends its events to every process."""
    if bystander is None:
        return True
    bystander.communicate()
    return bystander.returncode != 0
