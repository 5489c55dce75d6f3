"""What a language without a recorder gives the workshop. Each is one module."""

import re
from pathlib import Path
from typing import NamedTuple, Protocol


class Plan(NamedTuple):
    """Paths are from the project's root."""

    file: str  # for the new tests
    command: list[str]  # that runs them, in the root
    facts: list[str]  # for the prompt
    manifest: str
    neighbours: list[str]  # tests to follow
    head: str  # of a new file, above its imports
    imports: tuple[str, ...]  # that a test gets unasked, where it uses them


class Language(Protocol):
    NAME: str
    FORBIDDEN: dict[str, str]  # what a test must not do, and a pattern for it
    TEST: re.Pattern[str]  # its group is the name
    CHECK: re.Pattern[str]

    def plan(self, root: Path, path: str, files: list[str]) -> Plan: ...

    def variables(self) -> dict[str, str]:
        """With which its tools work in the sandbox, offline."""

    def split(self, text: str) -> tuple[str, list[str], str]:
        """What stands above the imports; each import by itself; and the rest."""

    def join(self, head: str, imports: list[str], body: str) -> str:
        """Leaves out the imports that the body does not use."""

    def formatter(self) -> list[str]:
        """From standard input to standard output."""

    def verdict(self, output: str, test: str) -> bool | None:
        """Whether it passed. None if it did not run."""
