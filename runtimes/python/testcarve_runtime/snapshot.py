"""Writes live values down in the trace format, without calling the program's code or keeping them alive."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Set
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import Kind, class_attribute
from testcarve_runtime.recorder.outside import reaches_outside
from testcarve_runtime.spellings import SPELLINGS
from testcarve_runtime.world import World

ROOM_PER_OBJECT = 400

_SAFE_INTEGER = 2**53
_DEEPEST = 24
_CHARACTERS_PER_NODE = 40
_LEAST_FAIR_ROOM = 50  # an object that had less is not to blame for overflowing
_ROOM_IN_BULKY = 6  # beyond one node for each field
_IN_EVERY_ENVIRONMENT = "TESTCARVE_RECORDING"
_VALUE_NAMES = frozenset(("value", "val", "new_value"))


class Snapshot:
    """The values of one moment. It spends a budget of nodes, and leaves a marked hole where that runs out."""

    def __init__(
        self,
        world: World,
        budget: int,
        reach: int = 2,
        per_object: int = ROOM_PER_OBJECT,
        bulky: Set[Kind] = frozenset(),
    ) -> None:
        """An object of a `bulky` class gets only its simple fields, which is enough to show that it has changed."""
        self.world = world
        self.left = budget
        self.cut = False  # there is a hole that is not merely inside some object
        self._reach = reach  # how many objects deep fields are read
        self._per_object = per_object
        self._bulky = bulky
        self._depth = 0
        self._bounds = 0  # objects around the one being written, whose room it has to share
        self._containers: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._objects: set[int] = set()
        self._labels = 0

    def take(self, value: Any, name: str | None = None) -> Any:
        self.left -= 1
        if value is None or value is True or value is False:
            return value
        cls = type(value)
        if cls is str:
            if len(value) < _CHARACTERS_PER_NODE and value.isascii():
                return self.world.redactor.text(value, name)
            return self.text(value, name)
        if cls is int:
            if name is not None and abs(value) < _SAFE_INTEGER:
                value = self._secret_number(value, name)
            return value if -_SAFE_INTEGER < value < _SAFE_INTEGER else {"t": "number", "text": hex(value)}
        if cls is float:
            return value if math.isfinite(value) else {"t": "number", "text": repr(value)}
        if self.left < 0:
            return self._too_big(value) if cls is list or cls is dict or cls is set else self.hole("too big")
        if self._depth > _DEEPEST:
            return self.hole("too deep")
        self._depth += 1
        try:
            plain = _PLAIN.get(identity(cls))
            return plain(self, value, name) if plain else self.other(value, self.world.kind(cls), name)
        finally:
            self._depth -= 1

    def hole(self, reason: str) -> dict[str, Any]:
        self.cut = True
        return {"t": "cut", "reason": reason}

    def _too_big(self, container: Any) -> dict[str, Any]:
        """Its size still shows whether a call has added to it."""
        return self.hole("too big") | {"size": len(container)}

    def pairs(self, pairs: Any) -> list[list[Any]]:
        """As in `set_option(name="password", value=…)`, one of them may name the next."""
        taken: list[list[Any]] = []
        for name, value in pairs:
            if value is None or value is True or value is False:  # as in `take`, less the cost of calling it
                self.left -= 1
                taken.append([name, value])
                continue
            label = name
            if name in _VALUE_NAMES and taken and type(before := taken[-1][1]) is str:
                label = before if self.world.redactor.is_secret_name(before) else name
            taken.append([name, self.take(value, label)])
        return taken

    def afford(self, characters: int) -> bool:
        cost = characters // _CHARACTERS_PER_NODE
        if cost and cost > self.left:
            return False
        self.left -= cost
        return True

    def text(self, value: str, name: str | None) -> Any:
        if len(value) >= _CHARACTERS_PER_NODE and not self.afford(len(value)):
            return self.hole("too big")
        value = self.world.redactor.text(value, name)
        if not value.isascii() and any(0xD800 <= ord(character) <= 0xDFFF for character in value):
            return {"t": "text", "parts": [ord(c) if 0xD800 <= ord(c) <= 0xDFFF else c for c in value]}
        return value

    def _secret_number(self, value: int, name: str) -> int:
        redactor = self.world.redactor
        return int(redactor.text(str(value), name)) if value > 999 and redactor.is_secret_name(name) else value

    def _bytes(self, value: bytes, name: str | None) -> Any:
        if not self.afford(len(value)):
            return self.hole("too big")
        return {"t": "bytes", "latin1": self.world.redactor.data(value, name).decode("latin-1")}

    def shared(self, value: Any, node: dict[str, Any]) -> dict[str, Any] | None:
        """A reference to `value` if it was written down before; otherwise `node` now stands for it."""
        first = self._containers.setdefault(identity(value), (value, node))[1]
        if first is node:
            return None
        if "label" not in first:
            self._labels += 1
            first["label"] = self._labels
        return {"t": "same", "label": first["label"]}

    def _items(self, value: Any, name: str | None) -> Any:
        if len(value) > self.left:
            return self._too_big(value)
        cls = type(value)
        node: dict[str, Any] = {"t": "items", "kind": cls.__name__}
        if (cls is list or cls is set) and (same := self.shared(value, node)):
            return same
        items = tuple(value)
        if len(items) == 2 and type(items[0]) is str and cls is tuple:  # such as a header and its value
            node["items"] = [self.take(items[0], name), self.take(items[1], items[0])]
        else:
            taken = node["items"] = []
            label = name
            for item in items:
                is_option = type(item) is str and item[:2] == "--"
                taken.append(self.take(item, name if is_option else label))
                label = item if is_option and "=" not in item else name
        if cls is set or cls is frozenset:
            node["items"].sort(key=lambda item: (0, item, "") if type(item) in (int, float) else (1, 0, repr(item)))
        return node

    def _table(self, value: Any, name: str | None) -> Any:
        own = self.world.without_inherited(value) if _IN_EVERY_ENVIRONMENT in value else None
        if 2 * len(value if own is None else own) > self.left:
            return self._too_big(value)
        node: dict[str, Any] = {"t": "table"}
        return self.shared(value, node) or self.entries(node, list(value.items()) if own is None else own, name)

    def entries(self, node: dict[str, Any], pairs: Any, name: str | None) -> dict[str, Any]:
        inherited = name if name is not None and self.world.redactor.is_secret_name(name) else None
        node["entries"] = [
            [self.take(key), self.take(item, inherited or (key if type(key) is str else None))] for key, item in pairs
        ]
        return node

    def _function(self, value: FunctionType, name: str | None) -> Any:
        module, origin = self.world.place(value.__module__ if type(value.__module__) is str else "")
        symbol = self.world.symbol_of(value.__code__)
        is_named = origin != "outside" and "<" not in value.__qualname__
        if is_named and (origin == "project" or not reaches_outside(value)):
            return {"t": "named", "name": f"{module}:{value.__qualname__}"}
        if symbol is not None:
            members = [(n, f) for n, f in list(vars(value).items()) if type(f) is FunctionType and n[:1] != "_"]
            fields = self.pairs(members) if self._depth < 4 else []
            return {"t": "closure", "id": self.world.note_closure(value), "symbol": symbol, "fields": fields}
        return self._callback(value)

    def _callback(self, value: Any) -> Any:
        serial = self.world.serial(value, foreign=True)
        return {"t": "foreign", "id": serial, "type": "builtins:function", "function": value.__name__}

    def _method(self, value: Any, name: str | None) -> Any:
        owner = value.__self__
        if reaches_outside(value):
            return self._callback(value)
        if type(value) is BuiltinFunctionType and (owner is None or type(owner) is ModuleType):
            return {"t": "named", "name": f"{value.__module__}:{value.__qualname__}"}
        if type(value) is MethodType and type(value.__func__) is not FunctionType:
            return self.hole("not readable")
        return {"t": "bound", "receiver": self.take(owner), "member": value.__name__}

    def _descriptor(self, value: Any, name: str | None) -> Any:
        return {"t": "named", "name": f"{value.__objclass__.__module__}:{value.__qualname__}"}

    def _module(self, value: ModuleType, name: str | None) -> Any:
        return {"t": "named", "name": f"{self.world.place(value.__name__)[0]}:"}

    def other(self, value: Any, kind: Kind, name: str | None) -> Any:
        if issubclass(kind.cls, type):
            return {"t": "named", "name": self.world.declare(self.world.kind(value))}
        spelling = SPELLINGS.get(kind.name)
        if spelling is not None and (spelt := spelling(self, value, name)) is not None:
            return spelt
        if not kind.declared:
            self.world.declare(kind)
        if kind.form == "enum":
            return self._member(value, kind)
        if kind.form == "error":
            return self.error(value)
        foreign = kind.origin != "project" and kind.form == "class" and kind.content is None
        serial = self.world.serial(value, foreign=foreign)
        if foreign:
            node: dict[str, Any] = {"t": "foreign", "id": serial, "type": kind.name}
            if kind.origin == "outside" or kind.name in self.world.taught:
                self._fields(node, value, kind)
                node.pop("partial", None)
            return node
        node = {"t": "instance", "id": serial, "type": kind.name}
        if holder := self.world.holder_of(value):
            node["name"] = holder
            if kind.content is not None:
                return node | {"partial": True}
        if self.world.has_whole_history(serial, kind):
            node["whole_history"] = True
        self._fields(node, value, kind, name)
        return node

    def _fields(self, node: dict[str, Any], value: Any, kind: Kind, name: str | None = None) -> None:
        is_data = kind.form != "class" or kind.content is not None
        if node["id"] in self._objects or (self._reach <= 0 and not is_data):
            node["partial"] = True
            return
        self._objects.add(node["id"])
        if kind.content is not None and kind.form != "tuple":
            node["base"] = self.take(_content(value, kind.content), name)
        state = kind.state(value)
        node["fields"] = self._bounded(state, kind) if state and kind.form == "class" else self.pairs(state)
        if is_data:
            self._objects.discard(node["id"])

    def _bounded(self, state: list[tuple[str, Any]], kind: Kind) -> list[list[Any]]:
        """A hole in an object's fields does not spoil the call: the object may be rebuilt from its history."""
        is_bulky, left, reach, cut = kind in self._bulky, self.left, self._reach, self.cut
        room = self.left = min(left, len(state) + _ROOM_IN_BULKY if is_bulky else self._per_object)
        self._reach, self.cut = 0 if is_bulky else reach - (kind.content is None), False
        self._bounds += 1
        fields = self.pairs(state)
        self._bounds -= 1
        if not is_bulky and not self._bounds and room >= _LEAST_FAIR_ROOM:
            self.world.note_fit(kind, not self.cut and self.left >= 0)
        self.left, self._reach, self.cut = max(self.left, 0) + left - room, reach, cut
        return fields

    def _member(self, value: Any, kind: Kind) -> Any:
        members = class_attribute(kind.cls, "_member_map_") or {}
        names = [name for name, member in members.items() if member is value][:1]
        if not names and type(bits := dict(kind.state(value)).get("_value_")) is int:
            flags = {name: dict(kind.state(member))["_value_"] for name, member in members.items()}
            names = [name for name, bit in flags.items() if bit.bit_count() == 1 and bits & bit]
            if sum({flags[name] for name in names}) != bits:
                return self.hole("an unnamed flag")
        return {"t": "member", "type": kind.name, "names": names}

    def error(self, value: BaseException) -> dict[str, Any]:
        args = BaseException.__dict__["args"].__get__(value)
        kind, cut = self.world.kind(type(value)), self.cut
        node = {"t": "error", "type": self.world.declare(kind), "args": [self.take(arg) for arg in args]}
        if fields := [(name, item) for name, item in kind.state(value) if item is not None and name[:1] != "_"]:
            node["fields"], self.cut = self.pairs(fields), cut
        return node


def _content(value: Any, base: Any) -> Any:
    """The plain value inside an instance of a subclass, by the base's own methods."""
    if base is dict:
        return dict(dict.items(value))
    if base in (list, tuple, set, frozenset):
        return base(base.__iter__(value))
    return base.__getnewargs__(value)[0]


_PLAIN: dict[int, Callable[[Snapshot, Any, str | None], Any]] = {
    identity(cls): write
    for classes, write in [
        ((list, tuple, set, frozenset), Snapshot._items),
        ((dict,), Snapshot._table),
        ((bytes,), Snapshot._bytes),
        ((FunctionType,), Snapshot._function),
        ((MethodType, BuiltinFunctionType, type(re.compile("").match)), Snapshot._method),
        ((MethodDescriptorType,), Snapshot._descriptor),
        ((type(sys),), Snapshot._module),
    ]
    for cls in classes
}
