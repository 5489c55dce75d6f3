"""What the side views ask for: the trees, the tests, the dashboard and its reports."""

import asyncio
from pathlib import Path
from typing import Literal

from msgspec import Struct

from testcarve.dashboard import export
from testcarve.dashboard.api import Api
from testcarve.dashboard.page import editor_page
from testcarve.health.history import Period, parse_period
from testcarve.lsp import trees
from testcarve.lsp.documents import Place
from testcarve.lsp.editor import Editor
from testcarve.lsp.runs import Runs
from testcarve.lsp.surveying import Surveyor
from testcarve.workflows import previewing, reporting, reviewing


class Question(Struct, frozen=True):
    name: str
    parameters: dict[str, str] = {}


class Export(Struct, frozen=True):
    file: str
    format: Literal["json", "markdown", "html", "lcov"]


class Overview:
    def __init__(self, editor: Editor, surveyor: Surveyor, runs: Runs) -> None:
        self._editor, self._surveyor = editor, surveyor
        self._api = Api(editor.root, runs, lambda: editor.preferences.slow_tests)

    async def flows(self, _: Place) -> object:
        view = await self._surveyor.latest()
        found = await asyncio.to_thread(reviewing.flows, self._editor.root) if view else reviewing.Flows([], ())
        return [
            *trees.flow_nodes(found.flows, view),
            *(trees.Node(each, "notice", tooltip=each) for each in found.notices),
        ]

    async def health(self, _: Place) -> object:
        root, view = self._editor.root, await self._surveyor.latest()
        picture = (
            await asyncio.to_thread(reporting.overview, root, self._editor.preferences.slow_tests, Period(1))
        ).status
        failing = [test.id for test in picture.failing]
        return trees.health_nodes(
            picture, await asyncio.to_thread(previewing.frames, root, failing) if failing else {}, view
        )

    async def tests(self, _: Place) -> object:
        view = await self._surveyor.latest()
        return view.tests if view else []

    async def page(self, _: Place) -> object:
        return editor_page().html

    async def dashboard(self, question: Question) -> object:
        if question.name in ("run", "cancel"):  # these start and stop tasks of this loop
            return self._api.answer(question.name, question.parameters)
        return await asyncio.to_thread(self._api.answer, question.name, question.parameters)

    async def export(self, wanted: Export) -> object:
        root, top = self._editor.root, self._editor.preferences.slow_tests
        content, notices = await asyncio.to_thread(
            export.export, root, wanted.format, top, parse_period(None, None, None)
        )
        await asyncio.to_thread(export.write, Path(wanted.file), content)
        return {"file": wanted.file, "notices": notices}
