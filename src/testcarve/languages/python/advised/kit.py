"""Python's `Kit`."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from testcarve.languages.python.advised import editing, texts, vetting
from testcarve.languages.python.advised.assertions import weakenings
from testcarve.languages.python.advised.briefing import Briefing
from testcarve.languages.python.advised.rewriting import PythonRewriter
from testcarve.languages.python.advised.trials import Trials
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.code import unit_of
from testcarve.languages.python.stack import may_hold_tests
from testcarve.model.advice import Edit, Part

_MOST_NAMED = 5


class PythonKit:
    example_file = "tests/test_app.py"

    def __init__(self, project: PythonProject, briefing: Briefing) -> None:
        self._project, self._briefing = project, briefing

    @property
    def sources(self) -> Collection[str]:
        return self._briefing.sources

    def holds_tests(self, path: str) -> bool:
        return path.endswith(".py") and may_hold_tests(self._project.root, path)

    def read(self, path: str, content: bytes | None = None) -> str:
        return texts.read_source(self._project.root, path, content)

    def tests_in(self, path: str, text: str) -> list[texts.WrittenTest]:
        return texts.written_tests(text, self._project.stack.discovery)

    def unit_of(self, test: str) -> str:
        return unit_of(test)

    def is_within(self, name: str, wanted: str) -> bool:
        return f"{name}.".startswith(f"{wanted.partition('[')[0].replace('::', '.')}.")

    def is_marked(self, text: str) -> bool:
        return bool(texts.MARK.search(text))

    def without_recorded_values(self, path: str, text: str) -> str:
        return texts.without_recorded_values(text, self._project.stack.discovery)

    def edited(self, content: bytes, edits: Iterable[Edit]) -> bytes:
        return editing.edited(self._project, content, edits, is_new=False)

    def objection(self, path: str, new: str, old: str) -> str:
        return vetting.objection(parsed(new), parsed(old))

    def weakenings(self, old: str, new: str) -> list[str]:
        return weakenings(old, new)

    def trials(self, files: Mapping[str, bytes], collected: Collection[str], measures: bool) -> Trials:
        return Trials(self._project, list(self._briefing.sources.values()) if measures else [], files, collected)

    def rewriter(self, path: str, files: Mapping[str, bytes]) -> PythonRewriter:
        return PythonRewriter(self._project, list(self._briefing.sources.values()), path, files)

    def stack(self) -> Part:
        return self._briefing.stack(self._project.stack.framework)

    def tests_part(self, path: str, content: bytes | None = None) -> Part:
        return self._briefing.tests(path, is_needed=True, content=content)

    def reached_sources(self, spots: Collection[str], most: int) -> list[Part]:
        briefing, paths = self._briefing, [spot.partition("::")[0] for spot in spots]
        symbols, parts = {spot.rpartition("@")[0] for spot in spots}, []
        for path in sorted(set(paths), key=lambda path: (-paths.count(path), path))[:most]:
            lines = [symbol.last_line for symbol in briefing.reader.functions(path) if symbol.id in symbols]
            parts.append(briefing.source(path, lines, is_needed=False))
        return parts

    def imported_by(self, path: str, but: Collection[str] = (), detail: str = "") -> list[Part]:
        briefing = self._briefing
        if not detail:
            return briefing.imported_by(path, in_full=True)
        imported = set(re.findall(r"[\w.]+", " ".join(n for n in briefing.reader.lines(path) if "import " in n)))
        named = [s.path for s in briefing.sources.values() if s.path in detail or s.module in imported]
        others = [each for each in named if not any(spot.startswith(f"{each}::") for spot in but)][:_MOST_NAMED]
        return [briefing.source(each, None, is_needed=False) for each in others if briefing.reader.outline(each)]

    def neighbours(self, destination: str, but: str = "") -> Iterator[Part]:
        return self._briefing.neighbours(destination, but)
