"""Puts a model's version of a test in its place, and holds it against the old one."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from textwrap import dedent, indent
from typing import NamedTuple

from testcarve.languages.python.advised import editing
from testcarve.languages.python.advised.snippets import import_lines, names_unbound, tidied
from testcarve.languages.python.advised.texts import MARK, WrittenTest, read_source, written_tests
from testcarve.languages.python.advised.trials import Trials, failure_of
from testcarve.languages.python.advised.vetting import objection
from testcarve.languages.python.markers import carved_tests, seal
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.code import unit_of
from testcarve.model.advice import Add, Edit, Replace
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError
from testcarve.model.trace import Source


class UnfitError(TestcarveError):
    """Why a rewrite is not kept."""


class Rewritten(NamedTuple):
    name: str
    edits: tuple[Edit, ...]
    content: bytes


class Rewriter:
    """For one file. `files` are not in the project yet."""

    def __init__(self, project: PythonProject, sources: Sequence[Source], path: str, files: Mapping[str, bytes]):
        self._project, self._sources, self._path, self._files = project, sources, path, files
        self._text = read_source(project.root, path, files.get(path))
        self.content = files.get(path) or (project.root / path).read_bytes()
        self.tests = {test.name: test for test in written_tests(self._text, project.stack.discovery)}
        self.old = Trials(project, sources, files, [path])

    def close(self) -> None:
        self.old.close()

    def find(self, name: str) -> WrittenTest | None:
        name = name.removeprefix(f"{self._path}::").replace("::", ".")
        alike = [test for own, test in self.tests.items() if own.rpartition(".")[2] == name]
        return self.tests.get(name) or (alike[0] if len(alike) == 1 else None)

    def rewritten(self, old: WrittenTest, code: str) -> Rewritten:
        """Nothing is run."""
        try:
            found = written_tests(code := tidied(code), self._project.stack.discovery)
        except SyntaxError as error:
            raise UnfitError(f"it does not parse: {error.msg} on line {error.lineno}") from error
        if len(found) != 1:
            raise UnfitError(f"it must be one test, and is {len(found)}")
        name = old.name.removesuffix(old.node.name) + found[0].node.name
        if name != old.name and name in self.tests:
            raise UnfitError(f"the file has a test {name} already")
        imports, present = import_lines(parsed(code)), import_lines(parsed(self._text))
        lacking = [imports[each] for each in sorted(names_unbound(found[0].node) & imports.keys() - present.keys())]
        # The imports come first, or their names would seem taken by the test that uses them.
        edits: tuple[Edit, ...] = (Add(self._path, "\n".join(lacking) + "\n"),) if lacking else ()
        edits += (self._replacement(old, self._fitted(old, found[0])),)
        content = editing.edited(self._project, self.content, edits, is_new=False)
        if why := objection(parsed(read_source(self._project.root, self._path, content)), parsed(self._text)):
            raise UnfitError(why)
        return Rewritten(name, edits, content)

    def trials(self, content: bytes) -> Trials:
        return Trials(self._project, self._sources, {**self._files, self._path: content}, [self._path])

    def same_faults(self, old: WrittenTest, new: Rewritten, trials: Trials) -> str:
        """The evidence that it does all that the old one did."""
        before, after = self.old.run(f"{self._path}::{old.name}"), trials.run(f"{self._path}::{new.name}")
        if failure := next(filter(None, map(failure_of, after)), ""):
            raise UnfitError(failure)
        if not all(each.checks for each in after):
            raise UnfitError("it asserts nothing")
        reached = {spot for each in before for spot in each.reached}
        if lost := reached.difference(*(each.reached for each in after)):
            raise UnfitError(f"it no longer runs all that it did of {min(lost).rpartition('@')[0]}")
        caught = [fault for fault in self.old.faults(reached) if self.old.under(fault, before)]
        if not caught:
            raise UnfitError("the old test catches no seeded fault, so the two cannot be compared")
        for fault in (fault for fault in caught if not trials.under(fault, after)):
            raise UnfitError(f"it no longer catches a fault: on {fault.path}:{fault.line}, {fault.description}")
        return f"it catches the same {count(len(caught), 'fault')}"

    def broken_by(self, content: bytes) -> str:
        """The first test of the whole file that passed, and does not with that content."""
        unwell = {each.test for each in self.old.run(self._path) if each.status != "passed"}
        with closing(self.trials(content)) as trials:
            endings = trials.run(self._path)
        broken = (each for each in endings if each.status != "passed" and each.test not in unwell)
        carved = {f"{self._path}::{name}" for name, test in self.tests.items() if test.is_carved}
        for each in broken:  # a generated test's name and failure hold its values
            is_named = unit_of(each.test) not in carved
            return f"{each.test} then fails: {failure_of(each)}" if is_named else "a generated test then fails"
        return ""

    def _fitted(self, old: WrittenTest, new: WrittenTest) -> str:
        """Formatted, at the old margin, and with the old mark."""
        margin = old.text[: len(old.text) - len(old.text.lstrip())]
        lines = dedent(new.text).split("\n")
        if mark := MARK.search(old.text):
            at = next((n for n, line in enumerate(lines) if n >= new.node.lineno - new.first and line.endswith(":")), 0)
            lines[at] += f"  {mark[0].strip()}"
        text = "class _:\n" + indent("\n".join(lines), "    ") if margin else "\n".join(lines)
        text = editing.formatted(self._project, self._path, text + "\n", self.content, seals=False)
        if mark and not any(t.edited for t in carved_tests(self.content) if t.name == old.name):
            text = seal(text)
        text = indent(dedent(text.partition("\n")[2]), margin) if margin else text
        if ast.dump(parsed(dedent(text))) == ast.dump(parsed(dedent(old.text))) and _words(text) == _words(old.text):
            raise UnfitError("it is the same test")
        return text.rstrip("\n")

    def _replacement(self, old: WrittenTest, new: str) -> Replace:
        """Two classes may have the very same test, so the lines above it go along until it is unique."""
        lines, above = self._text.split("\n"), ""
        for line in reversed(lines[: old.first - 1]):
            if self._text.count(above + old.text) == 1:
                break
            above = f"{line}\n{above}"
        return Replace(self._path, above + old.text, above + new)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", MARK.sub("", text))
