"""A scenario is a test in no language: steps that build and call, then checks."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from testcarve.model.services import Service
from testcarve.model.trace import Content, Drive, Outgoing, Pairs, Type
from testcarve.model.values import Known, Named, Value, Var

# Variables that every scenario has. No identifier can collide with them.
RESULT = "@result"
ERROR = "@error"
STDOUT = "@stdout"
STDERR = "@stderr"
LOG = "@log"  # the messages that the call under test logged as warnings or worse
WARNING = "@warning"  # the type and text of the first warning that it gave
FILES = "@files"
# Those of a request's scenario.
ROWS = "@rows"  # a `rows` access picks the table, and `columns` its fields
SESSION = "@session"
SENT = "@sent"  # to other servers
MAIL = "@mail"
LEFT_OPEN = "@left_open"  # the number of database connections


class Part(Struct, frozen=True, tag=True, omit_defaults=True):
    """Base of the steps."""


class Let(Part, frozen=True):
    name: str
    value: Value


class Assign(Part, frozen=True):
    """Set a public field, or a module-level variable until the test ends."""

    target: Var | Named
    value: Value


class Invoke(Part, frozen=True):
    how: Literal["call", "method", "get", "set", "enter", "exit", "request"]
    target: Value
    member: str = ""
    args: tuple[Value, ...] = ()
    named: tuple[tuple[str, Value], ...] = ()
    bind: str | None = None
    drive: Drive = "plain"
    limit: int | None = None  # items to take, where the run did not exhaust it
    sent: tuple[Value, ...] = ()
    raises: str | None = None
    throws: Value = None  # an error to raise at the end of the block that it manages
    depth: int = 0  # it goes in the block of the next step that has a lesser depth
    fluent: bool = False  # it returns its receiver
    is_lookup: bool = False  # it only hands out a method
    ticks: tuple[int, int] = (0, 0)  # when the run made it; pins and answers from that time go if it is dropped
    signature: str = ""


class Ask(Invoke, frozen=True):
    """Send a request. Its `member` is the method, and its `target` the path."""

    query: Pairs = ()
    headers: Pairs = ()
    cookies: Pairs = ()
    body: Content | None = None
    is_secure: bool = False
    is_api: bool = False


class Row(Part, frozen=True):
    """A row for the throwaway database. A `quiet` one bypasses the model's hooks; one to `find` is there already."""

    name: str
    table: str
    values: Pairs  # by field
    how: Literal["create", "quiet", "find"] = "create"
    needs: tuple[str, ...] = ()  # the rows that it refers to


class SignIn(Part, frozen=True):
    """Give the client a user, or what its session holds."""

    user: Var | None = None
    by_header: bool = False
    session: Pairs = ()


class Answered(Part, frozen=True):
    """Answer a call to another server as the run was answered."""

    call: Outgoing


class Patch(Part, frozen=True):
    """Put a stand-in or a value in the place of something outside."""

    name: str
    target: str
    value: Value
    kind: str


class Clock(Part, frozen=True):
    """Stop the wall clock, or move it once stopped."""

    target: str
    moment: Known
    at: int = 0


class Seed(Part, frozen=True):
    """Make the random generator repeat itself."""

    at: int = 0


class Variable(Part, frozen=True):
    """Set an environment variable, or unset it."""

    name: str
    value: Value
    at: int = 0


class File(Part, frozen=True):
    """Text, bytes, a database or a folder, in the temporary folder."""

    path: str
    content: Value


class WorkingFolder(Part, frozen=True):
    path: str = ""


_Pin: TypeAlias = Patch | Clock | Seed | Variable | File | WorkingFolder
Step: TypeAlias = Let | Assign | Invoke | _Pin | Row | SignIn | Answered


class Check(Struct, frozen=True):
    subject: Var
    expected: Value
    # kind: only the type is steady. in_order: the text has the expected ones, one after the other
    how: Literal["equals", "unordered", "matches", "kind", "contains", "lacks", "in_order"] = "equals"
    recorded: bool = False  # otherwise only a replay showed it
    optional: bool = False  # kept only if it catches a fault that nothing else does


class Bug(Struct, frozen=True):
    """Why a test is expected to fail, and the type of the exception that ends it."""

    title: str = ""
    raises: str = ""


class Scenario(Struct, frozen=True):
    symbol: str
    steps: tuple[Step, ...]  # the last is the call under test
    checks: tuple[Check, ...] = ()
    types: tuple[Type, ...] = ()  # small classes of its own
    fresh_modules: bool = False  # it needs, or would spoil, the project's module-level state
    accessors: tuple[tuple[str, str], ...] = ()  # (variable, method) known to only read
    watched: tuple[str, ...] = ()  # public module-level variables that it may change; each is a variable of that name
    service: Service | None = None  # if the call under test is a request to it
    probes: tuple[Var, ...] = ()  # what a replay of that request reads
    bug: Bug | None = None

    @property
    def act(self) -> Invoke:
        last = self.steps[-1]
        assert isinstance(last, Invoke)
        return last


class Reading(Struct, frozen=True):
    """What a public accessor showed after the call under test, and before it."""

    subject: Var
    value: Value
    before: Value | UnsetType = UNSET


class Crash(Struct, frozen=True):
    """An exception that a replay met."""

    name: str  # of its type, without the module
    message: str = ""
    places: tuple[tuple[str, int, str], ...] = ()  # path, line and function of the project's frames, innermost last
    escapes_as: str = ""  # the nearest type that a test can name; empty if the service made a response of it
    builtin: str = ""  # the nearest type that the language itself has


class Replay(Struct, frozen=True):
    """What happened when a scenario or a test ran in the sandbox."""

    failure: str | None = None  # why it did not run to its end
    result: Value | UnsetType = UNSET
    raised: str | None = None
    raised_on_purpose: bool = False  # by a statement of the project's that does nothing else
    readings: tuple[Reading, ...] = ()
    reached: frozenset[str] = frozenset()  # branches and statements, in the whole test
    reached_by_act: frozenset[str] = frozenset()
    calls: int = 0  # a measure of its run time that is the same every time
    changes: bool = False  # the call under test changed something in a variable
    leaks: bool = False  # it leaves module-level state changed
    temp: str = ""
    seconds: float = 0
    returned_iterator: bool = False
    failed_checks: tuple[int, ...] = ()
    probed: dict[int, Value] = {}  # by the number of the probe; one that failed is absent
    probed_before: dict[int, Value] = {}
    failed_row: str = ""  # it could not be put into the database
    imported: tuple[str, ...] = ()  # libraries that it was the first to load
    crash: Crash | None = None
