"""A generated test is named for its values, so an agent that may not see those gets its mark instead."""

import re
from collections.abc import Iterable

from testcarve.languages.python.markers import carved_tests
from testcarve.model.errors import UsageError

_WORD = re.compile(r"\w+")
_DEFINED = re.compile(rb"\bdef +(\w+)")


class Aliases:
    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Each Python file's path and content."""
        self._marks: dict[str, str] = {}
        self._own: set[str] = set()
        for path, content in files:
            self._own.update(_WORD.findall(path))
            try:
                carved = carved_tests(content, path) if b"# carved " in content else []
            except UsageError:
                continue
            self._marks |= {test.name.rpartition(".")[2]: f"carved_{test.key}" for test in carved}
            self._own.update(name.decode() for name in _DEFINED.findall(content))

    def put_into(self, text: str) -> str:
        """A test that is in no file any more may have been a generated one."""

        def alias(match: re.Match[str]) -> str:
            is_gone = match[0].startswith("test_") and match[0] not in self._own and text[match.end() :][:1] != "."
            return self._marks.get(match[0], "a_removed_test" if is_gone else match[0])

        return _WORD.sub(alias, text)
