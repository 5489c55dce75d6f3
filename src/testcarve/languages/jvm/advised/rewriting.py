"""Puts a model's version of a test in its place."""

import re
from collections.abc import Callable, Mapping
from textwrap import indent

from testcarve.ai.replies import unfenced
from testcarve.languages.jvm.advised import texts
from testcarve.languages.jvm.advised.trials import JvmTrials
from testcarve.languages.rewriting import Rewriter, Rewritten, UnfitError
from testcarve.languages.written_tests import MARK, WrittenTest
from testcarve.model.advice import Add, Edit, Replace
from testcarve.model.errors import UsageError


class JvmRewriter(Rewriter[WrittenTest]):
    def __init__(
        self, path: str, content: bytes, files: Mapping[str, bytes], trials: Callable[[Mapping[str, bytes]], JvmTrials]
    ) -> None:
        self._files, self._trials, self._text = files, trials, content.decode("utf-8-sig").replace("\r\n", "\n")
        super().__init__(path, content, texts.written_tests(path, self._text), trials(files), ".")

    def rewritten(self, old: WrittenTest, code: str) -> Rewritten:
        try:
            piece = texts.piece_of(self._path, MARK.sub("", unfenced(code)))
        except UsageError as error:
            raise UnfitError(str(error)) from None
        if len(piece.tests) != 1:
            raise UnfitError(f"it must be one test, and is {len(piece.tests)}")
        ((method, text),) = piece.tests.items()
        name = f"{old.name.rpartition('.')[0]}.{method}"
        if name != old.name and name in self.tests:
            raise UnfitError(f"the file has a test {name} already")
        if re.findall(r"\w+", text) == re.findall(r"\w+", MARK.sub("", old.text)):
            raise UnfitError("it is the same test")
        mark = f"{old.text.partition(chr(10))[0]}\n" * old.is_carved  # with its seal broken, as it is now edited
        edits: tuple[Edit, ...] = (Add(self._path, "\n".join(piece.imports) + "\n"),) if piece.imports else ()
        edits += (Replace(self._path, old.text, mark + indent(text, re.split(r"\S", old.text)[0])),)
        content = texts.edited(self.content, edits)
        if why := texts.objection(content.decode(errors="replace"), self._text):
            raise UnfitError(why)
        return Rewritten(name, edits, content)

    def trials(self, content: bytes) -> JvmTrials:
        return self._trials({**self._files, self._path: content})

    def _unit_of(self, test: str) -> str:
        return test
