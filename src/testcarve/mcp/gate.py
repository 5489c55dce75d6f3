"""Keeps the values of a run out of a reply, unless the user has allowed them.

A closed gate names the fields that may pass, so a field that is added later stays out until someone has looked at it.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from testcarve.languages.python.failures.literals import new_redactor
from testcarve.mcp.names import Aliases
from testcarve.model import SCHEMA
from testcarve.model.errors import TestcarveError
from testcarve.project.files import project_files
from testcarve.project.settings import load_settings
from testcarve.workflows import reporting

CLOSED = (
    "Recorded values, generated code, program output and failure messages are withheld. A generated test goes by its "
    "mark, and a parametrized one is listed once. Only the user can allow more, with ai.allow_execution_data in their "
    "own testcarve settings."
)

# The id of a parametrized test spells its values.
_PARAMETERS = re.compile(r"(::[^\s\[]+)\[.*\]", re.DOTALL)
_OF_THE_RUN = re.compile(r"(?:: | \().*", re.DOTALL)

_QUOTING_NOTHING = ("no calls recorded: ", "there is no usable recording: run ", "nothing was written, because of ")

_PLAIN = frozenset({
    "recording", "exit_status", "seconds", "calls", "calls_exact", "calls_kept", "functions", "processes", "requests",
    "timed_out", "tests", "confidence", "times_seen", "replays_passed", "faults_caught", "faults_sampled", "status",
    "protected", "branches_run", "branches_kept", "earlier_tests", "own_tests", "untested_branches", "sandbox", "files",
    "applied", "symbol", "line", "verdict", "label", "uncertainty", "risk", "level", "usage", "recordings",
    "command", "target", "gaps", "used", "paths", "evidence", "known_tests", "may_find_more", "run", "results", "kind",
    "ending", "counts", "passed", "failed", "cached-pass", "skipped", "timed-out", "cancelled", "infrastructure-error",
    "id", "test", "proven", "path", "reasons", "changes", "dependants",
})  # fmt: skip
_SENTENCES = frozenset({"reason", "problem"})  # ours, up to where they start to quote


class Gate:
    """The setting is read anew for each reply."""

    def __init__(self, root: Path) -> None:
        settings = load_settings(root)
        self.is_open = settings.ai.allow_execution_data
        self._redactor = new_redactor(settings.privacy.secret_names)
        self.offered: Mapping[str, bytes] = {}  # files of tests that may not be in the project yet
        self.titles: Mapping[str, str] = {}  # the ids of tests that are named in words, and what stands for each
        self._root = root

    def reply(self, result: object, **more: object) -> dict[str, Any]:
        fields = msgspec.json.decode(msgspec.json.encode(result)) | msgspec.json.decode(msgspec.json.encode(more))
        return {"schema": SCHEMA, **self._passed(fields), **({} if self.is_open else {"withheld": CLOSED})}

    def output(self, text: str) -> str:
        """A program prints its secrets as they are."""
        return self._redactor.text(text)

    def message(self, error: TestcarveError) -> str:
        """What follows the first line is some program's last words."""
        text = self._redactor.text(str(error))
        return (
            text
            if self.is_open
            else self._without_values(text.partition("\n")[0] if error.exit_status == 2 else _cut(text))
        )

    def _passed(self, part: Any, name: str = "") -> Any:
        if self.is_open:
            return part
        if isinstance(part, dict):
            return {key: self._passed(item, key) for key, item in part.items() if key in _PLAIN or key in _SENTENCES}
        if isinstance(part, list):
            return _distinct(self._passed(item, name) for item in part)
        if isinstance(part, str):
            text = self._without_values(part)
            return _cut(text) if name in _SENTENCES else text
        return part

    def _without_values(self, text: str) -> str:
        return self._aliases.put_into(_PARAMETERS.sub(r"\1", self.titles.get(text, text)))

    @cached_property
    def _aliases(self) -> Aliases:
        paths = (path for path in project_files(self._root) if path.endswith(".py") and path not in self.offered)
        return Aliases([*((path, reporting.content(self._root, path) or b"") for path in paths), *self.offered.items()])


def _cut(text: str) -> str:
    return text if text.startswith(_QUOTING_NOTHING) else _OF_THE_RUN.sub("", text.partition("\n")[0])


def _distinct(items: Iterable[Any]) -> list[Any]:
    """The rows of a parametrized test have come to one name."""
    return list({msgspec.json.encode(item): item for item in items}.values())
