"""Generates tests, holds them for the user to look at, and writes those that are accepted."""

import asyncio
import dataclasses
from collections.abc import Sequence
from itertools import count as numbers

from msgspec import Struct
from msgspec.structs import asdict

from testcarve.lsp import forms, pages
from testcarve.lsp.documents import Documents, Place
from testcarve.lsp.editor import Editor
from testcarve.lsp.surveying import Surveyor
from testcarve.model.counting import count
from testcarve.model.errors import UsageError
from testcarve.project.writes import diff
from testcarve.workflows import offering, previewing
from testcarve.workflows.offering import Offer
from testcarve.workflows.previewing import Preview

_MOST_HELD = 8


class Subject(Place, frozen=True, kw_only=True):
    """What to make tests of. With nothing given, all that is recorded."""

    title: str = ""
    targets: Sequence[str] = ()
    flows: Sequence[str] = ()
    recordings: Sequence[str] = ()
    failure: previewing.FromFailure | None = None
    answers: forms.Answers = forms.Answers()


class Accepted(Struct, frozen=True):
    preview: int
    tests: Sequence[str]


class Undone(Struct, frozen=True):
    preview: int | None = None  # if it is given, the last tests that were written must be its own


class Previews:
    def __init__(self, editor: Editor, surveyor: Surveyor, documents: Documents) -> None:
        self._editor, self._surveyor, self._documents = editor, surveyor, documents
        self._held: dict[int, Offer] = {}
        self._numbers = numbers(1)
        self._applied: list[int] = []

    async def form(self, subject: Subject) -> object:
        """A failure's test has its place already, so there is nothing to ask."""
        if subject.failure:
            return {"title": f"the failure of {subject.failure.test.rpartition('::')[2]}", "fields": []}
        named = subject.title or ", ".join(await self._targets(subject) or (f"flow {id}" for id in subject.flows))
        title = named or ("this recording" if subject.recordings else "all that is recorded")
        return {"title": title, "fields": forms.fields(await asyncio.to_thread(previewing.choices, self._editor.root))}

    async def propose(self, subject: Subject) -> object:
        number, preview = await self._propose(subject)
        shown = {name: value for name, value in asdict(preview).items() if name != "offer"}
        return {"preview": number, **shown, **_changes(preview.offer)}

    async def narrow(self, accepted: Accepted) -> object:
        return _changes(await self._narrowed(accepted))

    async def try_out(self, accepted: Accepted) -> dict[str, str | None]:
        """Why each test fails, if it does. Leaving one out may rename another, so they go by their first ids."""
        whole, offer = self._offer(accepted), await self._narrowed(accepted)
        failures = await self._editor.work("Running the new tests", offering.try_out, offer)
        return {whole.layout.tests[test]: failures[id] for test, id in offer.layout.tests.items()}

    async def apply(self, accepted: Accepted) -> dict[str, list[str]]:
        offer = await self._narrowed(accepted)
        files = [change.path for change in offer.changes]
        if not files:
            raise UsageError("no test is accepted, so there is nothing to write")
        self._documents.check_saved(files, "written")
        if await asyncio.to_thread(offering.is_outdated, self._editor.root, offer):
            failing = [test for test, failure in (await self.try_out(accepted)).items() if failure]
            if failing:
                raise UsageError(
                    f"nothing was written, as the code has changed and {failing[0]} fails now; generate again"
                )
        tests = await asyncio.to_thread(offering.accept, self._editor.root, offer)
        self._applied.append(accepted.preview)
        self._surveyor.look_again()
        return {"files": files, "tests": tests}

    async def undo(self, undone: Undone) -> dict[str, list[str]]:
        if undone.preview is not None and self._applied[-1:] != [undone.preview]:
            is_earlier = undone.preview in self._applied
            raise UsageError(
                "other tests were applied since; undo those first" if is_earlier else "it is undone already"
            )
        self._documents.check_saved(await asyncio.to_thread(offering.last_written, self._editor.root), "undone")
        files = await asyncio.to_thread(offering.undo, self._editor.root)
        del self._applied[-1:]
        self._surveyor.look_again()
        if not self._editor.presents:
            self._editor.tell(f"took the generated tests back out of {', '.join(files)}")
        return {"files": files}

    async def generate(self, subject: Subject) -> object:
        """The whole way, by a Markdown file and questions."""
        editor, (number, preview) = self._editor, await self._propose(subject)
        await editor.show("preview", pages.preview(preview, _changes(preview.offer)["diff"]))
        tests = [test.id for test in preview.tests]
        while tests:
            accepted = Accepted(number, tests)
            match await editor.ask(f"write {count(len(tests), 'test')}?", "Write", "Run first", "Choose", "Discard"):
                case "Write":
                    written = await self.apply(accepted)
                    editor.tell(f"wrote {', '.join(written['files'])}")
                    return written
                case "Run first":
                    failed = [f"{id}: {why}" for id, why in (await self.try_out(accepted)).items() if why]
                    editor.warn("; ".join(failed)) if failed else editor.tell(f"{count(len(tests), 'test')} passed")
                case "Choose":
                    tests = [id for id in tests if await editor.ask(f"keep {id}?", "Accept", "Reject") == "Accept"]
                case _:
                    break
        editor.tell("nothing was written" if preview.tests else preview.summary[0].lower())
        return {"files": [], "tests": []}

    async def _targets(self, subject: Subject) -> list[str]:
        view, path = await self._surveyor.latest(), self._editor.path_of(subject.uri or "")
        if view and path in view.unreadable:
            raise UsageError(f"{path} does not parse ({view.unreadable[path or '']}); correct that first")
        return [*subject.targets, *([await self._documents.target(subject)] if subject.uri else [])]

    async def _propose(self, subject: Subject) -> tuple[int, Preview]:
        if subject.failure:
            preview = await self._editor.work("Reproducing the failure", previewing.of_a_failure, subject.failure)
        else:
            request = forms.request_for(self._editor.root, subject.answers)
            targets = await self._targets(subject)
            request = dataclasses.replace(request, targets=targets, flows=subject.flows, recordings=subject.recordings)
            preview = await self._editor.work("Generating tests", previewing.of_whatever_is_known, request)
        number = next(self._numbers)
        self._held = {n: offer for n, offer in self._held.items() if n > number - _MOST_HELD}
        self._held |= {number: preview.offer} if preview.offer else {}
        return number, preview

    def _offer(self, accepted: Accepted) -> Offer:
        if accepted.preview not in self._held:
            raise UsageError("that preview is no longer held; generate the tests again")
        return self._held[accepted.preview]

    async def _narrowed(self, accepted: Accepted) -> Offer:
        return await asyncio.to_thread(offering.narrowed, self._offer(accepted), accepted.tests)


def _changes(offer: Offer | None) -> dict[str, str]:
    return {"diff": diff(offer.changes if offer else [])}
