"""The commands that answer with a page."""

import asyncio

from testcarve.lsp import pages
from testcarve.lsp.documents import Documents, Place
from testcarve.lsp.editor import Editor
from testcarve.lsp.surveying import Surveyor
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError
from testcarve.workflows import doctoring, proving, selecting
from testcarve.workflows.protecting import Explained
from testcarve.workflows.viewing import View

_PATHS_OF_ONE, _PATHS_OF_MANY = 100, 5


class Reports:
    def __init__(self, editor: Editor, surveyor: Surveyor, documents: Documents) -> None:
        self._editor, self._surveyor, self._documents = editor, surveyor, documents

    async def explain(self, place: Place) -> object:
        target, view = await self._documents.target(place), await self._surveyor.current()
        page = pages.Writer(view).explanation(target, await self._explained(view, target), view.why_not_found(target))
        return await self._editor.show(
            "protection", "".join([page, *(f"\n> {note}\n" for note in self._notes(target))])
        )

    async def impact(self, place: Place) -> object:
        target, changes = await self._documents.target(place), self._editor.preferences.changes
        scope = changes.scope(target.partition("::")[0])
        affected = await self._editor.work("Following the change", selecting.affected_by, scope)
        view, notes = await self._surveyor.current(), self._notes(target)
        notes += (notice for notice in affected.notices if "has no changes" not in notice)
        writer, explained = pages.Writer(view), await self._explained(view, target)
        return await self._editor.show("impact", writer.impact(target, explained, affected, changes.in_words, notes))

    async def prove(self, place: Place) -> object:
        request = proving.Request([await self._documents.target(place)] if place.uri else [])
        try:
            proved = await self._editor.work("Proving protection", proving.run_and_prove, request)
        finally:
            self._surveyor.look_again()
        only = proved.functions[0] if len(proved.functions) == 1 else None
        protected = f"{proved.totals['protected']:,} of {count(len(proved.functions), 'function')} protected"
        failing = f"; {proved.failing[0]} fails, and so proves nothing" if proved.failing else ""
        self._editor.tell((f"{only.label}: {only.reason}" if only else protected) + failing)
        return proved

    async def why_disabled(self, place: Place) -> object:
        view, lines = await self._surveyor.latest(), []
        if view is None:
            lines.append(f"There are no verdicts: {self._surveyor.problem}.")
        elif not self._editor.preferences.lenses:
            lines.append("There are no lenses: the setting testcarve.lenses is off.")
        elif place.uri and (why := self._documents.why_no_lenses(view, place.uri)):
            lines.append(f"This file has no lenses: {why}.")
        for path, error in view.unreadable.items() if view else ():
            lines.append(f"{path} has no verdicts, as it does not parse: {error}.")
        try:
            findings = (await asyncio.to_thread(doctoring.doctor, self._editor.root)).findings
            lines += [f"{f.topic.capitalize()}: {f.detail}. Fix: {f.fix}" for f in findings if f.status != "ok"]
        except TestcarveError as error:
            lines.append(str(error))
        title = "What holds testcarve back" if lines else "Nothing is disabled"
        lines.append(f"The project is {self._editor.root}")
        if not self._editor.presents:
            self._editor.tell("\n".join([title, *lines]))
        return {"title": title, "reasons": lines}

    async def _explained(self, view: View, target: str) -> list[Explained]:
        functions = view.functions_in(target)
        return await self._surveyor.explain(view, functions, _PATHS_OF_MANY if functions[1:] else _PATHS_OF_ONE)

    def _notes(self, target: str) -> list[str]:
        is_unsaved = target.partition("::")[0] in self._documents.unsaved()
        return ["This is of the saved file. Its unsaved edits do not count."] if is_unsaved else []
