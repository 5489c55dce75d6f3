"""What can be learnt about a class or an object without running any of its code."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, TypeGuard

_TYPE = type.__dict__
lineage: Callable[[type], tuple[type, ...]] = _TYPE["__mro__"].__get__
namespace: Callable[[type], Any] = _TYPE["__dict__"].__get__
_qualified: Callable[[type], str] = _TYPE["__qualname__"].__get__
_flags: Callable[[type], int] = _TYPE["__flags__"].__get__
_HEAP_TYPE = 1 << 9
_CONTENT_TYPES = (str, int, float, bytes, list, tuple, dict, set, frozenset)


def is_class(value: object) -> TypeGuard[type]:
    """`isinstance` would ask a lazy proxy for its `__class__`, which makes it load, or raise."""
    return issubclass(type(value), type)


def module_of(cls: type) -> str:
    module = _TYPE["__module__"].__get__(cls) if _flags(cls) & _HEAP_TYPE == 0 else namespace(cls).get("__module__")
    return module if type(module) is str else ""


def class_attribute(cls: type, name: str) -> Any:
    return next((namespace(base)[name] for base in lineage(cls) if name in namespace(base)), None)


def module_names(module: str) -> dict[str, Any]:
    """Anything may stand in sys.modules, such as a cffi library, which claims to be a module and has no namespace."""
    try:
        names: dict[str, Any] = object.__getattribute__(sys.modules.get(module), "__dict__")
    except AttributeError:
        return {}
    return names


def module_file(module: str) -> str:
    file = module_names(module).get("__file__")
    return file if type(file) is str else ""


class Kind:
    """One class. `origin` is project, library or outside; `form` is class, record, tuple, enum or error."""

    def __init__(self, cls: type, place: Callable[[str], tuple[str, str]]) -> None:
        self.cls = cls  # held, so that its address is not reused
        module, self.origin = place(module_of(cls))
        self.name = f"{module}:{_qualified(cls).replace('<locals>.', '')}"
        bases = [(*place(module_of(base)), _qualified(base)) for base in lineage(cls)[1:-1]]
        self.bases = [f"{module}:{name}" for module, _, name in bases]
        self.form, self.fields = _form(cls, self.bases)
        if self.origin == "outside" and self.form == "class":  # what a stand-in subclass cannot do without
            abstract = (namespace(base).get("__abstractmethods__") for base in lineage(cls))
            self.fields = sorted({name for names in abstract if type(names) is frozenset for name in names})
        self.content: Any = next((base for base in _CONTENT_TYPES if issubclass(cls, base)), None)
        self.declared = False
        self.overflows = 0  # of its objects' snapshots, less several for each that fitted
        self._slots = [
            (name, member)
            for base in reversed(lineage(cls))
            if "__slots__" in namespace(base)
            for name, member in namespace(base).items()
            if type(member) is MemberDescriptorType and not name.startswith("__")
        ]
        descriptor = class_attribute(cls, "__dict__")
        self._dict = descriptor if type(descriptor) in (GetSetDescriptorType, MemberDescriptorType) else None

    def constants(self) -> list[tuple[str, Any]]:
        """An enum's members, or a class's simple attributes."""
        values = list(namespace(self.cls).items())
        if self.form == "enum":
            members = class_attribute(self.cls, "_member_map_").items()
            values = [(name, dict(self.state(member)).get("_value_")) for name, member in members]
        return [(name, value) for name, value in values if name[:1] != "_" and type(value) in (str, int, bool)]

    def state(self, value: object) -> list[tuple[str, Any]]:
        if self.form == "tuple":
            return list(zip(self.fields, tuple.__iter__(value), strict=False))  # type: ignore[arg-type]
        found = []
        for name, member in self._slots:
            try:
                found.append((name, member.__get__(value)))
            except AttributeError:
                continue
        if self._dict is not None:
            found += [pair for pair in list(dict.items(self._dict.__get__(value))) if type(pair[0]) is str]
        return found


def _form(cls: type, bases: list[str]) -> tuple[str, list[str]]:
    if "enum:Enum" in bases:
        return "enum", []
    if issubclass(cls, BaseException):
        return "error", []
    if issubclass(cls, tuple) and type(names := class_attribute(cls, "_fields")) is tuple:
        return "tuple", list(names)
    if type(fields := class_attribute(cls, "__dataclass_fields__")) is dict:
        return "record", [name for name, field in fields.items() if field._field_type.name == "_FIELD"]
    for marker in ("__pydantic_fields__", "model_fields", "__fields__"):
        if type(fields := class_attribute(cls, marker)) is dict:
            return "record", list(fields)
    if isinstance(fields := class_attribute(cls, "__attrs_attrs__"), tuple):
        return "record", [field.name for field in fields]
    return "class", []
