"""Writes a big object as JSON, for a test that reads it with the project's own library."""

import json
from typing import Any

from testcarve.languages.jvm.render.calls import Calls
from testcarve.languages.jvm.render.program import Cast, ClassOf, Expression, Resource, UnwritableError
from testcarve.languages.jvm.types import STRING, Type
from testcarve.model.digests import content_digest
from testcarve.model.values import Build, Instance, Items, Known, Member, Number, Table, Value

_READING = "(Ljava/lang/String;Ljava/lang/Class;)"
_JACKSON = "com/fasterxml/jackson/databind/ObjectMapper"


def read_from_json(value: Build, type: Type, calls: Calls) -> Expression:
    text = json.dumps(as_json(value), indent=2, ensure_ascii=False) + "\n"
    name = f"{type.name.rpartition('/')[2].replace('$', '-')}-{content_digest(text.encode())[:6]}.json"
    args = Resource(STRING, name, text), ClassOf(Type("java/lang/Class", (type,)), type.descriptor)
    if calls.style.json == "gson":
        return calls.library(
            f"com/google/gson/Gson.fromJson{_READING}", *args, on=calls.library("com/google/gson/Gson.<init>()")
        )
    mapper = calls.library(f"{_JACKSON}.findAndRegisterModules()", on=calls.library(f"{_JACKSON}.<init>()"))
    read = calls.library(f"{_JACKSON}.readValue{_READING}", *args, on=mapper)
    return read if read.type == type else Cast(type, read)


def as_json(value: Value) -> Any:
    """Both libraries read a decimal from a text, which keeps its scale."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case Build(named=fields) | Instance(fields=fields):
            return {name.lstrip("#"): as_json(item) for name, item in fields if item is not None}
        case Items(items=items) | Known("array", (_, Items(items=items))):
            return list(map(as_json, items))
        case Table(entries) | Known("frozen", (Table(entries),)) if all(isinstance(key, str) for key, _ in entries):
            return {key: as_json(item) for key, item in entries}
        case Member(names=(name,)) | Number(name, "char"):
            return name
        case Number(text, "long" | "short" | "byte"):
            return int(text)
        case Known(kind, (str(text),)) if kind.startswith(("java.math.", "java.time.", "java.util.UUID")):
            return text
    raise UnwritableError("it is not plain data")
