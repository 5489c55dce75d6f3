"""What a model is shown, and what becomes of its answers."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

Task: TypeAlias = Literal["write", "cover", "fix", "speed", "memory", "polish", "insights"]


class Part(Struct, frozen=True):
    """A piece of a prompt. A `recorded` one holds values of a run, and an `output` may quote some."""

    title: str
    text: str
    kind: Literal["source", "output", "recorded"] = "source"
    is_needed: bool = True  # the others are left out when there is no room, or no permission


class Usage(Struct, frozen=True):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    is_estimated: bool = False  # the provider did not count them


class Replace(Struct, frozen=True, tag=True):
    """`old` must be in the file exactly once. Both have plain line ends."""

    path: str
    old: str
    new: str


class Add(Struct, frozen=True, tag=True):
    """The file gets what it lacks of these imports and tests. It is made if it is missing."""

    path: str
    text: str


class Create(Struct, frozen=True, tag=True):
    """Only if it is missing."""

    path: str
    text: str


Edit: TypeAlias = Replace | Add | Create


class Suggestion(Struct, frozen=True):
    """Its edits are made to the files as they are when it is accepted, so each can be accepted by itself."""

    title: str
    path: str  # with `line`, where its note belongs
    line: int
    why: str = ""  # in the model's words
    evidence: str = ""  # in ours
    warnings: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()  # a note has none
    round: int = 1
    holds_recorded_values: bool = False


class Rejection(Struct, frozen=True):
    title: str
    reason: str
    round: int = 1


class Draft(Struct, frozen=True):
    """One test as a model wrote it, with the imports and helpers that it needs. It has not been run."""

    name: str
    text: str
    objection: str = ""  # why it must not be


class Tried(Struct, frozen=True):
    failure: str = ""
    branches: frozenset[str] = frozenset()
    faults: frozenset[str] = frozenset()  # that it catches


class Workshop(Protocol):
    """Writes and tries new tests of one source file, in its language."""

    @property
    def path(self) -> str: ...

    def brief(self) -> list[Part]:
        """The stack, the code, its neighbours' tests and its recorded calls."""

    def drafts(self, code: str) -> list[Draft]:
        """The tests in a piece of a reply."""

    def try_out(self, drafts: Sequence[Draft]) -> list[Tried]:
        """In the sandbox. A test fails too if it checks nothing, or catches no fault."""

    def edits(self, draft: Draft, is_recorded: bool) -> tuple[Edit, ...]: ...

    def try_together(self, edits: Mapping[Draft, Sequence[Edit]]) -> dict[Draft, str]:
        """Runs the final text. Says why any fails."""

    def line_of(self, tried: Tried) -> int:
        """Of the function that the test is mostly about."""

    def notices(self) -> list[str]: ...

    def close(self) -> None: ...
