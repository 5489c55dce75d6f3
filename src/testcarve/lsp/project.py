"""One project as an editor has it open: its parts, and the commands that reach them."""

from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import msgspec
from msgspec import Struct

from testcarve.lsp import trees
from testcarve.lsp.advice import Advisor
from testcarve.lsp.documents import Documents, Place
from testcarve.lsp.editor import Editor
from testcarve.lsp.overview import Overview
from testcarve.lsp.preferences import read_preferences
from testcarve.lsp.previews import Previews
from testcarve.lsp.recording import Recorder
from testcarve.lsp.reports import Reports
from testcarve.lsp.runs import Runs, Wanted
from testcarve.lsp.surveying import Surveyor
from testcarve.model.errors import UsageError

PREFIX = "testcarve."

# With the server switched off, these still answer.
_ALWAYS = {"whyDisabled", "refresh", "stopRecording", "cancelRun", "flows", "health", "tests", "missedLines"}


class _Picked(Struct, frozen=True):
    tests: list[str] = []  # none means all


class Project:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.surveyor = surveyor = Surveyor(editor, self._announce)
        self.documents = documents = Documents(editor, surveyor)
        self.runs, self.recorder = Runs(editor, surveyor), Recorder(editor, surveyor, documents)
        reports, previews = Reports(editor, surveyor, documents), Previews(editor, surveyor, documents)
        overview, advisor = Overview(editor, surveyor, self.runs), Advisor(editor, surveyor, documents)
        # Each takes one argument, whose annotation says how to read it.
        self.commands: dict[str, Callable[[Any], Awaitable[object]]] = {
            "explain": reports.explain,
            "impact": reports.impact,
            "prove": reports.prove,
            "whyDisabled": reports.why_disabled,
            "refresh": self._refresh,
            "runAffected": self._run_affected,
            "runFile": self._run_file,
            "runTests": self._run_tests,
            "snapshot": self._snapshot,
            "cancelRun": self._cancel_run,
            "generate": previews.generate,
            "form": previews.form,
            "propose": previews.propose,
            "narrow": previews.narrow,
            "tryOut": previews.try_out,
            "apply": previews.apply,
            "undo": previews.undo,
            "startRecording": self.recorder.start,
            "stopRecording": self.recorder.stop,
            "processes": self.recorder.processes,
            "keepStop": self.recorder.keep_stop,
            "keepExit": self.recorder.keep_exit,
            "providers": advisor.providers,
            "ai": advisor.ask,
            "acceptNote": advisor.accept,
            "rejectNote": advisor.reject,
            "flows": overview.flows,
            "health": overview.health,
            "tests": overview.tests,
            "missedLines": self._missed_lines,
            "dashboardPage": overview.page,
            "dashboard": overview.dashboard,
            "export": overview.export,
        }

    def begin(self) -> None:
        self.editor.in_background(self.surveyor.keep_up())
        self.editor.in_background(self.runs.keep_schedule())

    def configure(self, given: object) -> None:
        """Wrong settings leave the earlier ones in force."""
        try:
            preferences = read_preferences(given)
        except UsageError as error:
            self.editor.warn(str(error))
            return
        if preferences != self.editor.preferences:
            self.editor.preferences = preferences
            self.surveyor.look_again(must_refresh=True)

    def saved(self, uri: str) -> None:
        if self.editor.path_of(uri) is not None:
            self.surveyor.look_again(must_refresh=True)
            self.runs.saved()

    async def execute(self, command: str, arguments: list[object]) -> object:
        name = command.removeprefix(PREFIX)
        if name not in self.commands:
            raise UsageError(f"there is no command {command}; the server may be older than its client")
        if not (self.editor.preferences.enabled or name in _ALWAYS):
            raise UsageError("the setting testcarve.enabled is off")
        handler = self.commands[name]
        try:
            argument = msgspec.convert(next(iter(arguments), None) or {}, next(iter(get_type_hints(handler).values())))
        except msgspec.ValidationError as error:
            raise UsageError(f"{command} cannot take that argument: {error}") from error
        return msgspec.to_builtins(await handler(argument))

    def _announce(self) -> None:
        self.editor.notify("status", trees.status(self.surveyor.view, self.surveyor.problem))
        self.editor.notify("changed")

    async def _refresh(self, _: Place) -> None:
        self.surveyor.look_again(must_refresh=True)

    async def _run_affected(self, _: Place) -> object:
        return await self.runs.run(Wanted())

    async def _run_file(self, place: Place) -> object:
        """In a file of tests, they run whether or not anything has changed."""
        path, view = await self.documents.target(Place(uri=place.uri)), await self.surveyor.latest()
        holds_tests = view is not None and any(test.id.startswith(f"{path}::") for test in view.tests)
        return await self.runs.run(Wanted(tests=[path]) if holds_tests else Wanted(file=path))

    async def _run_tests(self, picked: _Picked) -> object:
        return await self.runs.run(Wanted(everything=not picked.tests, tests=picked.tests))

    async def _snapshot(self, _: Place) -> object:
        return await self.runs.run(Wanted(is_snapshot=True))

    async def _cancel_run(self, _: Place) -> None:
        self.runs.cancel()

    async def _missed_lines(self, place: Place) -> object:
        return await self.documents.missed_lines(place.uri or "")
