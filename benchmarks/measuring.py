"""Runs commands, and measures each together with the processes that it starts."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from select import select
from typing import IO, NamedTuple

# Short against a change in the machine's speed. The kernel's own turns of a few milliseconds are too short: each
# program then finds the processor's caches emptied, and runs up to a third slower than it would alone.
_SECONDS_PER_TURN = 0.1


class Job(NamedTuple):
    command: Sequence[str | Path]
    folder: Path
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the sum of each process's peak
    output: str


def measure(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> Measure:
    return measure_in_turns([Job(command, folder, variables)])[0]


def measure_machine(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> Measure:
    """With the CPU time of the whole machine. That of a sandbox which is killed is added to no process's."""
    before = _busy_seconds()
    run = measure(command, folder, variables)
    return replace(run, cpu_seconds=_busy_seconds() - before)


def _busy_seconds() -> float:
    user, nice, system = Path("/proc/stat").read_text().split()[1:4]
    return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure_in_turns(jobs: Sequence[Job], core: int | None = None) -> list[Measure]:
    """Only one runs at a time, so that a change in the machine's speed touches them alike."""
    if core is not None:
        os.sched_setaffinity(0, {core})  # of this thread, and so of what it starts
    with ExitStack() as stack:
        runs = [_Run(job, stack) for job in jobs]
        while unfinished := [run for run in runs if run.result is None]:
            for run in unfinished:
                run.take_turn(then_pause=len(unfinished) > 1)
        return [run.result for run in runs if run.result]


class _Run:
    def __init__(self, job: Job, stack: ExitStack) -> None:
        self.result: Measure | None = None
        self._job, self._peaks = job, dict[int, int]()
        self._output, self._errors = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))  # noqa: SIM115
        self._started = time.perf_counter()
        self._process = subprocess.Popen(
            job.command, cwd=job.folder, env=job.variables, stdout=self._output, stderr=self._errors, process_group=0
        )
        self._signal(signal.SIGSTOP)
        self._ended = os.pidfd_open(self._process.pid)
        stack.callback(os.close, self._ended)
        stack.callback(self._signal, signal.SIGKILL)

    def take_turn(self, then_pause: bool) -> None:
        self._signal(signal.SIGCONT)
        if select([self._ended], [], [], _SECONDS_PER_TURN)[0]:
            self._finish()
            return
        if then_pause:
            self._signal(signal.SIGSTOP)
        self._peaks.update(_peak_kilobytes(self._process.pid))

    def _signal(self, number: int) -> None:
        if self._process.returncode is None:
            os.killpg(self._process.pid, number)

    def _finish(self) -> None:
        _, status, usage = os.wait4(self._process.pid, 0)
        seconds = time.perf_counter() - self._started
        self._process.returncode = code = os.waitstatus_to_exitcode(status)
        if code:
            raise SystemExit(f"{' '.join(map(str, self._job.command))} exited with {code}:\n{_content(self._errors)}")
        megabytes = max(sum(self._peaks.values()), usage.ru_maxrss) / 1024
        self.result = Measure(seconds, usage.ru_utime + usage.ru_stime, megabytes, _content(self._output))


def _content(file: IO[str]) -> str:
    file.seek(0)
    return file.read()


def _peak_kilobytes(pid: int) -> Iterator[tuple[int, int]]:
    with suppress(OSError):  # it has just ended
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                yield pid, int(line.split()[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from _peak_kilobytes(int(child))
