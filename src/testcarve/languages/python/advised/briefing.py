"""Describes a Python project to a model."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from testcarve.languages.python.advised.dependencies import dependencies
from testcarve.languages.python.advised.texts import MARK, Function, closed_up, read_source, without_recorded_values
from testcarve.languages.python.launching import recorded_files
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import is_test_file
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.languages.python.unrecorded.reading import SourceReader
from testcarve.model.advice import Part
from testcarve.model.errors import UsageError
from testcarve.model.trace import Source

_WHOLE_UP_TO, _LONGEST_NEIGHBOUR = 12_000, 5000
_MOST_PACKAGES, _MOST_IMPORTED = 40, 4


class Briefing:
    def __init__(self, project: PythonProject, shows_recorded: bool) -> None:
        self.reader = SourceReader(project, {})
        self._project, self._shows_recorded = project, shows_recorded

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The modules of the project that a test can import."""
        paths = (path for path in recorded_files(self._project.root, self._project.settings) if path.endswith(".py"))
        return {source.path: source for source in map(self.reader.source, paths) if not source.script}

    def stack(self, framework: str) -> Part:
        project = self._project
        stack, tools = project.stack, ToolSettings(project.root)
        packages = dependencies(project)
        rules = tools.get("pyproject.toml", "tool", "ruff", "lint", "select")
        facts = [
            "Python {}.{}".format(*project.interpreter.version) + f", tested with {framework}",
            f"Packages: the standard library{''.join(f', {each}' for each in packages[:_MOST_PACKAGES])}",
            f"Lines of at most {stack.line_length} characters"
            + f", formatted by {stack.formatter}" * bool(stack.formatter),
            *([f"Lint rules of ruff: {', '.join(map(str, rules))}"] if isinstance(rules, list) else []),
        ]
        return Part("The stack", "\n".join(facts))

    def source(self, path: str, lines: Collection[int] | None, is_needed: bool = True) -> Part:
        """Of a long file, the functions that have none of these lines lose their bodies."""
        text = read_source(self._project.root, path)
        if lines is not None and (len(text) > _WHOLE_UP_TO or not lines):
            text = _abridged(text, lines)
        module = f", the module {self.sources[path].module}" if path in self.sources else ""
        return Part(f"{path}{module}", text, is_needed=is_needed)

    def imported_by(self, path: str, in_full: bool = False) -> list[Part]:
        """By default, only the outlines of the project's modules that it names."""
        imports = "\n".join(line for line in self.reader.lines(path) if re.match(r"\s*(from|import) ", line))
        words = set(re.findall(r"\w+", imports))
        named = [s.path for s in self.sources.values() if s.module.rpartition(".")[2] in words and s.path != path]
        readable = [each for each in named if self.reader.outline(each) and self.reader.functions(each)]
        return [self.source(each, None if in_full else (), is_needed=False) for each in readable[:_MOST_IMPORTED]]

    def tests(self, path: str, is_needed: bool = False, content: bytes | None = None) -> Part:
        text = read_source(self._project.root, path, content)
        if not self._shows_recorded:
            text = closed_up(without_recorded_values(text, self._project.stack.discovery))
        kind = "recorded" if MARK.search(text) else "source"
        text = text if is_needed or len(text) < _LONGEST_NEIGHBOUR else text[:_LONGEST_NEIGHBOUR].rpartition("\n\n")[0]
        return Part(f"{path}, of the project's tests", text, kind, is_needed)  # type: ignore[arg-type]

    def neighbours(self, destination: str, but: str = "") -> Iterator[Part]:
        """The file itself or another beside it, and the fixtures that they share."""
        folder = posixpath.dirname(destination)
        beside = [
            p for p in self._project.files if posixpath.dirname(p) == folder and p.endswith(".py") and is_test_file(p)
        ]
        examples = [path for path in beside if posixpath.basename(path) not in ("conftest.py", "__init__.py")]
        examples = [path for path in examples if path != but]
        example = [destination] if destination in examples else examples[:1]
        for path in (*example, *(path for path in beside if path.endswith("conftest.py"))):
            try:
                yield self.tests(path)
            except UsageError:
                continue


def _abridged(text: str, wanted: Collection[int]) -> str:
    lines: list[str | None] = [*text.split("\n")]
    tops: Sequence[object] = [inner for node in parsed(text).body for inner in (node, *_members(node))]
    for node in (node for node in tops if isinstance(node, Function)):
        first, last = node.body[0].lineno, node.end_lineno or 0
        is_wanted = any(node.lineno - len(node.decorator_list) <= line <= last for line in wanted)
        if first > node.lineno and not is_wanted and node.name != "__init__":
            lines[first - 1 : last] = [" " * node.body[0].col_offset + "...", *[None] * (last - first)]
    return "\n".join(line for line in lines if line is not None)


def _members(node: object) -> list[object]:
    return [] if isinstance(node, Function) else list(getattr(node, "body", ()))
