"""Reads what a test could assert about a value, through public accessors only."""

from __future__ import annotations

import functools
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from io import BytesIO, StringIO
from itertools import islice
from types import SimpleNamespace
from typing import Any
from unittest.mock import NonCallableMock

from testcarve_runtime.kinds import class_attribute, lineage, namespace
from testcarve_runtime.worker.literals import NoLiteralError, literal
from testcarve_runtime.worker.state import summary
from testcarve_runtime.world import World

Path = tuple[dict[str, Any], ...]

_ADDRESS = re.compile(r" at 0x|Mock (?:name='.*' )?id=")
_DEEPEST = 3
_MOST_READINGS = 60  # for one variable
_FEW = 3
_MOST_ITEMS = 100
_LARGEST_FILE = 200_000
_IMMUTABLE_LIBRARIES = ("datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid")


def _step(how: str, key: Any = None) -> dict[str, Any]:
    return {"how": how, "key": key}


class Reader:
    def __init__(self, world: World, variables: dict[str, Any]) -> None:
        self.readings: list[dict[str, Any]] = []
        self._world = world
        self._names = {id(value): name for name, value in reversed(variables.items()) if _has_identity(value)}
        self._name = ""
        self._room = 0

    def read(self, name: str, value: Any, methods: list[str]) -> None:
        self._name, self._room = name, _MOST_READINGS
        if isinstance(value, NonCallableMock):
            self._calls(value)
        elif isinstance(value, sqlite3.Connection):
            self._rows(value, ())
        elif self._names.get(id(value), name) != name:
            self._add((), {"t": "var", "name": self._names[id(value)]})
        elif name != "@result" and self._world.holder_of(value) and self._world.kind(type(value)).origin == "project":
            self._object(value, (), 0, {id(value)})
        else:
            self._value(value, (), 0, {id(value)})
            for method in methods:
                self._accessor(value, (_step("method", method),), getattr(value, method, None), 1, set())

    def read_error(self, name: str, error: BaseException) -> None:
        self._name, self._room = name, _MOST_READINGS
        self._accessor(error, (_step("text"),), lambda: str(error), _DEEPEST, set())
        fields = [("code", error.code)] if isinstance(error, SystemExit) else vars(error).items()
        for field, value in fields:
            if not field.startswith("_"):
                self._literal((_step("field", field),), value)
        if error.__cause__ is not None:
            self._literal((_step("field", "__cause__"), _step("type")), type(error.__cause__))

    def read_variables(self, name: str, variables: dict[str, str]) -> None:
        self._name, self._room = name, _MOST_READINGS
        for variable, value in variables.items():
            self._literal((_step("index", variable),), value)

    def read_files(self, name: str, folder: str) -> None:
        self._name = name
        for parent, folders, files in os.walk(folder):
            for entry in sorted([*folders, *files])[:_MOST_ITEMS]:
                whole = os.path.join(parent, entry)
                self._room = _MOST_READINGS
                self._file(whole, (_step("index", os.path.relpath(whole, folder).replace(os.sep, "/")),))

    def _file(self, whole: str, path: Path) -> None:
        if not os.path.isfile(whole) or os.path.getsize(whole) > _LARGEST_FILE:
            self._add(path, {"t": "known", "kind": "folder" if os.path.isdir(whole) else "file"})
            return
        with open(whole, "rb") as file:
            content = file.read()
        if content.startswith(b"SQLite format 3"):
            self._add(path, {"t": "known", "kind": "file"})
            connection = sqlite3.connect(whole, timeout=0)
            self._rows(connection, path)
            connection.close()
        elif not self._literal(path, _as_text(content)):
            self._add(path, {"t": "known", "kind": "file"})

    def _add(self, path: Path, value: Any) -> None:
        self._room -= 1
        if self._room >= 0:
            self.readings.append({"subject": {"t": "var", "name": self._name, "path": path}, "value": value})

    def _literal(self, path: Path, value: Any) -> bool:
        key = path[-1]["key"] if path else None
        try:
            node = literal(self._world, value, self._names, key if type(key) is str else None)
        except (NoLiteralError, RecursionError):
            return False
        if not path and node == {"t": "var", "name": self._name}:
            return False
        self._add(path, node)
        return True

    def _value(self, value: Any, path: Path, depth: int, seen: set[int]) -> None:
        kind = self._world.kind(type(value))
        if self._literal(path, value):
            if kind.name == "decimal:Decimal" and depth < 2:  # it equals one with other places
                self._literal((*path, _step("text")), str(value))
            # Its class may turn out to have no public name, or to have more to it than its content.
            is_record = kind.form in ("record", "tuple") and not path
            if is_record or (
                kind.content is not None and kind.origin == "project" and kind.form == "class" and depth < 2
            ):
                self._object(value, path, depth, seen, views=False)
        elif depth > _DEEPEST or self._room <= 0:
            return
        elif isinstance(value, StringIO | BytesIO):
            self._accessor(value, (*path, _step("method", "getvalue")), value.getvalue, depth, seen)
        elif kind.name in ("builtins:dict_keys", "builtins:dict_values", "builtins:dict_items"):
            self._value(list(value), (*path, _step("items")), depth, seen)
        elif isinstance(value, list | tuple) and kind.form != "tuple":
            self._sequence(value, path, depth, seen)
        elif isinstance(value, dict):
            self._literal((*path, _step("items")), list(value))
            for key, item in islice(value.items(), 8):
                if type(key) in (str, int):
                    self._value(item, (*path, _step("index", key)), depth + 1, seen)
        elif isinstance(value, set | frozenset):
            self._add((*path, _step("length")), len(value))
        elif isinstance(value, SimpleNamespace) or kind.origin != "library" or kind.form in ("record", "tuple"):
            if not path or id(value) not in seen:
                self._object(value, path, depth, seen | {id(value)})
        elif not path and not callable(value):
            self._literal((*path, _step("type")), type(value))

    def _sequence(self, items: Any, path: Path, depth: int, seen: set[int]) -> None:
        self._add((*path, _step("length")), len(items))
        if len(items) <= (_FEW if depth == 0 else 1):
            for index, item in enumerate(items):
                self._value(item, (*path, _step("index", index)), depth + 1, seen)
            return
        if len(items) > _MOST_ITEMS or any(self._world.kind(type(item)).origin == "library" for item in items):
            return
        each = (*path, _step("each"))
        if len({type(item) for item in items}) > 1:
            self._literal((*each, _step("type")), [type(item).__name__ for item in items])
        if all(self._defines(item, "__str__") for item in items):
            self._accessor(items, (*each, _step("text")), lambda: [str(item) for item in items], _DEEPEST + 1, seen)
        for name in self._attributes(items[0]):
            values = functools.partial(lambda name: [getattr(item, name) for item in items], name)
            self._accessor(items, (*each, _step("field", name)), values, _DEEPEST + 1, seen)

    def _object(self, value: Any, path: Path, depth: int, seen: set[int], views: bool = True) -> None:
        if not isinstance(value, SimpleNamespace):
            self._literal((*path, _step("type")), type(value))
        for how, method, view in (("text", "__str__", str), ("repr", "__repr__", repr), ("length", "__len__", len)):
            if views and self._defines(value, method):
                self._accessor(value, (*path, _step(how)), functools.partial(view, value), depth, seen)
        for name in self._attributes(value):
            self._accessor(
                value, (*path, _step("field", name)), functools.partial(getattr, value, name), depth + 1, seen
            )
        if views and depth == 0 and self._defines(value, "__iter__") and not isinstance(value, Iterator):
            self._accessor(value, (*path, _step("items")), lambda: _all_of(value), depth + 1, seen)

    def _defines(self, value: Any, method: str) -> bool:
        owner = next((base for base in lineage(type(value)) if method in namespace(base)), object)
        return self._world.kind(owner).origin == "project"

    def _attributes(self, value: Any) -> list[str]:
        names = [name for name, _ in self._world.kind(type(value)).state(value)]
        for base in lineage(type(value)):
            if self._world.kind(base).origin == "project":
                names += [name for name in namespace(base) if isinstance(class_attribute(base, name), property)]
        return [name for name in dict.fromkeys(names) if not name.startswith("_") and name.isidentifier()]

    def _accessor(self, owner: Any, path: Path, get: Callable[[], Any] | None, depth: int, seen: set[int]) -> None:
        """An accessor that changes its object is no way to look at it, and its change is undone as far as can be."""
        if get is None or self._room <= 0:
            return
        fields = self._world.kind(type(owner)).state(owner)
        if path[-1]["how"] == "field" and (stored := dict(fields)).get(path[-1]["key"], stored) is not stored:
            self._value(get(), path, depth, seen)
            return
        before = summary(owner, self._world, depth=3)
        try:
            value = get()
        except Exception:
            value = owner
        if summary(owner, self._world, depth=3) != before:
            for name, part in fields:
                object.__setattr__(owner, name, part)
        elif value is not owner and not (type(value) is str and _ADDRESS.search(value)):
            self._value(value, path, depth, seen)

    def _calls(self, mock: Any) -> None:
        by_member: dict[str, list[Any]] = {}
        for member, args, named in mock.mock_calls:
            if "(" not in member and "__" not in member:
                parts = [literal(self._world, arg, self._names, lenient=True) for arg in args]
                pairs = [[key, literal(self._world, arg, self._names, key, lenient=True)] for key, arg in named.items()]
                by_member.setdefault(member, []).append({"t": "known", "kind": "call", "args": parts, "named": pairs})
        if not mock.mock_calls:
            self._add((_step("calls"),), {"t": "items", "kind": "list", "items": []})
        for member, calls in by_member.items():
            path = (*(_step("field", part) for part in member.split(".") if part), _step("calls"))
            self._add(path, {"t": "items", "kind": "list", "items": calls})

    def _rows(self, connection: sqlite3.Connection, path: Path) -> None:
        try:
            cursor = connection.cursor()
            cursor.row_factory = None
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
            for (table,) in cursor.execute(query).fetchall():
                if table.isidentifier():
                    self._literal((*path, _step("rows", table)), cursor.execute(f'SELECT * FROM "{table}"').fetchall())
        except sqlite3.Error:
            return


def _all_of(values: Any) -> list[Any]:
    items = list(islice(values, _MOST_ITEMS + 1))
    if len(items) > _MOST_ITEMS:
        raise OverflowError
    return items


def _as_text(content: bytes) -> str | bytes:
    """Reading as text would turn other line endings into newlines."""
    try:
        return content if b"\r" in content else content.decode()
    except UnicodeDecodeError:
        return content


def _has_identity(value: Any) -> bool:
    """Whether it can matter that a result is this very object, and not an equal one."""
    is_plain = isinstance(value, bool | int | float | str | bytes | tuple | frozenset | type | None)
    return not is_plain and type(value).__module__.partition(".")[0] not in _IMMUTABLE_LIBRARIES
