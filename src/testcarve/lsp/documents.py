"""What shows in an open file: lenses, hovers, actions and missed lines."""

from collections.abc import Iterator

from lsprotocol import types
from msgspec import Struct

from testcarve.lsp import pages, trees
from testcarve.lsp.editor import Editor
from testcarve.lsp.following import Follower, Placed, lines_of
from testcarve.lsp.surveying import Surveyor
from testcarve.model.buffers import Definition
from testcarve.model.counting import count
from testcarve.model.errors import UsageError
from testcarve.protect.verdicts import label
from testcarve.workflows import reporting
from testcarve.workflows.viewing import View

_ACTIONS = {
    "generate": "Generate tests for {}",
    "explain": "Explain the protection of {}",
    "prove": "Prove the protection of {}",
    "impact": "Show the impact of changing {}",
}


class Place(Struct, frozen=True, kw_only=True):
    """A file, and perhaps a function in it: by its name, or by a line that counts from 0."""

    uri: str | None = None
    line: int | None = None
    function: str | None = None


class Documents:
    def __init__(self, editor: Editor, surveyor: Surveyor) -> None:
        self._editor, self._surveyor = editor, surveyor
        self._followers: dict[str, Follower] = {}

    def forget(self, uri: str) -> None:
        self._followers.pop(self._editor.path_of(uri) or "", None)

    async def lenses(self, uri: str) -> list[types.CodeLens]:
        view = await self._surveyor.latest()
        placed = self._functions(view, uri) if view and self._editor.preferences.lenses else []
        why_unjudged = self._why_unjudged(view, uri)
        if view and not placed and self._editor.preferences.lenses and self._editor.path_of(uri) in view.unreadable:
            return list(_lenses(uri, Placed("", Definition(1, 1, 1), None), why_unjudged))
        return [lens for function in placed for lens in _lenses(uri, function, why_unjudged)]

    async def hover(self, uri: str, position: types.Position) -> types.Hover | None:
        view = await self._surveyor.latest()
        found = [each for each in self._functions(view, uri) if each.lines.named - 1 == position.line] if view else []
        if not (view and found):
            return None
        if (judged := found[0].judged) is None:
            text = f"**{label('unknown', 0)}**: {self._why_unjudged(view, uri)}."
        else:
            most = self._editor.preferences.analysis.max_tests
            (explained,) = await self._surveyor.explain(view, [judged.function], most)
            text = pages.Writer(view, self._editor.root.as_uri()).function(explained)
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))

    async def actions(self, uri: str, line: int) -> list[types.CodeAction]:
        view, path = await self._surveyor.latest(), self._editor.path_of(uri)
        if view is None or path is None or self._follower(path).syntax is None:
            return []
        function = self._function_at(view, uri, line)
        called = trees.spoken(function) if function else "this file"
        titles = {} if view.is_test_code(path) else {n: t.format(called) for n, t in _ACTIONS.items()}
        titles |= {"runFile": "Run the tests that this file's changes affect", "runAffected": "Run the affected tests"}
        titles |= {"undo": "Undo the last generated tests"} if view.can_undo else {}
        commands = (_command(title, name, uri, function) for name, title in titles.items())
        return [types.CodeAction(each.title, types.CodeActionKind.Source, command=each) for each in commands]

    async def target(self, place: Place) -> str:
        """As a command line would name it."""
        if place.uri is None:
            raise UsageError("open a file of the project first")
        path, name = self._editor.own_path(place.uri), place.function
        if name is None and place.line is not None and (view := await self._surveyor.latest()):
            name = self._function_at(view, place.uri, place.line)
        return f"{path}::{name}" if name else path

    async def missed_lines(self, uri: str) -> dict[str, list[int]]:
        """From 0. A `partial` line has a branch that no test takes."""
        view, path = await self._surveyor.latest(), self._editor.path_of(uri)
        file = view.coverage.get(path) if view and path and self._editor.preferences.missed_lines else None
        text = self._editor.open_texts().get(path or "")
        if not (view and file and text) or file.digest != view.digests.get(file.path):
            return {"missed": [], "partial": []}
        moved = self._follower(file.path).moved_lines(view, text)
        lines = {"missed": file.missed_lines, "partial": {a for a, _ in file.missed_branches} - {*file.missed_lines}}
        return {kind: sorted(moved[line] - 1 for line in found if line in moved) for kind, found in lines.items()}

    def unsaved(self) -> set[str]:
        found = set()
        for path, text in self._editor.open_texts().items():
            syntax, saved = self._follower(path).syntax, reporting.content(self._editor.root, path) or b""
            found |= {path} if syntax and lines_of(syntax.decode(saved)) != lines_of(text) else set()
        return found

    def check_saved(self, paths: list[str], done: str) -> None:
        for path in sorted(self.unsaved().intersection(paths)):
            raise UsageError(f"nothing was {done}, as {path} has unsaved edits; save or revert them first")

    def why_no_lenses(self, view: View, uri: str) -> str | None:
        path, preferences = self._editor.path_of(uri), self._editor.preferences
        if path is None:
            return f"it is outside the project at {self._editor.root}"
        lines, most = self._editor.open_texts().get(path, "").count("\n"), preferences.analysis.max_file_lines
        reasons = {
            "it is in no language that testcarve knows": self._follower(path).syntax is None,
            "the project's suite is in another language; see the setting test.runner": not view.knows(path),
            "it is not among the project's own files": path not in view.digests and (self._editor.root / path).exists(),
            "it belongs to the tests": view.is_test_code(path),
            f"it has {lines:,} lines, and testcarve.analysis.maxFileLines is {most:,}": lines > most,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _follower(self, path: str) -> Follower:
        if path not in self._followers:
            self._followers[path] = Follower(self._editor.root, path)
        return self._followers[path]

    def _functions(self, view: View, uri: str) -> list[Placed]:
        path = self._editor.path_of(uri)
        text = self._editor.open_texts().get(path or "")
        if path is None or text is None or self.why_no_lenses(view, uri):
            return []
        if self._follower(path).is_behind(view):
            self._surveyor.touch([path])
        return self._follower(path).functions(view, text)

    def _function_at(self, view: View, uri: str, line: int) -> str | None:
        around = [each.name for each in self._functions(view, uri) if each.lines.first <= line + 1 <= each.lines.last]
        return around[-1] if around else None

    def _why_unjudged(self, view: View | None, uri: str) -> str:
        return "its file does not parse" if view and self._editor.path_of(uri) in view.unreadable else "not saved yet"


def _lenses(uri: str, function: Placed, why_unjudged: str) -> Iterator[types.CodeLens]:
    start, judged = types.Position(function.lines.first - 1, 0), function.judged
    titles = {"explain": judged.assessment.label if judged else f"{label('unknown', 0)} · {why_unjudged}"}
    if judged and judged.is_recorded:
        titles["generate"] = f"Generate test (seen {count(judged.usage.calls, 'time')})"
    for name, title in titles.items():
        yield types.CodeLens(types.Range(start, start), _command(title, name, uri, function.name))


def _command(title: str, name: str, uri: str, function: str | None) -> types.Command:
    return types.Command(title, f"testcarve.{name}", arguments=[{"uri": uri, "function": function}])
