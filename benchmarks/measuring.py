"""Runs one command, and measures it together with the processes that it starts."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

_SECONDS_BETWEEN_LOOKS = 0.05


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the sum of each process's peak; 0 where there is no /proc
    output: str


def measure(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], core: int | None = None
) -> Measure:
    if core is not None:
        os.sched_setaffinity(0, {core})  # of this thread, and so of what it starts
    peaks: dict[int, int] = {}
    ended = Event()

    def watch(pid: int) -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            peaks.update(_peak_kilobytes(pid))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=errors)
        watcher = Thread(target=watch, args=[process.pid], daemon=True)
        watcher.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        ended.set()
        watcher.join()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{errors.read()}")
        return Measure(seconds, usage.ru_utime + usage.ru_stime, sum(peaks.values()) / 1024, output.read())


def _peak_kilobytes(pid: int) -> Iterator[tuple[int, int]]:
    with suppress(OSError):  # it has just ended
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                yield pid, int(line.split()[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from _peak_kilobytes(int(child))
