"""Reads the frame at which a debugger has stopped. The editor passes each request on to its debug adapter.

It asks only for what a view of the variables shows anyway. Opening an object would run its properties and getters.
"""

from collections.abc import Callable

import msgspec
from msgspec import Struct
from pygls.exceptions import JsonRpcException

from testcarve.lsp.editor import Editor
from testcarve.workflows.live import SeenFrame

_MOST_FRAMES, _MOST_VARIABLES = 50, 100


class Stopped(Struct, frozen=True):
    session: str
    name: str  # of its launch configuration
    thread: int
    reason: str
    environment: dict[str, str | None] = {}


class _Source(Struct):
    path: str = ""


class _Frame(Struct):
    id: int
    name: str
    line: int
    source: _Source | None = None


class _Scope(Struct, rename="camel"):
    name: str
    variables_reference: int
    presentation_hint: str = ""
    expensive: bool = False

    @property
    def kind(self) -> str:
        """Not every adapter gives the hint."""
        by_name = {"arg": "arguments", "loc": "locals", "blo": "locals", "cat": "locals"}
        return self.presentation_hint or by_name.get(self.name[:3].lower(), "")


class _Variable(Struct):
    name: str
    value: str


class _Answer(Struct, rename="camel"):
    stack_frames: list[_Frame] = []
    scopes: list[_Scope] = []
    variables: list[_Variable] = []
    exception_id: str = ""
    description: str | None = None


async def frame_at(editor: Editor, stop: Stopped, own_path: Callable[[str], str | None]) -> SeenFrame | None:
    """The innermost frame in the project. None if there is none, or the program has gone on meanwhile."""

    async def ask(command: str, **arguments: int) -> _Answer:
        body = await editor.request("debugger", {"session": stop.session, "command": command, "arguments": arguments})
        return msgspec.convert(body or {}, _Answer)

    try:
        frames = (await ask("stackTrace", threadId=stop.thread, levels=_MOST_FRAMES)).stack_frames
        places = ((frame, own_path(frame.source.path)) for frame in frames if frame.source)
        frame, path = next(((frame, path) for frame, path in places if path), (None, None))
        if frame is None or path is None:
            return None
        shown: dict[str, dict[str, str]] = {"arguments": {}, "locals": {}}
        for scope in (await ask("scopes", frameId=frame.id)).scopes:
            if scope.kind in shown and not scope.expensive:
                variables = (await ask("variables", variablesReference=scope.variables_reference)).variables
                own = {each.name: each.value for each in variables[:_MOST_VARIABLES] if _is_variable(each.name)}
                shown[scope.kind] = own | shown[scope.kind]  # an inner scope comes first, and hides an outer one
    except (JsonRpcException, msgspec.ValidationError) as error:
        editor.log(f"note: a stop of {stop.name} is not kept, as its frame could not be read: {error}")
        return None
    try:
        raised = await ask("exceptionInfo", threadId=stop.thread) if stop.reason == "exception" else _Answer()
    except (JsonRpcException, msgspec.ValidationError):  # an adapter need not offer it
        raised = _Answer()
    name = raised.exception_id.partition("   ")[0]  # debugpy adds a note after a gap
    exception = ": ".join(dict.fromkeys(filter(None, (name, raised.description))))
    environment = {name: value for name, value in stop.environment.items() if value}
    arguments, others = shown.values()
    return SeenFrame(stop.name, path, frame.line, frame.name, stop.reason, arguments, others, exception, environment)


def _is_variable(name: str) -> bool:
    """Adapters add groups, such as `special variables`, and the values that calls have returned."""
    return " " not in name and not (name.startswith("__") and name.endswith("__"))
