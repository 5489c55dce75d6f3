"""An editor for the language server: pygls's own client, on a loop of its own so that the tests can be plain."""

import asyncio
import threading
import time
from contextlib import contextmanager

from lsprotocol import converters, types
from pygls.lsp.client import LanguageClient

from projects import TESTCARVE

_PATIENCE = 180
_NEWS = ("status", "changed", "recording", "runStarted", "runOutput", "runEnded")
_CAPABILITIES = types.ClientCapabilities(
    workspace=types.WorkspaceClientCapabilities(
        configuration=True, code_lens=types.CodeLensWorkspaceClientCapabilities(refresh_support=True)
    ),
    window=types.WindowClientCapabilities(True, show_document=types.ShowDocumentClientCapabilities(True)),
)


def _converter():
    """lsprotocol's own takes an action that has a command for a bare command."""
    converter = converters.get_converter()
    either = types.Command | types.CodeAction
    converter.register_structure_hook_func(
        lambda kind: kind == either, lambda data, _: converter.structure(data, types.CodeAction)
    )
    return converter


def eventually(look, wanted=None):
    """What `look` gives, once that is `wanted`, or is anything at all."""
    deadline = time.monotonic() + _PATIENCE / 3
    while not ((found := look()) if wanted is None else (found := look()) == wanted):
        assert time.monotonic() < deadline, f"it stayed {found!r}"
        time.sleep(0.1)
    return found


class Editor:
    """`heard` has all that the server has said, by method. `answers` are for its questions, in turn."""

    def __init__(self, root, loop, settings):
        self.root, self.settings, self.answers, self.heard = root, settings, ["Record"], {}
        self.debugger = None
        self.client = LanguageClient("tests", "1", converter_factory=_converter)
        self._loop, self._version = loop, 0
        replies = {
            types.WORKSPACE_CONFIGURATION: lambda _: [self.settings],
            types.WINDOW_SHOW_MESSAGE_REQUEST: lambda _: types.MessageActionItem(self.answers.pop(0)),
            types.WINDOW_SHOW_DOCUMENT: lambda _: types.ShowDocumentResult(True),
            "testcarve/debugger": lambda asked: self.debugger.ask(asked["command"], **asked["arguments"]),
        }
        told = types.WINDOW_SHOW_MESSAGE, types.WINDOW_LOG_MESSAGE, types.PROGRESS, types.WORKSPACE_CODE_LENS_REFRESH
        for method in (*replies, *told, types.WINDOW_WORK_DONE_PROGRESS_CREATE, *(f"testcarve/{n}" for n in _NEWS)):
            self._listen(method, replies.get(method, lambda _: None))

    def _listen(self, method, reply):
        heard = self.heard[method] = []

        @self.client.feature(method)
        def hear(params):
            heard.append(params)
            return reply(params)

    def begin(self, work):
        """A future of what the coroutine or the request that `work` makes comes to."""

        async def on_the_loop():
            made = work()
            return made and await made

        return asyncio.run_coroutine_threadsafe(on_the_loop(), self._loop)

    def do(self, work):
        return self.begin(work).result(_PATIENCE)

    def uri(self, path):
        return (self.root / path).as_uri()

    def start(self, name, request_id=None, /, **argument):
        if "path" in argument:
            argument["uri"] = self.uri(argument.pop("path"))
        params = types.ExecuteCommandParams(f"testcarve.{name}", [argument])
        send = self.client.protocol.send_request_async
        return self.begin(lambda: send(types.WORKSPACE_EXECUTE_COMMAND, params, request_id))

    def command(self, name, /, **argument):
        return self.start(name, **argument).result(_PATIENCE)

    def notify(self, method, params):
        self.do(lambda: self.client.protocol.notify(method, params))

    def open(self, path):
        item = types.TextDocumentItem(self.uri(path), "python", 0, (self.root / path).read_bytes().decode())
        self.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))

    def type(self, path, text):
        self._version += 1
        document = types.VersionedTextDocumentIdentifier(self._version, self.uri(path))
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.notify(types.TEXT_DOCUMENT_DID_CHANGE, types.DidChangeTextDocumentParams(document, changes))

    def save(self, path, text):
        self.type(path, text)
        (self.root / path).write_text(text)
        self.notify(types.TEXT_DOCUMENT_DID_SAVE, types.DidSaveTextDocumentParams(self._named(path)))

    def configure(self, **settings):
        self.settings = settings
        self.notify(types.WORKSPACE_DID_CHANGE_CONFIGURATION, types.DidChangeConfigurationParams(None))

    def lenses(self, path):
        """Each one's line, from 1, and its title."""
        found = self.do(lambda: self.client.text_document_code_lens_async(types.CodeLensParams(self._named(path))))
        return [(lens.range.start.line + 1, lens.command.title) for lens in found]

    def hover(self, path, line):
        params = types.HoverParams(self._named(path), types.Position(line - 1, 5))
        found = self.do(lambda: self.client.text_document_hover_async(params))
        return found and found.contents.value

    def actions(self, path, line):
        at = types.Range(types.Position(line - 1, 0), types.Position(line - 1, 0))
        params = types.CodeActionParams(self._named(path), at, types.CodeActionContext([]))
        return {
            each.title: each.command for each in self.do(lambda: self.client.text_document_code_action_async(params))
        }

    def messages(self):
        return [each.message for each in self.heard[types.WINDOW_SHOW_MESSAGE]]

    def status(self):
        return eventually(lambda: self.heard["testcarve/status"])[-1]

    def _named(self, path):
        return types.TextDocumentIdentifier(self.uri(path))


@contextmanager
def editing(root, environment, presents=True, **settings):
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    editor = Editor(root, loop, settings)
    client, options = editor.client, {"presents": presents}
    editor.do(lambda: client.start_io(TESTCARVE, "lsp", cwd=root, env=environment))
    try:
        hello = types.InitializeParams(_CAPABILITIES, root_uri=root.as_uri(), initialization_options=options)
        editor.do(lambda: client.initialize_async(hello))
        editor.notify(types.INITIALIZED, types.InitializedParams())
        yield editor
    finally:
        editor.do(lambda: client.shutdown_async(None))
        editor.notify(types.EXIT, None)
        editor.do(client.stop)
        loop.call_soon_threadsafe(loop.stop)
