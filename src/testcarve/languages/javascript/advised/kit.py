"""JavaScript's `Kit`."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from testcarve.languages.javascript.advised import texts
from testcarve.languages.javascript.advised.rewriting import NodeRewriter
from testcarve.languages.javascript.advised.trials import NodeTrials
from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE
from testcarve.languages.javascript.launching import recorded_files
from testcarve.languages.javascript.markers import outline_of
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.suite.index import Index
from testcarve.languages.marked_kit import MarkedKit
from testcarve.languages.written_tests import WrittenTest
from testcarve.model.advice import Edit, Part

_MOST_PACKAGES, _MOST_IMPORTED = 40, 4


class NodeKit(MarkedKit):
    example_file = "test/app.test.js"

    def __init__(self, project: NodeProject, shows_recorded: bool) -> None:
        super().__init__(shows_recorded)
        self.project = project

    @cached_property
    def sources(self) -> list[str]:
        return recorded_files(self.project.root, self.project.settings)

    def holds_tests(self, path: str) -> bool:
        return bool(SOURCE.search(path) and TEST_FILE.search(path))

    def read(self, path: str, content: bytes | None = None) -> str:
        return texts.read_source(self.project.root, path, content)

    def tests_in(self, path: str, text: str) -> list[WrittenTest]:
        return texts.written_tests(path, text)

    def is_within(self, name: str, wanted: str) -> bool:
        return f"{name.replace('::', '.')}.".startswith(f"{wanted.replace('::', '.')}.")

    def edited(self, content: bytes, edits: Iterable[Edit]) -> bytes:
        return texts.edited(content, edits)

    def objection(self, path: str, new: str, old: str) -> str:
        return texts.objection(path, new, old)

    def weakenings(self, old: str, new: str) -> list[str]:
        return texts.weakenings(old, new)

    def trials(self, files: Mapping[str, bytes], collected: Collection[str], measures: bool) -> NodeTrials:
        return NodeTrials(self.project, files)

    def rewriter(self, path: str, files: Mapping[str, bytes]) -> NodeRewriter:
        return NodeRewriter(self.project, path, files)

    def stack(self) -> Part:
        project = self.project
        language = "TypeScript" if "tsconfig.json" in project.files else "JavaScript"
        facts = [
            f"{language} on Node, tested with {project.framework}. A test is a call of `it` with its title.",
            f"Packages: Node's own{''.join(f', {each}' for each in sorted(project.declared)[:_MOST_PACKAGES])}",
        ]
        return Part("The stack", "\n".join(facts))

    def reached_sources(self, spots: Collection[str], most: int) -> list[Part]:
        paths = [spot.rpartition("@")[0] for spot in spots]
        return self._parts(sorted(set(paths), key=lambda path: (-paths.count(path), path))[:most])

    def imported_by(self, path: str, but: Collection[str] = (), detail: str = "") -> list[Part]:
        index, reached = Index({}, self.sources, self.project.declared), {spot.rpartition("@")[0] for spot in but}
        imports = outline_of(path, (self.project.root / path).read_bytes()).imports
        named = [each for specifier in imports for each in index.resolved(specifier, path)]
        named += (each for each in self.sources if each in detail)
        return self._parts([each for each in dict.fromkeys(named) if each not in reached][:_MOST_IMPORTED])

    def _files_of_tests(self) -> Iterable[str]:
        return filter(self.holds_tests, self.project.files)

    def _parts(self, paths: Iterable[str]) -> list[Part]:
        root = self.project.root
        return [Part(path, (root / path).read_text("utf-8-sig", "replace"), is_needed=False) for path in paths]
