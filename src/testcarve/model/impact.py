"""What tests depend on, and what a language gives the commands that run them.

A *node* is `kind:name`: something that can change, such as `call:shop/cart.py::total` or `variable:HOME`. A *context*
is named likewise: a test, a shared fixture, a statement that runs at import, or the `suite`, which every test uses.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from msgspec import Struct

from testcarve.model.bits import Links
from testcarve.model.coverage import Arc, FileArcs, FileCoverage
from testcarve.model.suite import Ending, Reason, Result

if TYPE_CHECKING:
    from testcarve.model.protection import Code
    from testcarve.model.trials import Rig

SUITE = "suite"
EVERYTHING = f"context:{SUITE}"
ANY_CONTEXT = -1
UNSETTLED = "?"  # stands for the digest of a file that changed while the tests ran
WITHOUT_PROBES = "a plugin may have loaded the file without probes"

Link: TypeAlias = tuple[str, str]  # a node, and the symbol that used it; empty if the runner did


@dataclass
class DependencyMap:
    contexts: list[str] = field(default_factory=list)  # an empty name is a free bit
    links: Links = field(default_factory=Links)
    former: Links = field(default_factory=Links)  # dropped by partial runs. They still show what fills a cache
    facts: dict[str, set[str]] = field(default_factory=dict)  # of the suite as a whole, by kind

    def may_lack_probes(self, path: str) -> bool:
        """A tool has read the file's plain text, and no probe has shown it loading."""
        return f"plain:{path}" in self.links and f"module:{path}" not in self.links


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """A file is read again only if its size or time has changed."""

    size: int
    modified: int
    digest: str


class Baseline(Struct, frozen=True):
    """The world in which the stored results hold. A path inside the project is relative to it."""

    run: int = 0
    files: dict[str, Stamp] = {}  # the project's own
    other_files: dict[str, Stamp | None] = {}  # libraries, and whatever else a test has read or looked for
    inputs: dict[str, str] = {}  # by node: folders, variables and the like
    conditions: dict[str, str] = {}  # what every test depends on, such as the interpreter
    arguments: str = ""  # the digest of those with which the runner would find no new test
    salt: str = ""
    reports: tuple[str, ...] = ()  # files that testcarve itself writes into the project


class Difference(NamedTuple):
    """None stands for what is not there."""

    node: str
    before: str | None
    after: str | None


class Step(NamedTuple):
    """Something that may now behave differently, in some contexts, and why."""

    node: str
    text: str = ""
    contexts: int = ANY_CONTEXT
    tests: int = ANY_CONTEXT  # no other test can notice this, nor anything that follows from it


class Change(NamedTuple):
    step: Step
    path: str = ""


class Ripples(Protocol):
    """A language's knowledge of how a change spreads, beyond the links of the map."""

    may_add_tests: bool  # known once `changes` has been asked

    def changes(self, differences: Sequence[Difference]) -> list[Change]:
        """What the differences come to. Comments and formatting come to nothing."""

    def follower(self) -> Callable[[Step], Iterable[Step]]:
        """Gives the steps that come straight after one."""

    def companions(self, tests: Collection[str]) -> dict[str, str]:
        """Other tests that leave something behind for these, each with what that is."""


class Plan(Struct, frozen=True):
    ranks: dict[str, int | None] = {}  # the lowest runs first, and None does not run
    new_in: list[str] | None = None  # the files whose other tests run; None for all
    reorder: bool = False
    shard: tuple[int, int] = (1, 1)
    places: dict[str, int] = {}  # the shard of each test whose duration is known


@dataclass(frozen=True)
class Measures:
    coverage: bool = False
    memory: bool = False

    def names(self) -> set[str]:
        return {name for name, is_asked in vars(self).items() if is_asked}


@dataclass
class Observed:
    """What one launch of the runner showed."""

    ending: Ending
    problem: str = ""
    results: dict[str, Result] = field(default_factory=dict)
    found: dict[str, Result] = field(default_factory=dict)  # what was collected, each as if cancelled
    left_out: set[str] = field(default_factory=set)  # by the user's arguments
    whole_files: bool = False  # the files of these tests hold no others
    whole_suite: bool = False  # and there are no other files
    has_collected: bool = False
    unopened: set[str] = field(default_factory=set)  # files in which nothing was to run
    trails: dict[str, set[Link]] = field(default_factory=dict)
    facts: dict[str, set[str]] = field(default_factory=dict)
    arcs: dict[str, dict[str, set[Arc]]] = field(default_factory=dict)  # by context and path
    written: set[str] = field(default_factory=set)  # paths
    notices: list[str] = field(default_factory=list)


class SuiteRunner(Protocol):
    """A language's way to run a project's tests. Until it runs them, it must cost next to nothing."""

    def warm_up(self) -> None:
        """A run is sure to follow."""

    def conditions(self) -> dict[str, str]:
        """By a name that reads well in `… changed`."""

    def run(
        self,
        files: Mapping[str, Stamp],
        plan: Plan,
        measures: Measures,
        tick: Callable[[int, int], None],
        ahead: Callable[[Observed], None],
    ) -> Observed:
        """`tick` hears how many tests have ended, and of how many. To cancel the run, raise from it.

        While the runner exits, `ahead` may be told in another thread what is likely to be returned.
        """

    def counted_files(self, run: Collection[str]) -> list[str]:
        """The files that coverage is given for, when these have run."""

    def coverage(self, files: Mapping[str, FileArcs]) -> list[FileCoverage]: ...

    def watched(self, known: DependencyMap) -> set[str]:
        """The inputs that matter, though no context is linked to them."""

    def ripples(self, files: Mapping[str, Stamp], known: DependencyMap) -> Ripples: ...

    def remember(self, contents: Mapping[str, bytes]) -> None:
        """Other versions of the project's files, by path, which a difference may then name by their digests."""

    def importers(self, files: Mapping[str, Stamp], differences: Sequence[Difference]) -> dict[str, list[Reason]]:
        """Without a map: the files of tests that the differences may reach, going by imports alone."""

    def prepare(self, files: Mapping[str, Stamp]) -> None:
        """Keep what `ripples` will need to know of these files once they have changed, and forget the rest."""

    def gone(self, files: Mapping[str, Stamp], contexts: Iterable[str]) -> set[str]:
        """Those of the contexts that no longer exist."""

    def code(self, ripples: Ripples, files: Mapping[str, Stamp], tests: Collection[str]) -> Code:
        """`tests` are the known ones."""

    def rig(self, code: Code, collected: Sequence[str], read: Collection[str]) -> Rig:
        """For the tests of the `collected` files. What they are known to `read` is there, though git may ignore it."""
