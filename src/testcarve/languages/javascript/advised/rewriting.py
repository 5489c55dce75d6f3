"""Puts a model's version of a test in its place."""

import re
from collections.abc import Mapping
from textwrap import dedent, indent

from testcarve.ai.replies import unfenced
from testcarve.languages.javascript.advised import texts
from testcarve.languages.javascript.advised.trials import NodeTrials
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import imports_of
from testcarve.languages.rewriting import Rewriter, Rewritten, UnfitError
from testcarve.languages.written_tests import MARK, WrittenTest
from testcarve.model.advice import Add, Edit, Replace


class NodeRewriter(Rewriter[WrittenTest]):
    def __init__(self, project: NodeProject, path: str, files: Mapping[str, bytes]) -> None:
        self._project, self._files = project, files
        content = files.get(path) or (project.root / path).read_bytes()
        self._text = texts.read_source(project.root, path, content)
        super().__init__(path, content, texts.written_tests(path, self._text), NodeTrials(project, files), "::")

    def rewritten(self, old: WrittenTest, code: str) -> Rewritten:
        code = MARK.sub("", dedent(unfenced(code)))
        (layout,) = imports_of([(self._path, code.encode())])
        if layout.problem:
            raise UnfitError(f"it does not parse: {layout.problem}")
        if len(found := texts.written_tests(self._path, code)) != 1:
            raise UnfitError(f"it must be one test, and is {len(found)}")
        name = "".join(old.name.rpartition("::")[:2]) + found[0].name.rpartition("::")[2]
        if name != old.name and name in self.tests:
            raise UnfitError(f"the file has a test {name} already")
        margin = re.split(r"\S", old.text)[0]
        mark = f"{old.text.partition(chr(10))[0]}\n" * old.is_carved  # with its seal broken, as it is now edited
        imports = "\n".join(code.split("\n")[: layout.imports_end])
        edits: tuple[Edit, ...] = (Add(self._path, imports + "\n"),) if layout.imports else ()
        edits += (Replace(self._path, old.text, mark + indent(dedent(found[0].text), margin)),)
        if re.findall(r"\w+", found[0].text) == re.findall(r"\w+", MARK.sub("", old.text)):
            raise UnfitError("it is the same test")
        content = texts.edited(self.content, edits)
        if why := texts.objection(self._path, texts.read_source(self._project.root, self._path, content), self._text):
            raise UnfitError(why)
        return Rewritten(name, edits, content)

    def trials(self, content: bytes) -> NodeTrials:
        return NodeTrials(self._project, {**self._files, self._path: content})

    def _unit_of(self, test: str) -> str:
        return test
