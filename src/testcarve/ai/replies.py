"""The shapes that a model is asked for, and the reading of what it gives."""

import json
import re
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct, inspect

from testcarve.model.errors import ModelError

T = TypeVar("T")

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"^[ \t]*+```\w*+[ \t]*+$\n?", re.MULTILINE)
_MOST_STARTS = 200


class NewTest(Struct, frozen=True):
    name: str
    code: str


class Rewrite(Struct, frozen=True):
    test: str
    why: str
    code: str


class Substitution(Struct, frozen=True):
    path: str
    old: str
    new: str


class Fix(Struct, frozen=True):
    why: str
    wrong: Literal["source", "test"]
    edits: list[Substitution]


class Note(Struct, frozen=True):
    line: int
    note: str


class MalformedReplyError(ModelError):
    """Asking again may help."""


def schema_of(name: str, item: type) -> dict[str, Any]:
    """Of an object with one list. Strict providers want every field required, and no other allowed."""
    return _object({name: {"type": "array", "items": _schema(inspect.type_info(item))}})


def unfenced(code: str) -> str:
    """Without the fences of Markdown, and with plain line ends."""
    return _FENCE.sub("", code.replace("\r\n", "\n").replace("\r", "\n"))


def read_items(text: str, name: str, item: type[T]) -> tuple[list[T], list[str]]:
    """Those that fit, and what is wrong with each of the others. The JSON may lie in a fence or in prose."""
    good, bad = [], []
    for number, raw in enumerate(_find_list(_THINKING.sub("", text), name, item), 1):
        try:
            json.dumps(raw, ensure_ascii=False).encode()  # JSON can spell half a character, which no file can hold
            good.append(msgspec.convert(raw, item, strict=False))
        except (msgspec.ValidationError, UnicodeError) as error:
            bad.append(f"item {number} is malformed: {error}")
    return good, bad


def _find_list(text: str, name: str, item: Any) -> list[Any]:
    """Failing the object that was asked for, a bare list of its items, or those items wherever they stand."""
    decoder, loose, end = json.JSONDecoder(strict=False), [], 0
    for _, start in zip(range(_MOST_STARTS), re.finditer(r'\{\s*"|\[(?=\s*\{)', text), strict=False):
        if start.start() < end:
            continue
        try:
            found, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if isinstance(found, dict) and isinstance(found.get(name), list):
            return list(found[name])
        each = found if isinstance(found, list) else [found]
        loose += each if any(isinstance(it, dict) and set(item.__struct_fields__) <= set(it) for it in each) else []
    if not loose:
        raise MalformedReplyError(f'the reply holds no JSON object with a list "{name}"')
    return loose


def _schema(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.StructType():
            return _object({field.name: _schema(field.type) for field in kind.fields})
        case inspect.ListType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.LiteralType():
            return {"type": "string", "enum": list(kind.values)}
    return {"type": "integer" if isinstance(kind, inspect.IntType) else "string"}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
