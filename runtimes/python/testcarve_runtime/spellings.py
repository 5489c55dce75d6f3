"""Library types with a known spelling, by their exact class. A subclass might run the program's code."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from testcarve_runtime import databases

if TYPE_CHECKING:
    from testcarve_runtime.snapshot import Snapshot

Spelling = Callable[["Snapshot", Any, "str | None"], "dict[str, Any] | None"]


def known(snapshot: Snapshot, kind: str, /, *args: Any, **named: Any) -> dict[str, Any]:
    """Named arguments that are None are left out."""
    given = [(name, value) for name, value in named.items() if value is not None]
    return {"t": "known", "kind": kind, "args": [snapshot.take(arg) for arg in args], "named": snapshot.pairs(given)}


def _from(kind: str, *parts: Callable[[Any], Any]) -> Spelling:
    return lambda snapshot, value, name: known(snapshot, kind, *(part(value) for part in parts))


def _mutable(spelling: Spelling) -> Spelling:
    def spell(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any] | None:
        node: dict[str, Any] = {}
        if same := snapshot.shared(value, node):
            return same
        node.update(spelling(snapshot, value, name) or snapshot.hole("not readable"))
        return node

    return spell


def _mapping(kind: str, *first: Callable[[Any], Any]) -> Spelling:
    def spell(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
        if 2 * len(value) > snapshot.left:
            return snapshot.hole("too big")
        node = known(snapshot, kind, *(part(value) for part in first))
        node["args"].append(snapshot.entries({"t": "table"}, list(value.items()), name))
        return node

    return _mutable(spell)


def _moment(kind: str, *names: str) -> Spelling:
    def spell(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
        parts = [getattr(value, name) for name in names]
        while len(parts) > len(names) - 2 and not parts[-1]:
            parts.pop()
        return known(snapshot, kind, *parts, tzinfo=value.tzinfo, fold=value.fold or None)

    return spell


def _duration(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
    sign, whole = (-1, -value) if value.days < 0 else (1, value)
    minutes, seconds = divmod(whole.seconds, 60)
    parts = zip(
        ("days", "hours", "minutes", "seconds", "microseconds"),
        (whole.days, minutes // 60, minutes % 60, seconds, whole.microseconds),
        strict=True,
    )
    return known(snapshot, "duration", **{unit: sign * amount for unit, amount in parts if amount})


def _offset(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
    return known(snapshot, "utc") if value is value.utc else known(snapshot, "offset", *value.__getinitargs__())


def _attributes(kind: str) -> Spelling:
    return _mutable(lambda s, value, name: known(s, kind) | {"named": s.pairs(list(vars(value).items()))})


def _iterator(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any] | None:
    _, (source,), *position = value.__reduce__()
    if type(source) not in (list, tuple, range, str):
        return None
    return known(snapshot, "iterator", source[position[0] or 0 :] if position else source)


def _stream(kind: str) -> Spelling:
    def spell(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any] | None:
        if value.closed:
            return None
        content = value.getvalue()
        return known(snapshot, kind, content[value.tell() :]) if content else known(snapshot, kind)

    return _mutable(spell)


def _open_file(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any] | None:
    """A file that is still unread becomes a stream of its content; one open for writing, an empty stream."""
    encoding = getattr(value, "encoding", None)
    raw = getattr(value.buffer if encoding else value, "raw", None) if type(value).__module__ == "_io" else None
    if type(raw).__name__ != "FileIO" or value.closed:
        return None
    kind = "text_stream" if encoding else "byte_stream"
    if not value.readable():
        return known(snapshot, kind)
    facts = os.fstat(value.fileno())
    if value.writable() or not stat.S_ISREG(facts.st_mode) or os.lseek(value.fileno(), 0, os.SEEK_CUR):
        return None
    if not hasattr(os, "pread") or not snapshot.afford(facts.st_size):
        return None
    content = os.pread(value.fileno(), facts.st_size, 0)
    return known(snapshot, kind, content.decode(encoding, "replace").replace("\r\n", "\n") if encoding else content)


def _partial(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
    return known(snapshot, "partial", value.func, *value.args) | {"named": snapshot.pairs(value.keywords.items())}


def _array(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any] | None:
    if value.size > snapshot.left:
        return snapshot.hole("too big")
    usual = value.size and value.dtype.name in ("int64", "float64", "bool")
    if value.dtype.kind not in "biufcU":
        return None
    return known(
        snapshot, "array", value.tolist(), dtype=None if usual or value.dtype.kind == "U" else value.dtype.name
    )


def _labels(index: Any) -> Any:
    return None if index.tolist() == list(range(len(index))) else index.tolist()


def _frame(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
    if value.size > snapshot.left:
        return snapshot.hole("too big")
    columns = {column: series.tolist() for column, series in value.items()}
    return known(snapshot, "frame", columns, index=_labels(value.index))


def _series(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any]:
    if value.size > snapshot.left:
        return snapshot.hole("too big")
    return known(snapshot, "series", value.tolist(), index=_labels(value.index), name=value.name)


def _database(snapshot: Snapshot, value: Any, name: str | None) -> dict[str, Any] | None:
    return databases.of_connection(snapshot, value)


def _plain(convert: Callable[[Any], Any]) -> Spelling:
    return lambda snapshot, value, name: snapshot.take(convert(value), name)


def _each(names: str, spelling: Spelling) -> dict[str, Spelling]:
    return dict.fromkeys(names.split(), spelling)


_TIME = ("hour", "minute", "second", "microsecond")

SPELLINGS: dict[str, Spelling] = {
    "builtins:complex": _from("complex", lambda v: v.real, lambda v: v.imag),
    "builtins:range": lambda s, v, n: known(s, "range", v.start, v.stop, *([v.step] if v.step != 1 else [])),
    "builtins:slice": _from("slice", lambda v: v.start, lambda v: v.stop, lambda v: v.step),
    "builtins:bytearray": _mutable(_from("byte_array", bytes)),
    "builtins:memoryview": _from("memory_view", bytes),
    "builtins:ellipsis": _from("ellipsis"),
    "builtins:NotImplementedType": _from("not_implemented"),
    **_each("builtins:dict_keys builtins:dict_values builtins:dict_items", _from("view", list)),
    **_each("builtins:list_iterator builtins:tuple_iterator builtins:range_iterator", _iterator),
    "decimal:Decimal": _from("decimal", str),
    "fractions:Fraction": _from("fraction", lambda v: v.numerator, lambda v: v.denominator),
    "datetime:date": _from("date", lambda v: v.year, lambda v: v.month, lambda v: v.day),
    "datetime:time": _moment("time", *_TIME),
    "datetime:datetime": _moment("datetime", "year", "month", "day", *_TIME),
    "datetime:timedelta": _duration,
    "datetime:timezone": _offset,
    "zoneinfo:ZoneInfo": _from("zone", lambda v: v.key),
    "time:struct_time": _from("time_parts", tuple),
    "uuid:UUID": _from("uuid", str),
    **_each("pathlib:PosixPath pathlib:WindowsPath pathlib._local:PosixPath", _from("path", str)),
    **_each("pathlib:PurePosixPath pathlib._local:PurePosixPath", _from("posix_path", str)),
    **_each("pathlib:PureWindowsPath pathlib._local:PureWindowsPath", _from("windows_path", str)),
    "re:Pattern": lambda s, v, n: known(s, "pattern", v.pattern, flags=v.flags & ~32 or None),
    **_each("ipaddress:IPv4Address ipaddress:IPv6Address", _from("ip_address", str)),
    **_each("ipaddress:IPv4Network ipaddress:IPv6Network", _from("ip_network", str)),
    "collections:deque": _mutable(lambda s, v, n: known(s, "deque", list(v), maxlen=v.maxlen)),
    "collections:defaultdict": _mapping("default_table", lambda v: v.default_factory),
    "collections:Counter": _mapping("counter"),
    "collections:OrderedDict": _mapping("ordered_table"),
    "array:array": _mutable(_from("typed_array", lambda v: v.typecode, list)),
    "types:SimpleNamespace": _attributes("namespace"),
    "argparse:Namespace": _attributes("options"),
    "functools:partial": _partial,
    "_io:StringIO": _stream("text_stream"),
    "_io:BytesIO": _stream("byte_stream"),
    **_each("_io:TextIOWrapper _io:BufferedReader _io:BufferedWriter", _open_file),
    "_thread:lock": _from("lock"),
    "_thread:RLock": _from("reentrant_lock"),
    "logging:Logger": _from("logger", lambda v: v.name),
    "sqlite3:Connection": _mutable(_database),
    "sqlite3:Row": _plain(lambda v: dict(zip(v.keys(), v, strict=True))),
    "requests.structures:CaseInsensitiveDict": _plain(dict),
    "numpy:ndarray": _mutable(_array),
    **_each("numpy:float64 numpy:float32 numpy:int64 numpy:int32 numpy:bool numpy:bool_", _plain(lambda v: v.item())),
    **_each("pandas.core.frame:DataFrame pandas:DataFrame", _mutable(_frame)),
    **_each("pandas.core.series:Series pandas:Series", _mutable(_series)),
    **_each("pandas._libs.tslibs.timestamps:Timestamp pandas:Timestamp", _from("timestamp", lambda v: v.isoformat())),
}
