"""The editor's `testcarve` settings. They are the user's habits; what concerns the project is in its own settings."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from testcarve.model.errors import UsageError
from testcarve.workflows.selecting import Scope

_Count = Annotated[int, Meta(ge=1)]


class Changes(Struct, frozen=True, rename="camel"):
    source: Literal["lastRun", "uncommitted", "staged", "branch"] = "lastRun"
    base_ref: Annotated[str, Meta(min_length=1)] = "main"

    def scope(self, *only: str) -> Scope:
        since = {"uncommitted": "HEAD", "branch": self.base_ref}.get(self.source)
        return Scope(since, self.source == "staged", only)

    @property
    def in_words(self) -> str:
        words = {"lastRun": "since the last run", "uncommitted": "since the last commit", "staged": "that are staged"}
        return words.get(self.source, f"since {self.base_ref}")


class Analysis(Struct, frozen=True, rename="camel"):
    max_files: _Count = 5000
    max_file_lines: _Count = 10_000
    max_tests: _Count = 8


class Schedule(Struct, frozen=True, rename="camel"):
    on_save: bool = False
    every_minutes: Annotated[float, Meta(ge=0)] = 0


class Preferences(Struct, frozen=True, rename="camel"):
    enabled: bool = True
    lenses: bool = True
    missed_lines: bool = False
    selection: Literal["cautious", "full"] = "cautious"
    slow_tests: _Count = 5
    changes: Changes = Changes()
    analysis: Analysis = Analysis()
    runs: Schedule = Schedule()
    snapshots: Schedule = Schedule()


def read_preferences(given: object) -> Preferences:
    """Keys that only the client knows are passed over. Lua has one value for an empty list and an empty table."""
    try:
        return msgspec.convert(given or {}, Preferences)
    except msgspec.ValidationError as error:
        raise UsageError(f"the editor's settings are wrong: {str(error).replace('$', 'testcarve')}") from error
