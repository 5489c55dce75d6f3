"""Takes a message's body apart, so that each field meets the redactor under its own name."""

from __future__ import annotations

import re
import sys
from json import loads
from typing import Any

from testcarve_runtime.snapshot import Snapshot

LARGEST = 200_000

_BOUNDARY = re.compile(r'boundary="?([^";]+)')
_PART = re.compile(rb'\bname="([^"]*)"(?:; *filename="([^"]*)")?(?:.*?\ncontent-type: *([^\r]*))?', re.I | re.S)
_HIDDEN_FIELD = re.compile(r'<(?:input|meta)\b[^<>]*?\bname="([\w.-]+)"[^<>]*?\b(?:value|content)="([^"<>]+)"')


def content(snapshot: Snapshot, data: bytes, media_type: str) -> dict[str, Any] | None:
    """None for an empty one."""
    if not data:
        return None
    if len(data) > LARGEST:
        return {"form": "bytes", "value": snapshot.hole("too big")}
    kind = media_type.partition(";")[0].strip().lower()
    if kind == "multipart/form-data" and (boundary := _BOUNDARY.search(media_type)):
        return {"form": "multipart", "value": _fields(snapshot, _parts(snapshot, data, boundary[1].encode()))}
    try:
        text = data.decode()
        if kind.endswith("json"):
            return {"form": "json", "value": snapshot.take(loads(text))}
    except UnicodeDecodeError:
        return {"form": "bytes", "value": snapshot.take(data)}
    except (ValueError, RecursionError):
        pass  # what claims to be JSON and is none must be sent again as it was
    if kind == "application/x-www-form-urlencoded" and "=" in text and not text.lstrip().startswith(("{", "[", "<")):
        return {"form": "form", "value": _fields(snapshot, pairs(snapshot, text))}
    for name, value in _HIDDEN_FIELD.findall(text) if kind.endswith("html") else ():
        snapshot.world.redactor.text(value, name)
    return {"form": "text", "value": snapshot.take(text)}


def pairs(snapshot: Snapshot, query: str) -> list[list[Any]]:
    found = sys.modules["urllib.parse"].parse_qsl(query, keep_blank_values=True) if query else ()
    return [[snapshot.take(name), snapshot.take(value, name)] for name, value in found]


def _fields(snapshot: Snapshot, entries: list[list[Any]]) -> dict[str, Any]:
    """A name may come more than once."""
    return {"t": "table", "entries": entries} if snapshot.left > 0 else snapshot.hole("too big")


def _parts(snapshot: Snapshot, data: bytes, boundary: bytes) -> list[list[Any]]:
    entries = []
    for part in data.split(b"--" + boundary)[1:-1]:
        head, _, body = part.removesuffix(b"\r\n").partition(b"\r\n\r\n")
        if not (found := _PART.search(head)):
            continue
        name, file, media_type = (None if each is None else each.decode(errors="replace") for each in found.groups())
        if file is None:
            entries.append([name, snapshot.take(body.decode(errors="replace"), name)])
        elif file:
            args = [snapshot.take(file), snapshot.take(body), media_type or "application/octet-stream"]
            entries.append([name, {"t": "known", "kind": "upload", "args": args}])
    return entries
