"""What is known of how well the tests protect each function."""

from collections.abc import Collection, Mapping, Set
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

Verdict: TypeAlias = Literal["protected", "uncertain", "unreached", "unknown"]
Level: TypeAlias = Literal["low", "medium", "high"]
# What came of breaking a function. `unchecked`: only tests that check nothing failed. `blocked`: no test could tell.
Finding: TypeAlias = Literal["caught", "survived", "unchecked", "hung", "blocked", "idle"]
Doubt: TypeAlias = Literal["unproven", "stale", "survived", "unchecked", "hung", "blocked", "idle"]


class Function(Struct, frozen=True, gc=False):
    symbol: str  # `path::Dotted.name`
    first: int
    last: int
    digest: str  # comments and formatting leave it alone

    @property
    def path(self) -> str:
        return self.symbol.partition("::")[0]


class Witness(Struct, frozen=True, omit_defaults=True):
    """A test that failed when a function was broken, and passed when it was not.

    It holds for one `revision` of a known test. A test that has just been written has none yet, so it names a
    footing instead: the marks of the code that it stands on.
    """

    test: str
    revision: int = 0
    footing: str = ""


class Proof(Struct, frozen=True, omit_defaults=True):
    digest: str  # of the function
    finding: Finding
    reason: str
    witnesses: tuple[Witness, ...] = ()
    lineup: str = ""  # without a witness: the digest of the tests that reached the function, at their revisions


class Proofs(Struct, frozen=True):
    by_symbol: dict[str, Proof] = {}
    footings: dict[str, list[str]] = {}  # by the name that a witness has for each


class RealUse(Struct, frozen=True):
    """What the recordings say of one function."""

    calls: int = 0
    calls_exact: bool = True  # otherwise there were at least that many
    recordings: int = 0


class FunctionVerdict(Struct, frozen=True):
    symbol: str  # `path::Dotted.name`
    line: int
    verdict: Verdict
    label: str  # as it is shown, such as "Protected by 2 tests"


class Gap(Struct, frozen=True):
    """A function that real runs use and no test protects."""

    symbol: str
    line: int
    calls: int
    verdict: Verdict
    risk: Level
    reason: str
    command: str  # closes the gap


class Code(Protocol):
    """What a language can tell of the project's code without running it. It names a test without its parameters."""

    @property
    def functions(self) -> Mapping[str, Function]:
        """By symbol, in the order of their files and lines. Tests and what supports them are left out."""

    @property
    def unreadable(self) -> Mapping[str, str]:
        """Why each file that does not parse does not."""

    @property
    def tests(self) -> Collection[str]:
        """Those that are written in the files, whether or not a runner collects them."""

    @property
    def marks(self) -> Set[str]:
        """One for each piece of code, and for each file. An edit of it takes its mark away."""

    def written_as(self, test: str) -> str:
        """A runner's id, as `tests` would have it."""

    def line_of(self, test: str) -> int:
        """Where one of `tests` starts."""

    def is_test_code(self, symbol: str) -> bool: ...

    def checks(self, test: str) -> bool:
        """Whether it seems to check anything. This only orders the tests."""

    def may_vary(self, symbol: str) -> bool:
        """Whether it asks for the time or for chance, or starts a thread."""

    def may_run_unseen(self, symbol: str) -> bool:
        """Whether a test can rely on it without entering it, as when it is behind a cache."""

    def may_run_the_project(self, unfollowed: str) -> bool:
        """Of the name of an `anything:` node."""

    def dependants(self, symbol: str) -> set[str]: ...

    def tests_loading(self, symbol: str) -> list[str]:
        """The tests that may load its file."""

    def static_tests(self, symbol: str) -> list[str]:
        """The tests whose text may lead to it."""

    def static_paths(self, symbol: str) -> dict[str, tuple[str, ...]]:
        """For each of those, the symbols on the way, outermost first."""
