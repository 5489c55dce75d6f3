"""The records of a trace file, one JSON object a line. docs/trace-format.md describes each field."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from testcarve.model.values import Error, Value

FORMAT = 1


class Record(Struct, frozen=True, tag_field="r", tag=str.lower, omit_defaults=True):
    """Base of every line of a trace."""


class Header(Record, frozen=True):
    format: int
    language: str
    runtime: str = ""
    executable: str = ""
    root: str = ""  # where the project lay; paths in values are as the program had them
    cwd: str = ""
    home: str = ""
    argv: tuple[str, ...] = ()


class Source(Record, frozen=True):
    """A project file that the process loaded."""

    path: str
    module: str
    digest: str
    import_root: str = ""
    script: bool = False


class Parameter(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: Literal["positional", "either", "named", "rest", "rest_named"] = "either"
    optional: bool = False
    default: Value | UnsetType = UNSET  # where it is known and simple


class Branch(Struct, frozen=True, array_like=True):
    line: int
    outcome: Literal["entry", "true", "false", "evaluated", "loop", "exhausted", "caught", "case"]
    condition: str = ""


Role: TypeAlias = Literal[
    "function", "method", "class_method", "constructor", "initializer", "getter", "setter", "enter", "exit", "closure"
]
Drive: TypeAlias = Literal["plain", "await", "iterate", "async_iterate", "with", "async_with"]


class Symbol(Record, frozen=True):
    """A function. Its id is `path::Dotted.name`, and its n-th branch is `id@n`."""

    id: str
    name: str  # `module:Dotted.name`
    first_line: int
    last_line: int
    digest: str
    role: Role = "function"
    drive: Drive = "plain"
    parameters: tuple[Parameter, ...] = ()  # without the receiver
    branches: tuple[Branch, ...] = ()
    private: bool = False  # where the language says so by other means than the name
    generated: bool = False  # by a compiler, so it is a step of histories and gets no test of its own
    signature: str = ""  # tells it from its overloads

    @property
    def path(self) -> str:
        return self.id.partition("::")[0]

    @property
    def member(self) -> str:
        return self.name.partition(":")[2].rpartition(".")[2]


class Type(Record, frozen=True):
    name: str
    origin: Literal["project", "library", "outside"]  # outside: the driver or a test, which will not be there
    form: Literal["class", "record", "tuple", "enum", "error"] = "class"
    bases: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    members: tuple[tuple[str, Value], ...] = ()


EffectKind: TypeAlias = Literal[
    "clock", "timer", "sleep", "random", "environment", "arguments", "file", "network", "process", "system", "object"
]


class Effect(Struct, frozen=True, omit_defaults=True):
    """Something a call asked of the outside, and the answer."""

    at: int
    kind: EffectKind
    target: str = ""  # a function's dotted name, a variable's name, or a path
    via: str = ""  # the caller's own name for that function or its owner; for a relative path, the working folder
    on: int = 0  # the foreign object
    member: str = ""
    access: Literal["call", "get", "index", "iterate", "enter"] = "call"
    awaited: bool = False
    args: tuple[Value, ...] = ()
    named: tuple[tuple[str, Value], ...] = ()
    answer: Value | UnsetType = UNSET
    raised: Error | None = None
    writes: bool = False  # it may change the file
    signature: str = ""  # of the member, which tells it from its overloads


class Call(Record, frozen=True):
    """One call. `id`, `end` and each effect's `at` are ticks of one counter for the process."""

    id: int
    symbol: str
    end: int
    parent: int = 0  # the nearest recorded caller
    flow: str = ""
    quality: Literal["whole", "late", "truncated", "debugger", "signature"] = "whole"
    receiver: Value | UnsetType = UNSET
    args: tuple[tuple[str, Value], ...] = ()  # those left at their default are absent
    receiver_after: Value | UnsetType = UNSET  # absent if unchanged
    args_after: tuple[tuple[str, Value], ...] = ()  # the changed ones
    result: Value | UnsetType = UNSET
    raised: Error | None = None
    yielded: tuple[Value, ...] = ()
    sent: tuple[Value, ...] = ()
    thrown: Error | None = None  # into it, by the block that it manages
    abandoned: bool = False  # a generator that was not run to its end
    branches: tuple[int, ...] = ()
    novel: tuple[str, ...] = ()  # branches that the process first took during this call, at any depth
    state: tuple[tuple[str, Value], ...] = ()  # the module-level variables that it reads
    effects: tuple[Effect, ...] = ()
    closure: int = 0  # which closure was called
    wraps: str = ""  # the decorated function that this wrapper stands for
    outermost: bool = False
    importing: bool = False
    supporting: bool = False  # it was kept only as the history of another call, and gets no test of its own
    redacted: bool = False
    seconds: float = 0

    @property
    def lacks_outcome(self) -> bool:
        """Nobody saw it end, so only a replay can say how it does."""
        return self.quality in ("late", "debugger", "signature")


class Setup(Record, frozen=True):
    """An effect of loading a module."""

    path: str
    effect: Effect


class LateEffect(Record, frozen=True, tag="effect"):
    """An effect of a late call, which was written while it was still running."""

    call: int
    effect: Effect


class Reached(Record, frozen=True):
    """The process took this branch for the first time."""

    branch: str
    within: tuple[int, ...] = ()  # late calls that were written before it, and were still running


class Counts(Record, frozen=True):
    calls: dict[str, int]
    final: bool = False  # otherwise the process was cut short, and these are lower bounds
    at_least: tuple[str, ...] = ()  # symbols that were so busy that their later calls were not counted


class Flow(Record, frozen=True):
    """Written when a flow starts, and again when its outcome is known."""

    id: str
    kind: Literal["command", "test", "job", "request", "debugger", "task"]
    label: str
    outcome: str | None = None
    trace: str = ""  # its OpenTelemetry id; flows that share one are a single flow


Pairs: TypeAlias = tuple[tuple[str, Value], ...]


class Content(Struct, frozen=True):
    """The body of a message. The fields of a form are a table, in which a name may come twice."""

    form: Literal["json", "form", "multipart", "text", "bytes"]
    value: Value


class Stored(Struct, frozen=True, omit_defaults=True):
    """Rows of one table, as they stood before a request."""

    name: str
    engine: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...] = ()
    key: tuple[str, ...] = ()
    references: tuple[tuple[str, str, str], ...] = ()  # a column, and the table and column that it refers to
    database: str = ""
    driver: str = ""  # the library that the program asked


class Outgoing(Struct, frozen=True, omit_defaults=True):
    """What a request asked of another server: over HTTP, or as a command with `args` and an `answer`."""

    client: str  # the library
    method: str
    url: str = ""
    headers: Pairs = ()
    body: Content | None = None
    status: int = 0
    reply_headers: Pairs = ()
    reply: Content | None = None
    args: tuple[Value, ...] = ()
    answer: Value = None
    raised: Error | None = None


class Served(Struct, frozen=True, omit_defaults=True):
    """The application that answered."""

    interface: str
    framework: str = ""
    apps: tuple[Value, ...] = ()  # the variables that hold it, then the object
    settings: str = ""  # the module that configures it
    options: Pairs = ()  # Django's settings that came from the environment; Flask's that are paths


class Request(Record, frozen=True):
    """One request to a service, written when it ends. Its calls are those of its flow."""

    id: int
    end: int
    flow: str
    method: str
    path: str
    status: int
    service: Served
    started: float = 0  # by the wall clock, which orders those of several processes
    quality: Literal["whole", "late", "truncated"] = "whole"
    scheme: str = "http"
    query: Pairs = ()
    headers: Pairs = ()
    cookies: Pairs = ()
    body: Content | None = None
    reply_headers: Pairs = ()
    set_cookies: Pairs = ()
    reply: Content | None = None  # absent if it was not seen whole
    raised: Error | None = None
    route: str = ""
    handler: str = ""
    is_api: bool = False  # the handler has a client and ways of signing in of its own
    user: str | None = None  # the key of the one who was signed in
    by_header: bool = False  # and not by a session
    session: Pairs = ()
    novel: tuple[str, ...] = ()
    queries: tuple[int, ...] = ()  # when it made each
    tables: tuple[Stored, ...] = ()
    outgoing: tuple[Outgoing, ...] = ()


class Schema(Record, frozen=True):
    """The statements that would make a database's tables anew."""

    engine: str
    database: str
    statements: tuple[str, ...]


class Stop(Record, frozen=True):
    """A frame at which a debugger stopped. Each value is the text that the debugger showed for it."""

    flow: str
    path: str
    line: int
    function: str
    reason: str
    arguments: tuple[tuple[str, str], ...] = ()
    locals: tuple[tuple[str, str], ...] = ()
    exception: str = ""


class Notice(Record, frozen=True):
    """Something that the user should know about the recording."""

    text: str
    path: str = ""


_OfCalls: TypeAlias = Symbol | Type | Call | Setup | LateEffect | Reached | Counts
AnyRecord: TypeAlias = Header | Source | _OfCalls | Flow | Request | Schema | Stop | Notice
