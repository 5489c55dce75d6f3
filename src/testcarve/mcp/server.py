"""Offers the workflows as tools, by the Model Context Protocol."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from msgspec.structs import asdict
from pydantic import Field

from testcarve.jobs.job import InterruptedJobError, Job
from testcarve.mcp.gate import Gate
from testcarve.model.errors import TestcarveError
from testcarve.project.writes import diff
from testcarve.workflows import generating, offering, protecting, recording, selecting, testing

Reply = dict[str, Any]
_Context = Context[Any, Any]

_INSTRUCTIONS = (
    "testcarve turns a real run of this project into verified regression tests, and knows which tests protect each "
    "function. Use record, then generate. After an edit, use affected_tests with run=true. A TARGET is a folder, a "
    "file, file::Class.method or file:line, from the project's root."
)
_LAST_OUTPUT = 4000
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES_TESTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_RUNS_CODE = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)


class Tools:
    """Each docstring is what the agent reads."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def record(
        self,
        command: Annotated[list[str], Field(min_length=1, description='No shell is used: ["python", "app.py"].')],
        context: _Context,
        seconds: Annotated[float, Field(gt=0, le=3600, description="After this long, it is sent SIGTERM.")] = 120,
    ) -> Reply:
        """Run a command in the project's root, with all its side effects, and record the calls that it makes."""
        with self._gate() as gate:
            printed: list[str] = []
            job = self._job(context, printed.append)
            deadline = asyncio.get_running_loop().call_later(seconds, job.interrupt)
            try:
                recorded = await job.run(recording.record, command)
            except InterruptedJobError:
                problem = "it ignored SIGTERM, so it was killed; what it had recorded is kept"
                return gate.reply({"timed_out": True, "problem": problem})
            finally:
                deadline.cancel()
            output = gate.output("".join(printed)[-4 * _LAST_OUTPUT :])[-_LAST_OUTPUT:]
            return gate.reply(recorded, timed_out=job.is_interrupted, output=output)

    async def generate(
        self,
        context: _Context,
        targets: Annotated[list[str] | None, Field(description="TARGETs. By default, all that is recorded.")] = None,
        apply: Annotated[bool, Field(description="Write the tests. Otherwise nothing is written.")] = False,
        only: Annotated[Literal["successful", "failing"] | None, Field(description="Use only such calls.")] = None,
        into: Annotated[str | None, Field(description="One test file for them all.")] = None,
    ) -> Reply:
        """Make tests from the recordings, verified in a sandbox. Only tests and their data are ever written."""
        with self._gate() as gate:
            request = generating.Request(targets or (), only=only, into=into)
            proposal = await self._job(context).run(generating.generate, request)
            changes = proposal.offer.changes
            gate.offered = {change.path: change.after for change in changes if change.path.endswith(".py")}
            gate.titles = {
                id: f"{path}::carved_{test.verified.key}"
                for test, id in proposal.offer.layout.tests.items()
                if not (path := id.partition("::")[0]).endswith(".py")
            }
            if applied := apply and bool(changes):
                await asyncio.to_thread(offering.accept, self._root, proposal.offer)
            fields = {name: value for name, value in asdict(proposal).items() if name != "offer"}
            return gate.reply(fields, files=[change.path for change in changes], diff=diff(changes), applied=applied)

    async def affected_tests(
        self,
        context: _Context,
        since: Annotated[str | None, Field(description="Count the changes since this git commit too.")] = None,
        run: Annotated[bool, Field(description="Run them, and give the results.")] = False,
    ) -> Reply:
        """List the tests that the changes since the last run can reach, each with the way there; or run them."""
        with self._gate() as gate:
            scope = selecting.Scope(since)
            if not run:
                return gate.reply(await self._job(context).run(selecting.affected_by, scope))
            tested = await self._job(context).run(testing.test, testing.Request(scope))
            news = [result for result in tested.results if result.status not in ("passed", "cached-pass")]
            return gate.reply(
                {"run": tested.run, "results": news, "changes": tested.changes, "notices": tested.notices}
            )

    async def explain(self, target: Annotated[str, Field(description="A TARGET.")]) -> Reply:
        """Say which tests protect a function, the path from each, what is uncertain, and the risk of changing it."""
        with self._gate() as gate:
            return gate.reply(await asyncio.to_thread(protecting.explain, self._root, target))

    async def gaps(self) -> Reply:
        """List the functions that real runs use and no test protects, most used first."""
        with self._gate() as gate:
            return gate.reply(await asyncio.to_thread(protecting.gaps, self._root))

    @contextmanager
    def _gate(self) -> Iterator[Gate]:
        gate = None
        try:
            yield (gate := Gate(self._root))
        except TestcarveError as error:
            raise ToolError(gate.message(error) if gate else str(error)) from None

    def _job(self, context: _Context, printed: Callable[[str], None] = lambda text: None) -> Job:
        steps, sending = count(1), set[asyncio.Task[None]]()

        def progress(stage: str, done: int, total: int) -> None:
            """The protocol wants a number that only grows, and each stage counts from 0."""
            if not sending:
                text = f"{stage}, {done} of {total}" if total else stage
                sending.add(task := asyncio.create_task(context.report_progress(next(steps), None, text)))
                task.add_done_callback(sending.discard)

        return Job(self._root, progress, printed)


def serve(root: Path) -> None:
    os.chdir(root)  # targets are from here
    new_server(root).run("stdio")


def new_server(root: Path) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "testcarve", instructions=_INSTRUCTIONS, version=version("testcarve"), log_level="WARNING"
    )
    tools = Tools(root)
    server.add_tool(tools.record, annotations=_RUNS_CODE)
    server.add_tool(tools.generate, annotations=_WRITES_TESTS)
    server.add_tool(tools.affected_tests, annotations=_RUNS_CODE)
    server.add_tool(tools.explain, annotations=_READS)
    server.add_tool(tools.gaps, annotations=_READS)
    return server
