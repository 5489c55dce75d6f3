"""Finds new expected values for the generated tests that fail."""

from collections.abc import Callable, Iterator
from contextlib import closing

from testcarve.carve.building import Builder, UnbuildableError
from testcarve.languages.jvm import editing
from testcarve.languages.jvm.bench import JvmBench
from testcarve.languages.jvm.layout import Placer, printer_for
from testcarve.languages.jvm.markers import Marked, marked_tests, sealed
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.render.program import UnwritableError
from testcarve.languages.jvm.render.scope import Scope
from testcarve.languages.jvm.render.values import Values
from testcarve.languages.jvm.syntax import inside, line_of, parse, text_of
from testcarve.languages.revising import NO_LITERAL, Reviser, Revision
from testcarve.languages.rewriting import failure_of
from testcarve.model.evidence import Evidence
from testcarve.model.values import Value, fingerprint
from testcarve.verify.sandbox import Sandbox


class JvmUpdater(Reviser):
    def __init__(self, project: JvmProject, sandbox: Sandbox) -> None:
        super().__init__()
        self._project, self._sandbox, self._timeout = project, sandbox, project.settings.generate.timeout

    def update(self, tell: Callable[[str], None]) -> None:
        project = self._project
        marked = [path for path in project.test_files if b"// carved " in project.read(path)]
        placer = Placer(project, {}, None)
        with closing(JvmBench(project, Evidence(), placer, self._sandbox)) as bench:
            for path in marked:
                tell(f"running {path}")
                if error := project.outline(path).error:
                    self.left_alone[path] = f"it does not parse ({error})"
                else:
                    self._file(path, bench, placer)

    def _file(self, path: str, bench: JvmBench, placer: Placer) -> None:
        content = self._project.read(path)
        style = placer.style_of(path, self._project.outline(path).package)
        scope, revisions = Scope(style, content.decode(errors="replace")), dict[Marked, list[Revision]]()

        def spelt(value: Value) -> str:
            values = Values(placer.calls(style), lambda reading, build: False)
            values.is_expected = True
            try:
                text = printer_for(scope).write(values.lower(Builder(bench.catalog(), {}).value(value)))
            except (UnbuildableError, UnwritableError):
                raise UnwritableError(NO_LITERAL) from None
            if values.statements:
                raise UnwritableError(NO_LITERAL)
            return text

        for test in marked_tests(path, content):
            id = f"{path}::{test.unit.name}"
            why = failure_of(bench.lab.run([(id, self._timeout)], are_generated=True).endings[0]).partition("\n")[0]
            if self.is_to_revise(id, why or None, test.is_known_bug, test.is_sealed):
                try:
                    revisions[test] = list(self._revisions(bench, id, content, why, spelt))
                except UnwritableError as error:
                    self.left_alone[id] = str(error)
        while revisions and not self._settle(path, content, revisions, scope, bench):
            pass

    def _settle(
        self, path: str, content: bytes, revisions: dict[Marked, list[Revision]], scope: Scope, bench: JvmBench
    ) -> bool:
        """Takes out those that still fail, if any do."""
        after = content
        for each in sorted((each for own in revisions.values() for each in own), reverse=True):
            after = after[: each.start] + each.text.encode() + after[each.end :]
        after = editing.with_members(path, after, list(scope.import_lines(content.decode(errors="replace"))), [])
        after = sealed(path, after, {test.key for test in revisions})
        compiled, ids = bench.lab.compile({path: after}), {f"{path}::{test.unit.name}": test for test in revisions}
        endings = (
            []
            if compiled.errors
            else bench.lab.run([(id, self._timeout) for id in ids], None, compiled, True, are_generated=True).endings
        )
        failing = (
            dict.fromkeys(ids, compiled.errors[0][2])
            if compiled.errors
            else {it.test: failure_of(it) for it in endings if failure_of(it)}
        )
        for id, why in failing.items():
            self.left_alone[id] = f"it still fails with new values: {why.splitlines()[0]}"
            del revisions[ids[id]]
        if not failing:
            self.files[path] = content, after
            self.values |= {
                id: [(content[it.start : it.end].decode(errors="replace"), it.text) for it in revisions[test]]
                for id, test in ids.items()
            }
        return not failing

    def _revisions(
        self, bench: JvmBench, id: str, content: bytes, why: str, spelt: Callable[[Value], str]
    ) -> Iterator[Revision]:
        here, elsewhere = (
            bench.lab.run([(id, self._timeout)], elsewhere=each, are_generated=True, sees=True)
            for each in (False, True)
        )
        if failure_of(here.endings[0]) or not here.seen:
            raise UnwritableError(f"it fails for more than a changed value: {why}")
        if fingerprint(here.seen) != fingerprint(elsewhere.seen):
            raise UnwritableError("what it now meets varies from run to run")
        calls = [
            node
            for node in inside(parse(id.partition("::")[0], content))
            if node.type in ("method_invocation", "call_expression")
            and text_of(node, content).startswith("assertEquals(")
        ]
        for _, line, value in here.seen:
            own = next((node for node in calls if line_of(node) <= line <= node.end_point.row + 1), None)
            if own is None:
                raise UnwritableError(NO_LITERAL)
            expected = own.named_children[-1].named_children[0]
            yield Revision(expected.start_byte, expected.end_byte, spelt(value))
