"""A real Dask scheduler and workers on loopback. No worker can see the client's files."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from stored_runs import installed

_DASK = str(Path(sys.executable).with_name("dask"))


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class DaskCluster:
    def __init__(self, hidden):
        self._folder, self._hidden, self._started = tempfile.TemporaryDirectory(), hidden, []
        file = Path(self._folder.name, "scheduler.json")
        self._start(_DASK, "scheduler", "--host", "127.0.0.1", "--port", "0", "--no-dashboard",
                    "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)  # fmt: skip
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, **variables):
        """Returns its process, and its temporary folder."""
        temp = Path(tempfile.mkdtemp(dir=self._folder.name))
        apart = [installed("bwrap"), "--dev-bind", "/", "/", "--tmpfs", self._hidden, "--die-with-parent", "--"]
        worker = [_DASK, "worker", self.address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = self._start(*apart, *worker, *quiet, TMPDIR=str(temp), **variables)
        until(lambda: list(temp.glob("dask-scratch-space*/worker-*")))
        return process, temp

    def close(self):
        for process in self._started:
            kill(process)
        self._folder.cleanup()

    def _start(self, *command, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "TESTCARVE"))}
        nowhere = subprocess.DEVNULL
        process = subprocess.Popen(
            command, cwd=self._folder.name, env=inherited | variables, stdout=nowhere, stderr=nowhere
        )
        self._started.append(process)
        return process


def kill(process):
    if process.poll() is None:
        for each in (*psutil.Process(process.pid).children(), process):
            each.kill()
        process.wait()
