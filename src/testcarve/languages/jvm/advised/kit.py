"""The JVM's `Kit`."""

import posixpath
import re
import weakref
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from testcarve.languages.jvm.advised import texts
from testcarve.languages.jvm.advised.rewriting import JvmRewriter
from testcarve.languages.jvm.advised.trials import JvmTrials
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.rig import JvmRig
from testcarve.languages.marked_kit import MarkedKit
from testcarve.languages.written_tests import WrittenTest
from testcarve.model.advice import Edit, Part

_MOST_LIBRARIES, _MOST_IMPORTED = 40, 4
_FOR_TESTS = re.compile(r"junit|mock|assertj|hamcrest|test")


class JvmKit(MarkedKit):
    example_file = "src/test/java/shop/CartTest.java"

    def __init__(self, project: JvmProject, shows_recorded: bool) -> None:
        """All its trials share one sandbox, with its warm JVMs."""
        super().__init__(shows_recorded)
        self.project, self._rig = project, JvmRig(project)
        weakref.finalize(self, self._rig.close)

    @property
    def sources(self) -> list[str]:
        return self.project.sources

    def holds_tests(self, path: str) -> bool:
        return path in self.project.test_files

    def read(self, path: str, content: bytes | None = None) -> str:
        return texts.read_source(self.project.root, path, content)

    def tests_in(self, path: str, text: str) -> list[WrittenTest]:
        return texts.written_tests(path, text)

    def is_within(self, name: str, wanted: str) -> bool:
        return f".{wanted.replace('::', '.')}." in f".{name}."

    def edited(self, content: bytes, edits: Iterable[Edit]) -> bytes:
        return texts.edited(content, edits)

    def objection(self, path: str, new: str, old: str) -> str:
        return texts.objection(new, old)

    def weakenings(self, old: str, new: str) -> list[str]:
        return texts.weakenings(old, new)

    def trials(self, files: Mapping[str, bytes], collected: Collection[str] = (), measures: bool = True) -> JvmTrials:
        return JvmTrials(self.project, files, self._rig)

    def rewriter(self, path: str, files: Mapping[str, bytes]) -> JvmRewriter:
        self.read(path, content := files.get(path) or self.project.read(path))
        return JvmRewriter(path, content, files, self.trials)

    def stack(self) -> Part:
        build = self.project.build
        names = sorted(
            (posixpath.basename(jar).removesuffix(".jar") for jar in build.libraries),
            key=lambda name: not _FOR_TESTS.search(name),
        )
        language = "Kotlin" if any(path.endswith(".kt") for path in self.sources) else "Java"
        facts = [
            f"{language} for Java {build.release(build.modules[-1])}, built with {self.project.tool.NAME}.",
            "A test is a method with @Test, and comes with its imports.",
            f"Libraries: {', '.join(names[:_MOST_LIBRARIES])}",
        ]
        return Part("The stack", "\n".join(facts))

    def reached_sources(self, spots: Collection[str], most: int) -> list[Part]:
        return self._parts(
            path for path, _ in Counter(spot.partition("::")[0] for spot in sorted(spots)).most_common(most)
        )

    def imported_by(self, path: str, but: Collection[str] = (), detail: str = "") -> list[Part]:
        project, reached = self.project, {path, *(spot.partition("::")[0] for spot in but)}
        names = {name for unit in project.outline(path).units for name in unit.names}
        used = (
            each
            for each in self.sources
            if f"({posixpath.basename(each)}:" in detail or names & project.outline(each).declared
        )
        return self._parts([each for each in used if each not in reached][:_MOST_IMPORTED])

    def _files_of_tests(self) -> Iterable[str]:
        return self.project.test_files

    def _parts(self, paths: Iterable[str]) -> list[Part]:
        return [Part(path, self.project.read(path).decode("utf-8-sig", "replace"), is_needed=False) for path in paths]
