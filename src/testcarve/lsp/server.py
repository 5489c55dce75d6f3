"""Speaks the Language Server Protocol, and hands each message to the project."""

import logging
import os
import sys
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from testcarve.jobs.job import InterruptedJobError
from testcarve.jobs.streams import claim_standard_streams
from testcarve.lsp import description
from testcarve.lsp.editor import Editor, progress_token
from testcarve.lsp.project import PREFIX, Project
from testcarve.model.errors import TestcarveError
from testcarve.project.root import find_root

_WATCHED = "**/*.{py,toml,cfg,ini}"


class _Protocol(LanguageServerProtocol):
    _server: "_Server"

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        project = self._server.open_project(params)
        result.capabilities.execute_command_provider = types.ExecuteCommandOptions(
            [PREFIX + n for n in project.commands]
        )
        result.capabilities.experimental = {"testcarve": description() | {"root": project.editor.root.as_uri()}}
        return result

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(self, params: types.ExecuteCommandParams) -> object:  # type: ignore[override]
        """Unlike pygls's own, this one passes a cancellation on to the work."""
        progress_token.set(params.work_done_token)
        try:
            return await self._server.project.execute(params.command, list(params.arguments or ()))
        except InterruptedJobError as error:
            raise JsonRpcRequestCancelled(str(error)) from error
        except TestcarveError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed, {"kind": error.slug}) from error


class _Server(LanguageServer):
    project: Project

    def __init__(self, root: Path | None) -> None:
        # pygls's own converter makes named tuples of what custom messages hold.
        about = str(description()["version"])
        super().__init__("testcarve", about, protocol_cls=_Protocol, converter_factory=converters.get_converter)
        self._root = root
        self._folder: str | None = None

    def open_project(self, params: types.InitializeParams) -> Project:
        options = params.initialization_options if isinstance(params.initialization_options, dict) else {}
        self._folder = params.workspace_folders[0].uri if params.workspace_folders else params.root_uri
        root = self._root or find_root(Path((self._folder and to_fs_path(self._folder)) or Path.cwd()))
        os.chdir(root)  # targets are from here
        self.project = Project(Editor(self, root, options.get("presents") is True))
        return self.project

    async def read_settings(self, pushed: object = None) -> None:
        if self.project.editor.can("workspace.configuration"):
            asked = types.ConfigurationParams([types.ConfigurationItem(self._folder, "testcarve")])
            with suppress(JsonRpcException):
                self.project.configure((await self.workspace_configuration_async(asked))[0])
        elif isinstance(pushed, dict):
            self.project.configure(pushed.get("testcarve"))

    def shutdown(self) -> None:
        """pygls's own would wait for the thread that is reading standard input."""


def _with_features(server: _Server) -> _Server:
    @server.feature(types.INITIALIZED)
    async def initialized(_: types.InitializedParams) -> None:
        await server.read_settings()
        server.project.begin()
        if server.project.editor.can("workspace.did_change_watched_files.dynamic_registration"):
            options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(_WATCHED)])
            watching = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(types.RegistrationParams([watching]))

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    async def configured(params: types.DidChangeConfigurationParams) -> None:
        await server.read_settings(params.settings)

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed(params: types.DidChangeWatchedFilesParams) -> None:
        server.project.surveyor.touch(filter(None, (server.project.editor.path_of(c.uri) for c in params.changes)))

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        server.project.saved(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.project.documents.forget(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        return await server.project.documents.lenses(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        return await server.project.documents.hover(params.text_document.uri, params.position)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.Source]))
    async def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        if params.context.only and types.CodeActionKind.Source not in params.context.only:
            return []
        return await server.project.documents.actions(params.text_document.uri, params.range.start.line)

    return server


def _is_news(record: logging.LogRecord) -> bool:
    """An error that is meant for the user has reached them, and needs no traceback."""
    return not (record.exc_info and isinstance(getattr(record.exc_info[1], "__cause__", None), TestcarveError))


def serve(root: Path | None) -> NoReturn:
    """Without a root, it is found from the editor's first folder."""
    (errors := logging.StreamHandler()).addFilter(_is_news)
    logging.basicConfig(level=logging.ERROR, handlers=[errors])
    server = _with_features(_Server(root))
    try:
        server.start_io(*claim_standard_streams())
    finally:
        if hasattr(server, "project"):
            server.project.recorder.close()
    sys.stderr.flush()
    os._exit(0 if server.protocol._shutdown else 1)  # a thread may be waiting for input that will never come
