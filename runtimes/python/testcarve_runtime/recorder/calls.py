"""Builds the record of one call from its frame."""

from __future__ import annotations

import sys
from time import thread_time
from types import AsyncGeneratorType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import Kind, class_attribute
from testcarve_runtime.recorder.files import note_paths
from testcarve_runtime.recorder.listening import listen, yielded_items
from testcarve_runtime.recorder.outside import reaches_outside
from testcarve_runtime.secret_constants import value_at
from testcarve_runtime.snapshot import ROOM_PER_OBJECT, Snapshot

if TYPE_CHECKING:
    from testcarve_runtime.recorder.probe import Probe

NOTHING: Any = object()
ROOMY = 6000  # nodes for a call that may well become a test
MODEST = 150
MOST_EFFECTS = 400

_MOST_ITEMS = 200
_ROOM_FOR_STATE = 24
_HAS_RECEIVER = {"method", "class_method", "constructor", "initializer", "getter", "setter", "enter", "exit"}
_PLAIN_STATE = {
    "bool",
    "int",
    "float",
    "str",
    "NoneType",
    "list",
    "dict",
    "set",
    "Counter",
    "defaultdict",
    "deque",
    "PosixPath",
    "WindowsPath",
}


class OpenCall:
    """It holds no reference to the frame or to any of the program's values."""

    # For a session that keeps only some calls.
    is_chosen = False
    has_passed = False  # the line, whatever the condition said

    def __init__(self, probe: Probe, frame: FrameType, parent: OpenCall | None, budget: int) -> None:
        session = probe.session
        self.probe, self.code, self.parent = probe, frame.f_code, parent
        self.depth = 0  # project frames below it
        self.budget = budget
        self.per_object = ROOM_PER_OBJECT
        self.bulky: frozenset[Kind] = frozenset()  # fixed for the call, so that its snapshots can be compared
        self.most_questions = MOST_EFFECTS  # for foreign objects
        self.cost = 0
        self.ended = False
        self.in_block = False  # it is a context manager that has yielded, and has not been resumed
        self.branches: set[int] = set()
        self.novel: list[str] = []
        self.effects: list[dict[str, Any]] = []
        self.asked: set[str] = set()  # files and variables already noted
        self.task_token: Any = None
        self._replaced = session.redactor.replaced
        self._inputs: dict[str, int] = {}
        self._receiver: str | None = None
        self._started = 0.0
        self.record: dict[str, Any] = {"r": "call", "id": next(session.ticks), "symbol": probe.id}
        if parent is not None:
            self.record["parent"] = parent.record["id"]

    @property
    def is_late(self) -> bool:
        return self.record.get("quality") == "late"

    def snapshot(self) -> Snapshot:
        reach = 2 if self.budget > MODEST else 1
        return Snapshot(self.probe.session.world, self.budget, reach, self.per_object, self.bulky)

    def _settle(self, snapshot: Snapshot, vital: bool = False) -> None:
        self.cost += self.budget - snapshot.left
        if vital and snapshot.cut:
            self.record.setdefault("quality", "truncated")

    def take_inputs(self, frame: FrameType, late: bool = False) -> None:
        probe, record, world = self.probe, self.record, self.probe.session.world
        values = frame.f_locals
        parameters = probe.facts["parameters"]
        snapshot = self.snapshot()
        if probe.role in _HAS_RECEIVER and parameters and parameters[0][1] in ("positional", "either"):
            self._receiver, parameters = parameters[0][0], parameters[1:]
            receiver = values.get(self._receiver)
            if probe.role == "constructor" and not late and not issubclass(type(receiver), type):
                is_nested = self.parent is not None and identity(receiver) in self.parent._inputs.values()
                world.born.add(world.serial(receiver, new=not is_nested))
            self._inputs[self._receiver] = identity(receiver)
            record["receiver"] = snapshot.take(receiver)
        defaults = probe.defaults(frame)
        given = [(name, values[name]) for name, _, _ in parameters if name in values]
        given = [
            (name, value) for name, value in given if defaults.get(name, NOTHING) is not value or reaches_outside(value)
        ]
        self._inputs.update((name, identity(value)) for name, value in given)
        record["args"] = snapshot.pairs(given)
        self._settle(snapshot, vital=True)
        if probe.role == "closure":
            self._identify_closure(values)
        for _, value in given:
            if type(value) is AsyncGeneratorType and value.ag_frame is not None and not late:
                self._follow_stream(value)
        if self.depth < 2:
            note_paths(self, [value for _, value in given])
        self._take_state(frame.f_globals, frame.f_globals.get("__name__"))
        if probe.meets_secrets:
            self._take_secrets(given)
        release(values)
        self._started = thread_time()

    def _follow_stream(self, stream: Any) -> None:
        session = self.probe.session
        items: list[Any] = []
        effect = {"at": next(session.ticks), "kind": "object", "on": session.world.foreign_serial(stream)}
        self.effects.append(
            effect | {"access": "iterate", "awaited": True, "answer": {"t": "items", "kind": "list", "items": items}}
        )

        def hear(frame: FrameType, event: str, value: Any) -> None:
            items.extend(Snapshot(session.world, MODEST).take(item) for item in yielded_items(event, value))

        listen(self, stream.ag_frame, hear)

    def _take_state(self, names: dict[str, Any], module: Any) -> None:
        world = self.probe.session.world
        state = []
        for name in self.probe.state_names(names):
            value = names.get(name)
            snapshot = Snapshot(world, _ROOM_FOR_STATE, reach=0)
            state.append([f"{world.place(module)[0]}:{name}", snapshot.take(value, name)])
            self.cost += _ROOM_FOR_STATE - snapshot.left
        if state:
            self.record["state"] = state

    def _take_secrets(self, given: list[tuple[str, Any]]) -> None:
        probe, world = self.probe, self.probe.session.world
        if probe.role == "setter" and probe.result_name:
            snapshot = self.snapshot()
            self.record["args"] = [[name, snapshot.take(value, probe.result_name)] for name, value in given]
        for module, route in probe.secrets_read:
            name, origin = world.place(module)
            if origin == "project":
                value = Snapshot(world, _ROOM_FOR_STATE, reach=0).take(
                    value_at(sys.modules.get(module), route), route[-1]
                )
                self.record.setdefault("state", []).append([f"{name}:{'.'.join(route)}", value])

    def _identify_closure(self, values: Any) -> None:
        """A frame does not say which function it runs, but its free variables do."""
        session, free = self.probe.session, self.code.co_freevars
        for weak in reversed(session.world.closures.get(self.probe.id, [])):
            function = weak()
            if function and all(values.get(n, NOTHING) is v for n, v in zip(free, _cells(function), strict=True)):
                self.record["closure"] = session.world.serial(function)
                break
        captured = [values.get(name) for name in free]
        for _ in range(4):  # through a stack of decorators
            functions = [value for value in captured if type(value) is FunctionType]
            for function in functions:
                probe = session.probe_by_code.get(identity(function.__code__))
                if probe is not None and probe.facts["decorated"] and probe.role != "closure":
                    probe.declare()
                    self.record["wraps"] = probe.id
                    return
            captured = [value for function in functions for value in _cells(function)]

    def take(self, field: str, value: Any) -> None:
        snapshot = self.snapshot()
        self.record[field] = snapshot.take(value, self.probe.result_name)
        self._settle(snapshot)

    def take_item(self, field: str, value: Any) -> None:
        items = self.record.setdefault(field, [])
        if len(items) >= _MOST_ITEMS:
            items[-1] = {"t": "cut", "reason": "too many"}
            return
        room = MODEST if self.cost < self.budget else 0
        snapshot = Snapshot(self.probe.session.world, room, 1, self.per_object, self.bulky)
        items.append(snapshot.take(value, self.probe.result_name))
        self.cost += MODEST // 10

    def take_outcome(self, frame: FrameType, error: BaseException | None) -> None:
        record = self.record
        record["seconds"] = round(thread_time() - self._started, 4)
        self.take_thrown(error)
        if type(error) is GeneratorExit:
            record["abandoned"] = True
        elif error is not None:
            self.take_error(error)
        else:
            record.setdefault("result", None)
        if self.probe.facts["reads_locals"]:  # reading them would change a dictionary that it may hold
            return
        values = frame.f_locals
        snapshot = self.snapshot()
        before = dict(record["args"])
        for name, address in self._inputs.items():
            value = values.get(name, NOTHING)
            was = record["receiver"] if name == self._receiver else before[name]
            if identity(value) == address and type(was) is dict and (now := snapshot.take(value, name)) != was:
                if name == self._receiver:
                    record["receiver_after"] = now
                else:
                    record.setdefault("args_after", []).append([name, now])
        self._settle(snapshot)
        release(values)

    def take_thrown(self, error: BaseException | None) -> None:
        if self.in_block and isinstance(error, Exception):
            self.record["thrown"] = self.snapshot().error(error)
        self.in_block = False

    def take_error(self, error: BaseException) -> None:
        self.record.pop("result", None)
        self.record["raised"] = self.snapshot().error(error)

    def add(self, effect: dict[str, Any]) -> None:
        self.effects.append(effect)
        self.answered(effect)

    def answered(self, effect: dict[str, Any]) -> None:
        """A late call is written before its effects, which follow it one by one."""
        if self.is_late and "end" in self.record:
            self.probe.session.write({"r": "effect", "call": self.record["id"], "effect": effect}, scrub=True)

    def write(self) -> None:
        session, record = self.probe.session, self.record
        redacted = session.redactor.replaced != self._replaced
        extras = {"branches": sorted(self.branches), "novel": self.novel, "effects": self.effects, "redacted": redacted}
        record.update({name: value for name, value in extras.items() if value}, end=next(session.ticks))
        session.keep(self, scrub=redacted)


def is_state(name: str, value: object, origin: str, form: str) -> bool:
    """Whether a module-level variable is data that may differ from one call to the next."""
    cls = type(value)
    if name.startswith("__") or issubclass(cls, type):
        return False
    return cls.__name__ in _PLAIN_STATE if origin == "library" else form != "enum"


def find_function(names: dict[str, Any], dotted: str, is_it: Any) -> FunctionType | None:
    """Follow a function's own name from its module, and through the usual wrappers."""
    first, *rest = dotted.split(".")
    found: Any = names.get(first)
    for owner, part in zip([first, *rest], rest, strict=False):
        if part.startswith("__") and not part.endswith("__"):
            part = f"_{owner.lstrip('_')}{part}"
        found = class_attribute(found, part) if issubclass(type(found), type) else None
    layer = [found]
    for _ in range(5):
        inner: list[Any] = []
        for thing in layer:
            cls = type(thing)
            if cls is FunctionType:
                if is_it(thing.__code__):
                    return thing  # type: ignore[no-any-return]
                inner += _cells(thing)
            elif cls in (classmethod, staticmethod):
                inner.append(thing.__func__)
            elif cls is property:
                inner += [thing.fget, thing.fset]
            elif cls.__name__ == "_lru_cache_wrapper":
                inner.append(thing.__dict__.get("__wrapped__"))
        layer = inner
    return None


def _cells(function: FunctionType) -> list[Any]:
    contents = []
    for cell in function.__closure__ or ():
        try:
            contents.append(cell.cell_contents)
        except ValueError:
            contents.append(NOTHING)
    return contents


def release(values: Any) -> None:
    """Before 3.13 a frame keeps the copy of its locals that we asked for, which would delay their finalisers."""
    if type(values) is dict and sys.gettrace() is None and sys.getprofile() is None:
        values.clear()
