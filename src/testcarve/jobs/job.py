"""The server's side of a job."""

import asyncio
import codecs
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from testcarve.jobs.messages import ANSWER, ENOUGH, LENGTH, Message, packed
from testcarve.model.errors import TestcarveError
from testcarve.project.killing import kill_family
from testcarve.workflows.progress import Listener, Progress, silent

R = TypeVar("R")
T = TypeVar("T")

_GRACE_SECONDS = 20
_SECONDS_FOR_OUTPUT = 1  # once it has ended. A program that it left running may hold the pipe for ever
_LAST_WORDS = 1500


class InterruptedJobError(TestcarveError):
    def __init__(self) -> None:
        super().__init__("it was cancelled")


def _ignore(text: str) -> None:
    pass


class Job:
    """It does one piece of work. Cancelling the task that awaits it ends its process too."""

    def __init__(
        self,
        root: Path,
        progress: Progress = silent,
        printed: Callable[[str], None] = _ignore,
        told: Callable[[str], None] = _ignore,
    ) -> None:
        self._root, self._progress, self._printed, self._told = root, progress, printed, told
        self._has_enough, self._is_interrupted = asyncio.Event(), asyncio.Event()
        self.answer: Callable[[Any], Awaitable[object]] | None = None  # to the questions of open-ended work
        self._tail = ""

    async def run(self, work: Callable[[Path, R, Progress], T], request: R) -> T:
        result: T = await self._run((work, self._root, request, False, False))
        return result

    async def run_until_enough(self, work: Callable[[Path, R, Listener], T], request: R) -> T:
        result: T = await self._run((work, self._root, request, True, self.answer is not None))
        return result

    @property
    def is_interrupted(self) -> bool:
        return self._is_interrupted.is_set()

    def enough(self) -> None:
        self._has_enough.set()

    def interrupt(self) -> None:
        """As Ctrl-C would. Work that has something to show for it still gives its result."""
        self._is_interrupted.set()

    async def _run(self, order: object) -> Any:
        # -P, or a module of the project could stand in for one that testcarve imports.
        command = sys.executable, "-P", "-m", "testcarve.jobs"
        try:
            process = await asyncio.create_subprocess_exec(
                *command, cwd=self._root, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except OSError as error:
            raise TestcarveError(f"cannot start {sys.executable} in {self._root}: {error.strerror}") from error
        assert process.stdin is not None
        process.stdin.write(packed(order))
        output = asyncio.create_task(self._pass_output_on(process))
        signals = [asyncio.create_task(each(process)) for each in (self._pass_enough_on, self._end_when_interrupted)]
        reading = asyncio.create_task(self._outcome(process))
        try:
            outcome = await asyncio.shield(reading)
        except asyncio.CancelledError:
            self.interrupt()
            process.stdin.close()
            await asyncio.wait([reading], timeout=_GRACE_SECONDS)
            kill_family(process.pid)
            raise
        finally:
            process.stdin.close()
            await asyncio.wait([output], timeout=_SECONDS_FOR_OUTPUT)
            for task in (*signals, output, reading):
                task.cancel()
        if outcome is None and self.is_interrupted:
            raise InterruptedJobError
        if outcome is None:
            raise TestcarveError(f"testcarve's own process died, which is a bug. It last said:\n{self._tail}")
        if outcome.kind == "error":
            raise outcome.content
        return outcome.content

    async def _outcome(self, process: Process) -> Message | None:
        assert process.stdout is not None
        with suppress(asyncio.IncompleteReadError):
            while True:
                (length,) = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
                message: Message = pickle.loads(await process.stdout.readexactly(length))
                if message.kind == "progress":
                    self._progress(*message.content)
                elif message.kind == "told":
                    self._told(message.content)
                elif message.kind == "question" and self.answer and process.stdin:
                    process.stdin.write(ANSWER + packed(await self.answer(message.content)))
                else:
                    return message
        return None

    async def _pass_output_on(self, process: Process) -> None:
        assert process.stderr is not None
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while data := await process.stderr.read(2**16):
            text = decoder.decode(data)
            self._tail = (self._tail + text)[-_LAST_WORDS:]
            self._printed(text)

    async def _pass_enough_on(self, process: Process) -> None:
        assert process.stdin is not None
        await self._has_enough.wait()
        process.stdin.write(ENOUGH)

    async def _end_when_interrupted(self, process: Process) -> None:
        assert process.stdin is not None
        await self._is_interrupted.wait()
        process.stdin.close()
        await asyncio.sleep(_GRACE_SECONDS)
        kill_family(process.pid)
