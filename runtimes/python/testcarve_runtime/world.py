"""What a snapshot needs to know beyond the value: whose class it is, and which object it is."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from itertools import count
from types import CodeType, FunctionType
from typing import Any
from weakref import ref

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import Kind, module_file, module_names
from testcarve_runtime.redaction import Redactor

_MOST_OBJECTS = 100_000
_OVERFLOWS_OF_BULKY = 8
_OVERFLOWS_PER_FIT = 2
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_library_file(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file


class World:
    def __init__(self, redactor: Redactor, write: Callable[[dict[str, Any]], None], taught: Collection[str] = ()):
        self.redactor = redactor
        self.taught = taught  # types that the project has given a spelling
        self.modules: dict[str, str] = {}  # a project module's name at run time -> its name for a test
        self.symbols: dict[int, str] = {}  # by the identity of instrumented code
        self.closures: dict[str, list[ref[FunctionType]]] = {}
        self.foreign: dict[int, tuple[int, type, Any]] = {}
        self.born: set[int] = set()  # objects whose construction was recorded
        self.lapsed: set[str] = set()  # classes with a method that is no longer recorded
        self.bulky: frozenset[Kind] = frozenset()  # classes whose objects are mostly too big for a snapshot
        self.without_inherited: Callable[[dict[Any, Any]], list[tuple[Any, Any]]] = lambda table: list(table.items())
        self._write = write
        self._objects: dict[int, tuple[int, type, Any]] = {}
        self._serials = count(1)
        self._kinds: dict[int, Kind] = {}
        self._holders: dict[int, tuple[str, dict[str, Any], str]] = {}
        self._sizes: list[tuple[dict[str, Any], int]] = []

    # Classes.

    def place(self, module: str) -> tuple[str, str]:
        """A module's name for a test, and its origin."""
        if module in self.modules:
            return self.modules[module], "project"
        file = module_file(module)
        is_library = is_library_file(file) if file else module not in ("__main__", "__mp_main__", "")
        return module, "library" if is_library else "outside"

    def kind(self, cls: type) -> Kind:
        kind = self._kinds.get(identity(cls))
        if kind is None:
            kind = self._kinds[identity(cls)] = Kind(cls, self.place)
        return kind

    def declare(self, kind: Kind) -> str:
        if not kind.declared:
            kind.declared = True
            record = {"r": "type", "name": kind.name, "origin": kind.origin, "form": kind.form}
            plain = [
                (name, self.redactor.text(value, name) if type(value) is str else value)
                for name, value in (kind.constants() if kind.origin == "outside" else ())
            ]
            self._write(record | {"bases": kind.bases, "fields": kind.fields, "members": plain})
        return kind.name

    def note_fit(self, kind: Kind, fitted: bool) -> None:
        kind.overflows = max(0, kind.overflows - _OVERFLOWS_PER_FIT) if fitted else kind.overflows + 1
        if (kind.overflows >= _OVERFLOWS_OF_BULKY) != (kind in self.bulky):
            self.bulky ^= {kind}

    def start_afresh(self) -> None:
        """A forked child has a trace of its own."""
        for kind in self._kinds.values():
            kind.declared = False
        self.born.clear()

    def symbol_of(self, code: CodeType) -> str | None:
        return self.symbols.get(identity(code))

    # Objects.

    def serial(self, value: object, foreign: bool = False, new: bool = False) -> int:
        """Objects are known by address. One that takes no weak reference may inherit the serial of a dead one."""
        table = self.foreign if foreign else self._objects
        entry = None if new else _entry(table, value)
        if entry is None:
            if len(table) > _MOST_OBJECTS:
                table.clear()
            try:
                weak = ref(value)
            except TypeError:
                weak = None
            entry = table[identity(value)] = next(self._serials), type(value), weak
        return entry[0]

    def foreign_serial(self, value: object) -> int:
        entry = _entry(self.foreign, value)
        return entry[0] if entry else 0

    def has_whole_history(self, serial: int, kind: Kind) -> bool:
        return serial in self.born and kind.name not in self.lapsed and self.lapsed.isdisjoint(kind.bases)

    def note_closure(self, function: FunctionType) -> int:
        known = self.closures.setdefault(self.symbols[identity(function.__code__)], [])
        if not any(weak() is function for weak in known):
            known[:] = [*known[-15:], ref(function)]
        return self.serial(function)

    def holder_of(self, value: object) -> str | None:
        """The module-level variable that holds this object."""
        holder = self._holders.get(identity(value))
        return holder[0] if holder and holder[1].get(holder[2]) is value else None

    def survey_modules(self, anew: bool = False) -> bool:
        """Note the module-level variables of modules that have grown, and return whether any has.

        A script's variables are no test's to use.
        """
        if (
            not anew
            and len(self._sizes) == len(self.modules)
            and all(len(names) == size for names, size in self._sizes)
        ):
            return False
        known = {identity(names): size for names, size in self._sizes}
        self._sizes = []
        for module in list(self.modules):
            names = module_names(module)
            self._sizes.append((names, len(names)))
            if known.get(identity(names)) != len(names) and module not in ("__main__", "__mp_main__"):
                for name, value in list(names.items()):
                    if self.holder_of(value) is None or self._holders[identity(value)][2].startswith("_"):
                        self._holders[identity(value)] = f"{module}:{name}", names, name
        return True


def _entry(table: dict[int, tuple[int, type, Any]], value: object) -> tuple[int, type, Any] | None:
    entry = table.get(identity(value))
    if entry is None or entry[1] is not type(value) or (entry[2] is not None and entry[2]() is not value):
        return None
    return entry
