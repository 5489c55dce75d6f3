"""Ends the processes that testcarve has started, with what they have started in turn."""

import os
import signal
from contextlib import suppress
from pathlib import Path


def kill_family(pid: int) -> None:
    """It was started in a session of its own, and has not been waited for."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        return
    import psutil

    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        for process in (leader, *leader.children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()


def kill_those_at_home_in(folder: Path) -> None:
    """A process that has left its parent and its group still has the variables that it was given."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get("HOME") == str(folder):
                process.kill()
