"""Turns the paths of another machine into this one's, wherever a record holds them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

Record = dict[str, Any]

# These are addresses, in which /app/login is no file even where the project lay at /app.
_ADDRESSES = {
    "request": ("path", "route", "headers", "reply_headers", "outgoing"),
    "flow": ("id", "label"),
    "call": ("flow",),
}


class PathMap:
    def __init__(self, folders: Mapping[str, str]) -> None:
        """By remote folder. None of them ends in a slash."""
        self._folders = dict(folders)
        self._as_bytes = {_latin1(remote): _latin1(local) for remote, local in folders.items()}
        self._in_text, self._in_bytes = _pattern(self._folders), _pattern(self._as_bytes)

    def covers(self, path: str) -> bool:
        return self._in_text.match(path) is not None

    def text(self, text: str) -> str:
        return self._in_text.sub(lambda found: self._folders[found[0]], text) if "/" in text else text

    def record(self, record: Record) -> Record:
        kept = _ADDRESSES.get(record["r"], ())
        return {name: part if name in kept else self._value(part) for name, part in record.items()}

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._value(part) for part in value]
        if not isinstance(value, dict):
            return value
        if value.get("t") == "bytes":
            return value | {"latin1": self._in_bytes.sub(lambda found: self._as_bytes[found[0]], value["latin1"])}
        return {name: self._value(part) for name, part in value.items()}


def moved_into(folder: str, record: Record, paths: Collection[str], separator: str) -> Record:
    """Where the remote root is only this folder of the project, its files and functions are known by longer names."""

    def moved(value: Any) -> Any:
        if isinstance(value, str):
            return f"{folder}/{value}" if separator in value and value.partition(separator)[0] in paths else value
        if isinstance(value, list):
            return [moved(part) for part in value]
        return {moved(name): moved(part) for name, part in value.items()} if isinstance(value, dict) else value

    record = dict(moved(record))
    if record["r"] in ("source", "setup", "notice") and record.get("path"):
        record["path"] = f"{folder}/{record['path']}"
    if record["r"] == "source" and record["module"] in paths:
        record["module"] = record["path"]
    elif record["r"] == "source":
        record["import_root"] = f"{folder}/{record.get('import_root', '')}".rstrip("/")
    return record


def _pattern(folders: Collection[str]) -> re.Pattern[str]:
    """A whole folder name at the start of a path: not /srv/app or /application for /app, nor the host of a URL."""
    choices = "|".join(map(re.escape, sorted(folders, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w.~-])(?<!:/)(?:{choices})(?![\w-]|\.\w)")


def _latin1(text: str) -> str:
    return text.encode("utf-8", "surrogateescape").decode("latin-1")
