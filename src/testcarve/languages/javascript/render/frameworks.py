"""How each framework spells mocks, a stopped clock and the frame of a test. `{}` stands for the library's object."""

from dataclasses import dataclass

from testcarve.languages.javascript.render.code import Code, call
from testcarve.languages.javascript.render.scope import Scope, quoted

STOP_CLOCK = "stopClock"

# Jest fakes every timer unless it is told otherwise, and code that waits for one would hang.
_REAL_TIMERS = ("nextTick", "queueMicrotask", "setImmediate", "setInterval", "setTimeout")
_JEST_KEEPS = ", ".join(map(quoted, (*_REAL_TIMERS, "clearImmediate", "clearInterval", "clearTimeout")))


@dataclass(frozen=True)
class Mocks:
    source: str | None  # None where it is a global
    export: str
    name: str
    function: str
    spy: str
    implement: str  # empty where the spy takes the implementation itself
    calls: str
    restore: str
    stop_clock: str
    only_date: str  # the option that leaves timers alone
    move_clock: str
    start_clock: str


JEST = Mocks(
    None,
    "jest",
    "jest",
    "fn",
    "spyOn",
    "mockImplementation",
    ".mock.calls",
    "restoreAllMocks",
    "useFakeTimers",
    f"doNotFake: [{_JEST_KEEPS}]",
    "setSystemTime",
    "useRealTimers",
)
VITEST = Mocks(
    "vitest",
    "vi",
    "vi",
    "fn",
    "spyOn",
    "mockImplementation",
    ".mock.calls",
    "restoreAllMocks",
    "useFakeTimers",
    'toFake: ["Date"]',
    "setSystemTime",
    "useRealTimers",
)
SINON = Mocks(
    "sinon",
    "default",
    "sinon",
    "spy",
    "stub",
    "callsFake",
    ".args",
    "restore",
    "useFakeTimers",
    'toFake: ["Date"]',
    "clock.setSystemTime",
    "restore",
)
NODE = Mocks(
    "node:test",
    "mock",
    "mock",
    "fn",
    "method",
    "",
    ".mock.calls.map((call) => call.arguments)",
    "restoreAll",
    "timers.enable",
    'apis: ["Date"]',
    "timers.setTime",
    "timers.reset",
)


@dataclass(frozen=True)
class Framework:
    name: str
    mocks: Mocks
    source: str | None = None  # of `describe` and the like; None where they are globals
    is_typed: bool = False
    test: str = "it"

    @property
    def has_expect(self) -> bool:
        return self.name in ("jest", "vitest")

    def word(self, scope: Scope, name: str) -> str:
        if name == "assert":
            return scope.imported("node:assert/strict", "default", name)
        return scope.imported(self.source, name) if self.source else name

    def mocking(self, scope: Scope, member: str) -> str:
        mocks = self.mocks
        source = mocks.source or self.source
        return f"{scope.imported(source, mocks.export, mocks.name) if source else mocks.name}.{member}"

    def spy(self, scope: Scope, owner: str, name: str, implementation: Code) -> Code:
        scope.needs.add("mocks")
        spy = self.mocking(scope, self.mocks.spy)
        if not self.mocks.implement:
            return call(spy, owner, quoted(name), implementation)
        return call((call(spy, owner, quoted(name)), f".{self.mocks.implement}"), implementation)


TRIAL = Framework("vitest", VITEST, "vitest")


def framework_for(name: str, is_module: bool, is_typed: bool, has: frozenset[str]) -> Framework:
    """`has` holds those of sinon and the frameworks' packages of types that the project uses."""
    if name == "vitest":
        return Framework(name, VITEST, "vitest", is_typed)
    if name == "jest":  # in an ES module, `jest` is no global
        is_global = "@types/jest" in has if is_typed else not is_module
        return Framework(name, JEST, None if is_global else "@jest/globals", is_typed)
    if name == "mocha":
        return Framework(name, SINON if "sinon" in has else NODE, None, is_typed)
    return Framework(name, NODE, "node:test", is_typed)
