"""The editor at the other end: what the server can say to it, and ask of it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from contextvars import Context, ContextVar
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from testcarve.jobs.job import InterruptedJobError, Job
from testcarve.lsp.preferences import Preferences
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.workflows import viewing
from testcarve.workflows.progress import Progress

R = TypeVar("R")
T = TypeVar("T")

progress_token: ContextVar[int | str | None] = ContextVar("the token that came with the command", default=None)

_SECONDS_BETWEEN_REPORTS = 0.1


class Editor:
    def __init__(self, server: LanguageServer, root: Path, presents: bool) -> None:
        """One that `presents` has views of its own, and gets data. Any other gets Markdown files and questions."""
        self.root, self.presents, self.preferences = root, presents, Preferences()
        self._server, self._tasks = server, set[asyncio.Task[object]]()
        self._line = ""

    def can(self, capability: str) -> bool:
        found: object = self._server.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)

    def in_background(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        def ended(task: asyncio.Task[object]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()) and not isinstance(error, InterruptedJobError):
                self.warn(str(error) if isinstance(error, TestcarveError) else f"a bug: {error!r}")

        self._tasks.add(task := asyncio.create_task(work, context=Context()))
        task.add_done_callback(ended)
        return task

    # Files.

    def path_of(self, uri: str) -> str | None:
        """From the root; None for anything outside it."""
        name = to_fs_path(uri) if uri.startswith("file:") else None
        file = Path(name).resolve() if name else None
        return file.relative_to(self.root).as_posix() if file and file.is_relative_to(self.root) else None

    def own_path(self, uri: str) -> str:
        if (path := self.path_of(uri)) is None:
            raise UsageError(f"{to_fs_path(uri) or uri} is no file of the project at {self.root}")
        return path

    def open_texts(self) -> dict[str, str]:
        """By path."""
        documents = self._server.workspace.text_documents.values()
        return {path: document.source for document in documents if (path := self.path_of(document.uri))}

    # Words.

    def log(self, text: str) -> None:
        self._server.window_log_message(types.LogMessageParams(types.MessageType.Log, text))

    def log_output(self, text: str) -> None:
        """A program's output, which comes in pieces."""
        lines, newline, self._line = (self._line + text).rpartition("\n")
        if newline:
            self.log(lines)

    def tell(self, text: str) -> None:
        self._server.window_show_message(types.ShowMessageParams(types.MessageType.Info, _message(text)))

    def warn(self, text: str) -> None:
        self._server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, _message(text)))

    async def ask(self, text: str, *choices: str) -> str | None:
        actions = [types.MessageActionItem(choice) for choice in choices]
        question = types.ShowMessageRequestParams(types.MessageType.Info, _message(text), actions)
        answer = await self._server.window_show_message_request_async(question)
        return answer.title if answer else None

    async def show(self, name: str, markdown: str) -> dict[str, str]:
        file = await asyncio.to_thread(viewing.keep_page, self.root, name, markdown)
        if not self.presents and self.can("window.show_document.support"):
            await self._server.window_show_document_async(types.ShowDocumentParams(file.as_uri(), take_focus=True))
        elif not self.presents:
            self.tell(f"see {file}")
        return {"uri": file.as_uri(), "markdown": markdown}

    def notify(self, name: str, content: object = None) -> None:
        if self.presents:
            self._server.protocol.notify(f"testcarve/{name}", msgspec.to_builtins(content or {}))

    async def request(self, name: str, content: object) -> Any:
        return await self._server.protocol.send_request_async(f"testcarve/{name}", msgspec.to_builtins(content))

    def refresh_lenses(self) -> None:
        if self.can("workspace.code_lens.refresh_support"):
            self._server.workspace_code_lens_refresh(None)

    # Long work.

    async def work(self, title: str, work: Callable[[Path, R, Progress], T], request: R) -> T:
        async with self.working(title) as job:
            return await job.run(work, request)

    @asynccontextmanager
    async def working(
        self, title: str, printed: Callable[[str], None] | None = None, told: Callable[[str], None] | None = None
    ) -> AsyncIterator[Job]:
        """A job whose progress shows, and which the user can cancel there."""
        progress, token, last = self._server.work_done_progress, progress_token.get(), ("", 0.0)
        if token is None and self.can("window.work_done_progress"):
            with suppress(JsonRpcException):
                await progress.create_async(name := str(uuid4()))
                token = name

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last
            if token is not None and (stage != last[0] or time.monotonic() - last[1] > _SECONDS_BETWEEN_REPORTS):
                last, text = (stage, time.monotonic()), f"{stage}, {done:,} of {total:,}" if total else stage
                progress.report(token, types.WorkDoneProgressReport(cancellable=True, message=text))

        job = Job(self.root, report, printed or self.log_output, told or self.log)
        if token is not None:
            progress.begin(token, types.WorkDoneProgressBegin(title, cancellable=True))
            progress.tokens[token].add_done_callback(lambda _: job.interrupt())
        try:
            yield job
        finally:
            if token is not None:
                progress.end(token, types.WorkDoneProgressEnd())


def _message(text: str) -> str:
    """VS Code makes a link of `[words](command:…)` in a message, and ours may quote the project."""
    return "testcarve: " + text.replace("](", "] (")
