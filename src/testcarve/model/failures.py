"""A failure as a pasted text has it, and its frames in the project."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from testcarve.model.trace import Symbol


@dataclass
class Entry:
    """One frame, as the text has it. `variables` are the reprs that it shows."""

    path: str = ""
    line: int = 0
    function: str = ""
    source: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Raised:
    """An exception and its frames, the innermost last."""

    entries: list[Entry] = field(default_factory=list)
    error: str = ""
    message: str = ""
    may_be_any: bool = False  # in JavaScript, a subclass of `Error` goes by that name unless it sets another

    @property
    def name(self) -> str:
        return self.error.rpartition(".")[2]

    def is_named(self, name: str) -> bool:
        return self.may_be_any or name == self.name


@dataclass
class FailedTest:
    name: str  # `Class.name` or `name`
    case: str = ""  # the id of its parameters, in brackets
    path: str = ""


@dataclass
class Failure:
    """`chain` starts with the exception that was seen. Its causes, its group, and what its test logged come after."""

    chain: list[Raised]
    test: FailedTest | None = None
    language: Literal["python", "javascript", "jvm"] = "python"


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame in a file of the project."""

    path: str
    line: int  # where it is now; 0 if that line has changed since
    symbol: Symbol | None  # None at module level
    entry: Entry
    caller: Entry | None

    @property
    def function(self) -> str:
        return self.symbol.id.partition("::")[2].partition("#")[0] if self.symbol else "<module>"


class Locates(Protocol):
    """Finds a failure in the project."""

    @property
    def lines(self) -> Callable[[str], list[str]]: ...

    def frames(self, raised: Raised) -> list[Frame]:
        """The innermost first, those of tests too."""

    def test_of(self, failure: Failure) -> str | None: ...

    def is_test_code(self, path: str) -> bool: ...
