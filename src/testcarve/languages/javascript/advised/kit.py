"""JavaScript's `Kit`."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from testcarve.languages.javascript.advised import texts
from testcarve.languages.javascript.advised.rewriting import NodeRewriter
from testcarve.languages.javascript.advised.trials import NodeTrials
from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE
from testcarve.languages.javascript.launching import recorded_files
from testcarve.languages.javascript.markers import outline_of
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.suite.index import Index
from testcarve.languages.written_tests import MARK, WrittenTest
from testcarve.model.advice import Edit, Part
from testcarve.model.errors import UsageError

_MOST_PACKAGES, _MOST_IMPORTED, _LONGEST_NEIGHBOUR = 40, 4, 5000


class NodeKit:
    example_file = "test/app.test.js"

    def __init__(self, project: NodeProject, shows_recorded: bool) -> None:
        self.project, self._shows_recorded = project, shows_recorded

    @cached_property
    def sources(self) -> list[str]:
        return recorded_files(self.project.root, self.project.settings)

    def holds_tests(self, path: str) -> bool:
        return bool(SOURCE.search(path) and TEST_FILE.search(path))

    def read(self, path: str, content: bytes | None = None) -> str:
        return texts.read_source(self.project.root, path, content)

    def tests_in(self, path: str, text: str) -> list[WrittenTest]:
        return texts.written_tests(path, text)

    def unit_of(self, test: str) -> str:
        return test

    def is_within(self, name: str, wanted: str) -> bool:
        return f"{name.replace('::', '.')}.".startswith(f"{wanted.replace('::', '.')}.")

    def is_marked(self, text: str) -> bool:
        return bool(MARK.search(text))

    def without_recorded_values(self, path: str, text: str) -> str:
        return texts.without_recorded_values(path, text)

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

    def tests_part(self, path: str, content: bytes | None = None, is_needed: bool = True) -> Part:
        text = self.read(path, content)
        text = text if self._shows_recorded else self.without_recorded_values(path, text)
        text = text if is_needed else text[:_LONGEST_NEIGHBOUR]
        return Part(f"{path}, of the project's tests", text, "recorded" if MARK.search(text) else "source", is_needed)

    def reached_sources(self, spots: Collection[str], most: int) -> list[Part]:
        paths = [spot.rpartition("@")[0] for spot in spots]
        return self._parts(sorted(set(paths), key=lambda path: (-paths.count(path), path))[:most])

    def imported_by(self, path: str, but: Collection[str] = (), detail: str = "") -> list[Part]:
        index, reached = Index({}, self.sources, self.project.declared), {spot.rpartition("@")[0] for spot in but}
        imports = outline_of(path, (self.project.root / path).read_bytes()).imports
        named = [each for specifier in imports for each in index.resolved(specifier, path)]
        named += (each for each in self.sources if each in detail)
        return self._parts([each for each in dict.fromkeys(named) if each not in reached][:_MOST_IMPORTED])

    def neighbours(self, destination: str, but: str = "") -> Iterator[Part]:
        beside = [p for p in self.project.files if posixpath.dirname(p) == posixpath.dirname(destination) and p != but]
        for path in ([destination] if destination in beside else list(filter(self.holds_tests, beside)))[:1]:
            try:
                yield self.tests_part(path, is_needed=False)
            except UsageError:
                continue

    def _parts(self, paths: Iterable[str]) -> list[Part]:
        root = self.project.root
        return [Part(path, (root / path).read_text("utf-8-sig", "replace"), is_needed=False) for path in paths]
