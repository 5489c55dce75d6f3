"""Asks a model for the editor, and holds each suggestion until it is accepted or rejected."""

import asyncio
import shlex
from dataclasses import replace
from itertools import count
from typing import Literal

from msgspec import Struct, field

from testcarve.ai.gateway import PromptShown
from testcarve.ai.providers import NAMES, provider
from testcarve.lsp.documents import Documents, Place
from testcarve.lsp.editor import Editor
from testcarve.lsp.surveying import Surveyor
from testcarve.model.advice import Suggestion, Task
from testcarve.model.errors import UsageError
from testcarve.project.writes import diff
from testcarve.workflows.advising import accepting, asking
from testcarve.workflows.advising.session import Advice, Request, used
from testcarve.workflows.advising.writing import UnconfirmedError

_MOST_HELD = 200


class Asked(Place, frozen=True, kw_only=True):
    task: Task
    lines: tuple[int, int] | None = None  # the selection, from 0
    choice: dict[Literal["provider", "model", "base_url"], str] = field(default_factory=dict)
    key: str | None = None
    show_prompt: bool = False
    conversation: str = ""  # comes back with each piece of the reply


class Decided(Struct, frozen=True):
    note: int


class Advisor:
    def __init__(self, editor: Editor, surveyor: Surveyor, documents: Documents) -> None:
        self._editor, self._surveyor, self._documents = editor, surveyor, documents
        self._held: dict[int, Suggestion] = {}
        self._numbers, self._writing = count(1), asyncio.Lock()

    async def providers(self, _: Place) -> object:
        return [{"name": name, **provider(name).ABOUT._asdict()} for name in NAMES]

    async def ask(self, asked: Asked) -> object:
        target = await self._documents.target(Place(uri=asked.uri) if asked.lines else asked)
        self._documents.check_saved([target.partition("::")[0]], "sent")
        lines = asked.lines and (asked.lines[0] + 1, asked.lines[1] + 1)
        if asked.line is not None and "::" not in target and not lines and asked.task != "write":
            lines = await asyncio.to_thread(asking.lines_of_test, self._editor.root, target, asked.line + 1)
        request = Request(asked.task, target, lines, choice={str(key): it for key, it in asked.choice.items()})
        try:
            advice = await self._converse(asked, request)
        except UnconfirmedError as error:
            question = f"run the model's tests in the sandbox with `{shlex.join(error.command)}`?"
            if await self._editor.ask(question, "Run", "Cancel") != "Run":
                raise UsageError("nothing was sent or run") from None
            advice = await self._converse(asked, replace(request, command=error.command))
        if isinstance(advice, PromptShown):
            return {"prompt": advice.text}
        summary = "; ".join(filter(None, [advice.nothing_to_do, f"used {used(advice.usage)}"]))
        notes = [await self._note(each) for each in advice.suggestions]
        return {"summary": summary, "notes": notes, "rejected": advice.rejected, "notices": advice.notices}

    async def accept(self, decided: Decided) -> object:
        async with self._writing:  # each goes by the files as the last one left them
            root, suggestions = self._editor.root, [self._suggestion(decided)]
            changes = await asyncio.to_thread(accepting.changes_for, root, suggestions)
            self._documents.check_saved([change.path for change in changes], "written")
            await asyncio.to_thread(accepting.accept, root, suggestions, changes)
            del self._held[decided.note]
        self._surveyor.look_again()
        return {"files": [change.path for change in changes]}

    async def reject(self, decided: Decided) -> None:
        suggestion = self._suggestion(decided)
        del self._held[decided.note]
        await asyncio.to_thread(accepting.remember, self._editor.root, [suggestion], False)

    async def _converse(self, asked: Asked, request: Request) -> Advice | PromptShown:
        def hear(text: str) -> None:
            self._editor.notify("reply", {"conversation": asked.conversation, "text": text})

        async def ask_editor(question: dict[str, object]) -> object:
            return await self._editor.request("model", question | {"conversation": asked.conversation})

        async with self._editor.working("Asking a model", told=hear) as job:
            job.answer = ask_editor if self._editor.presents else None
            return await job.run_until_enough(asking.advise_an_editor, (request, asked.key, asked.show_prompt))

    async def _note(self, suggestion: Suggestion) -> dict[str, object]:
        self._held[number := next(self._numbers)] = suggestion
        self._held.pop(number - _MOST_HELD, None)
        changes = await asyncio.to_thread(accepting.changes_for, self._editor.root, [suggestion])
        shown = {name: getattr(suggestion, name) for name in ("title", "path", "line", "why", "evidence", "warnings")}
        return {"note": number, "diff": diff(reversed(changes)), **shown}  # the tests before what supports them

    def _suggestion(self, decided: Decided) -> Suggestion:
        if decided.note not in self._held:
            raise UsageError("that suggestion is no longer held; ask again")
        return self._held[decided.note]
