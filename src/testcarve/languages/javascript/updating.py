"""Finds new expected values for the generated tests that fail."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from testcarve.languages.javascript.bench import NodeBench
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.javascript.layout import Placer, formatted
from testcarve.languages.javascript.markers import KNOWN_BUG, Marked, marked_tests, outline_of, sealed
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.render.code import UnwritableError, laid_out
from testcarve.languages.javascript.render.expressions import Expressions
from testcarve.languages.javascript.render.scope import Exports, Scope
from testcarve.languages.javascript.runners import why_unloaded
from testcarve.languages.revising import NO_LITERAL, Reviser, Revision
from testcarve.model.evidence import Evidence
from testcarve.model.values import Named, Value, Varying, fingerprint, walk
from testcarve.project.files import content_of
from testcarve.verify.sandbox import Sandbox


class _Seen(Struct):
    failure: str = ""
    values: list[tuple[int, int, Value]] = []  # the place of an expected value that no longer holds, and the new one


class NodeUpdater(Reviser):
    def __init__(self, project: NodeProject, sandbox: Sandbox) -> None:
        super().__init__()
        self._project = project
        self._bench = NodeBench(project, Evidence(), Placer(project, {}, None), sandbox)

    def update(self, tell: Callable[[str], None]) -> None:
        try:
            for path in filter(SOURCE.search, self._project.files):
                if b"// carved " in (content := content_of(self._project.root / path) or b""):
                    tell(f"running {path}")
                    self._file(path, content)
        finally:
            self._bench.close()

    def _file(self, path: str, content: bytes) -> None:
        if (outline := outline_of(path, content)).error:
            self.left_alone[path] = f"it does not parse ({outline.error})"
            return
        tests = list(marked_tests(content, outline))
        report, revisions = self._bench.runner.run(path, len(tests), "UTC"), dict[Marked, list[Revision]]()
        text = content.decode(errors="surrogateescape")
        for test in tests:
            id, why = f"{path}::{test.unit.name}", report.outcomes.get(test.title, why_unloaded(report))
            if self.is_to_revise(id, why, test.title.startswith(KNOWN_BUG), test.is_sealed) and why is not None:
                try:
                    revisions[test] = list(self._revisions(path, test, text, why))
                except UnwritableError as error:
                    self.left_alone[id] = str(error)
        while revisions:
            after = self._revised(path, content, revisions)
            with self._bench.runner.holding({path: after}):
                outcomes = self._bench.runner.run(path, len(tests), "America/St_Johns").outcomes
            if not (
                failing := {test: why for test in revisions if (why := outcomes.get(test.title, "it did not run"))}
            ):
                self.files[path] = content, after
                for test, own in revisions.items():
                    self.values[f"{path}::{test.unit.name}"] = [
                        (text[each.start : each.end], each.text) for each in own
                    ]
                return
            for test, why in failing.items():
                self.left_alone[f"{path}::{test.unit.name}"] = f"it still fails with new values: {why}"
                del revisions[test]

    def _revisions(self, path: str, test: Marked, text: str, why: str) -> Iterator[Revision]:
        request = {"do": "see", "test": {"file": path, "title": test.title}}
        here, elsewhere = (self._bench.ask(request, _Seen, is_elsewhere) for is_elsewhere in (False, True))
        if here.failure or not here.values:
            raise UnwritableError(f"it fails for more than a changed value: {here.failure or why}")
        if fingerprint(here.values) != fingerprint(elsewhere.values):
            raise UnwritableError("what it now meets varies from run to run")
        expressions = Expressions(Scope(Exports(), "./{}".format, True), {}, lambda code: code)
        for start, end, value in here.values:
            if any(isinstance(part, Named | Varying) for part in walk(value)):
                raise UnwritableError(NO_LITERAL)
            line = text[text.rfind("\n", 0, start) + 1 : start]
            margin = line[: len(line) - len(line.lstrip())]
            yield Revision(start, end, laid_out(expressions.write(value), margin).lstrip())

    def _revised(self, path: str, content: bytes, revisions: dict[Marked, list[Revision]]) -> bytes:
        """A file that was formatted stays so. Any other keeps each byte that need not change."""
        old = text = content.decode(errors="surrogateescape")
        newline = "\r\n" if "\r\n" in text else "\n"
        for each in sorted((each for own in revisions.values() for each in own), reverse=True):
            text = text[: each.start] + each.text.replace("\n", newline) + text[each.end :]
        if self._project.uses("prettier") and formatted(self._project, path, old) + "\n" == old:
            text = formatted(self._project, path, text) + "\n"
        return sealed(path, text.encode(errors="surrogateescape"), {test.key for test in revisions})
