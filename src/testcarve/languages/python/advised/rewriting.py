"""Puts a model's version of a test in its place, and holds it against the old one."""

import ast
import re
from collections.abc import Mapping, Sequence
from textwrap import dedent, indent

from testcarve.languages.python.advised import editing
from testcarve.languages.python.advised.snippets import import_lines, names_unbound, tidied
from testcarve.languages.python.advised.texts import MARK, WrittenTest, read_source, written_tests
from testcarve.languages.python.advised.trials import Trials
from testcarve.languages.python.advised.vetting import objection
from testcarve.languages.python.markers import carved_tests, seal
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.code import unit_of
from testcarve.languages.rewriting import Rewriter, Rewritten, UnfitError
from testcarve.model.advice import Add, Edit, Replace
from testcarve.model.trace import Source


class PythonRewriter(Rewriter[WrittenTest]):
    """`files` are not in the project yet."""

    def __init__(self, project: PythonProject, sources: Sequence[Source], path: str, files: Mapping[str, bytes]):
        self._project, self._sources, self._files = project, sources, files
        self._text = read_source(project.root, path, files.get(path))
        content, tests = (
            files.get(path) or (project.root / path).read_bytes(),
            written_tests(self._text, project.stack.discovery),
        )
        super().__init__(path, content, tests, Trials(project, sources, files, [path]), ".")

    def rewritten(self, old: WrittenTest, code: str) -> Rewritten:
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

    def _unit_of(self, test: str) -> str:
        return unit_of(test)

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
