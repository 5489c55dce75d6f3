"""Writes values as Python expressions. Text goes through `repr`, so it always stays data."""

import json
import keyword
import re
from collections.abc import Iterable
from string import Formatter

from testcarve.languages.python.render.scope import Scope, UnwritableError, identifier
from testcarve.languages.python.render.stand_ins import stand_in
from testcarve.model.values import (
    Access,
    Build,
    Bytes,
    Items,
    Joined,
    Known,
    Member,
    Named,
    Number,
    StandIn,
    Table,
    Temp,
    Text,
    Value,
    Var,
    Varying,
    size,
)

# Library values by kind. `module:.name` is used through its module.
_CALLS = {
    "array": "numpy:.array",
    "byte_array": "builtins:bytearray",
    "byte_stream": "io:BytesIO",
    "call": "unittest.mock:call",
    "complex": "builtins:complex",
    "counter": "collections:Counter",
    "date": "datetime:date",
    "datetime": "datetime:datetime",
    "decimal": "decimal:Decimal",
    "default_table": "collections:defaultdict",
    "deque": "collections:deque",
    "duration": "datetime:timedelta",
    "fraction": "fractions:Fraction",
    "frame": "pandas:.DataFrame",
    "hash": "builtins:hash",
    "ip_address": "ipaddress:ip_address",
    "ip_network": "ipaddress:ip_network",
    "iterator": "builtins:iter",
    "lock": "threading:.Lock",
    "logger": "logging:.getLogger",
    "memory_view": "builtins:memoryview",
    "namespace": "types:SimpleNamespace",
    "offset": "datetime:timezone",
    "options": "argparse:Namespace",
    "ordered_table": "collections:OrderedDict",
    "partial": "functools:partial",
    "path": "pathlib:Path",
    "pattern": "re:.compile",
    "posix_path": "pathlib:PurePosixPath",
    "range": "builtins:range",
    "reentrant_lock": "threading:.RLock",
    "series": "pandas:.Series",
    "slice": "builtins:slice",
    "temporary_folder": "tempfile:gettempdir",
    "text_stream": "io:StringIO",
    "time": "datetime:time",
    "time_parts": "time:struct_time",
    "timestamp": "pandas:.Timestamp",
    "typed_array": "array:array",
    "uuid": "uuid:UUID",
    "windows_path": "pathlib:PureWindowsPath",
    "zone": "zoneinfo:ZoneInfo",
}
_CONSTANTS = {
    "ellipsis": "builtins:Ellipsis",
    "not_implemented": "builtins:NotImplemented",
    "utc": "datetime:timezone.utc",
}
_VIEWS = {"length": "len", "text": "str", "repr": "repr", "items": "list"}

_WIDTH = 76
_MOST_LINES = 20
_LONGEST_TEXT = 1200

# A variable is written as OPEN name CLOSE until its final name, or its inlined value, is known. It is closed by TIGHT
# where only an atom can stand. `repr` escapes all three, so no recorded text can hold them.
OPEN, CLOSE, TIGHT = "\0", "\1", "\2"


def variable(name: str, tight: bool = False) -> str:
    if re.search(f"[{OPEN}-{TIGHT}]", name):
        raise UnwritableError("a variable has an impossible name")
    return f"{OPEN}{name}{TIGHT if tight else CLOSE}"


class Expressions:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.uses_temp = False

    def name(self, name: str) -> str:
        module, through, rest = name.partition(":.")
        return (
            ".".join([self.scope.use(f"{module}:"), *map(identifier, rest.split("."))])
            if through
            else self.scope.use(name)
        )

    def whole(self, value: Value, hint: str = "data") -> str:
        """A value that stands on its own, and so may move to a data file if it is big."""
        if self.scope.data_folder is not None:
            hint = re.sub(r"[^a-z0-9]+", "_", hint.lower()).strip("_") or "data"
            if (
                isinstance(value, str)
                and "\r" not in value
                and (value.count("\n") > _MOST_LINES or len(value) > _LONGEST_TEXT)
            ):
                return f"{self.scope.data_file(hint, 'txt', value)}.read_text(encoding='utf-8')"
            if isinstance(value, Items | Table) and lines_needed(value) > _MOST_LINES and _is_json(value):
                file = self.scope.data_file(hint, "json", _json_text(_as_json(value)))
                return f"{self.scope.use('json:')}.loads({file}.read_text(encoding='utf-8'))"
        return self.write(value)

    def write(self, value: Value) -> str:
        match value:
            case None | bool() | float():
                return repr(value)
            case int():
                return f"{value:_}" if abs(value) >= 10_000 and value % 1000 == 0 else repr(value)
            case str():
                lines = value.splitlines(keepends=True)
                return (
                    f"({' '.join(map(repr, lines))})"
                    if len(lines) > 1 and len(repr(value)) > self.scope.width - 8
                    else repr(value)
                )
            case Text(parts):
                return repr("".join(part if isinstance(part, str) else chr(part % 0x110000) for part in parts))
            case Bytes(latin1):
                return repr(latin1.encode("latin-1", "replace"))
            case Number(text):
                return self._number(text)
            case Items():
                return self.items(value.kind, [self.write(item) for item in value.items])
            case Table(entries):
                return "{" + ", ".join(f"{self.write(key)}: {self.write(item)}" for key, item in entries) + "}"
            case Known():
                return self._known(value)
            case Member(kind, names):
                owner = self.scope.use(kind)
                members = [f"{owner}.{name}" if name.isidentifier() else f"{owner}[{name!r}]" for name in names]
                return " | ".join(members) or f"{owner}(0)"
            case Named(name):
                return self.scope.use(name)
            case Var(name, path) if ":" in name:
                return self.follow(self.name(name.replace(":", ":.")), path)
            case Var(name, path):
                return self.follow(variable(name, tight=bool(path) and path[0].how not in _VIEWS), path)
            case Build():
                return self._build(value)
            case Temp(path, as_text):
                self.uses_temp = True
                if ".." in path.split("/") or path.startswith("/"):
                    raise UnwritableError("a path leads out of the temporary folder")
                whole = " / ".join(["tmp_path", *(repr(part) for part in path.split("/") if part)])
                return f"str({whole})" if as_text else whole
            case Joined(parts):
                return " + ".join(map(self.write, parts))
            case Varying():
                return self.scope.use("unittest.mock:ANY")
            case StandIn():
                return stand_in(value, self)
        raise UnwritableError(f"a {type(value).__name__} cannot be written")

    def atom(self, value: Value) -> str:
        """Fit to stand before a dot or beside an operator."""
        if isinstance(value, Var) and not value.path and ":" not in value.name:
            return variable(value.name, tight=True)
        text = self.write(value)
        is_loose = isinstance(value, Joined | int | float) or (isinstance(value, Member) and len(value.names) > 1)
        is_path = isinstance(value, Temp) and not value.as_text and bool(value.path)
        return f"({text})" if (is_loose and not text.isalnum()) or is_path else text

    def items(self, kind: str, items: list[str]) -> str:
        listed = ", ".join(items)
        if kind == "list":
            return f"[{listed}]"
        if kind == "tuple":
            return f"({listed},)" if len(items) == 1 else f"({listed})"
        inner = f"{{{listed}}}" if items else ""
        return inner if inner and kind == "set" else f"{kind}({inner})"

    def argument(self, value: Value, hint: str = "data") -> str:
        """A text of several lines needs no parentheses of its own inside a call's."""
        text = self.whole(value, hint)
        return text[1:-1] if isinstance(value, str) and text.startswith(("('", '("')) else text

    def arguments(self, args: Iterable[Value], named: Iterable[tuple[str, Value]] = ()) -> str:
        written = [self.argument(arg) for arg in args]
        for name, value in named:
            text = self.whole(value, name)
            written.append(
                f"{name}={text}" if name.isidentifier() and not keyword.iskeyword(name) else f"**{{{name!r}: {text}}}"
            )
        return ", ".join(written)

    def follow(self, text: str, path: tuple[Access, ...], in_each: bool = False) -> str:
        for at, access in enumerate(path):
            key = access.key
            if access.how == "each":
                return f"[{self.follow('item', path[at + 1 :], True)} for item in {text}]"
            if access.how in _VIEWS:
                text = f"{_VIEWS[access.how]}({text})"
            elif access.how == "index":
                text = f"{text}[{self.write(key)}]"
            elif access.how == "type":
                text = f"type({text}).__name__" if in_each else f"type({text})"
            elif access.how == "rows":
                query = f"SELECT * FROM {identifier(str(key))}"
                text = f"[tuple(row) for row in {text}.execute({query!r})]"
            else:
                text = f"{text}.{identifier(str(key))}{'()' if access.how == 'method' else ''}"
        return text

    def _number(self, text: str) -> str:
        if text in ("nan", "inf", "-inf"):
            return f"float({text!r})"
        if not re.fullmatch(r"-?0x[0-9a-f]+", text):
            raise UnwritableError("a number is malformed")
        return text if len(text) > 200 else str(int(text, 16))

    def _known(self, value: Known) -> str:
        kind = value.kind
        if kind in _CONSTANTS:
            return self.scope.use(_CONSTANTS[kind])
        if kind == "view" and value.args:
            return self.write(value.args[0])
        if kind == "database":
            factory = f", row_factory={self.name('sqlite3:.Row')}" if dict(value.named).get("named_rows") else ""
            named = [pair for pair in value.named if pair[0] == "path"]
            return f"{self.scope.helper('database')}({self.arguments(value.args, named)}{factory})"
        if kind not in _CALLS:
            raise UnwritableError(f"Python has no spelling for a {kind}")
        return f"{self.name(_CALLS[kind])}({self.arguments(value.args, value.named)})"

    def _build(self, value: Build) -> str:
        owner = self.scope.use(value.type) if ":" in value.type else variable(value.type)
        if value.spelling is None:
            return f"{owner}({self.arguments(value.args, value.named)})"
        fields = dict(value.named)
        own_name = re.escape(re.split("[:.]", value.type)[-1])
        return "".join(
            re.sub(rf"(?<![\w.]){own_name}\b", owner, text) + (self.write(fields[name]) if name else "")
            for text, name, _, _ in Formatter().parse(value.spelling)
        )


def lines_needed(value: object) -> int:
    """A formatter gives each item a line of its own, once they do not fit on one."""
    if isinstance(value, str):
        return value.count("\n") + 1 if len(value) > _WIDTH else 1
    if size(value) <= _WIDTH:
        return 1
    if isinstance(value, Items):
        return 2 + sum(map(lines_needed, value.items))
    if isinstance(value, Table):
        return 2 + sum(lines_needed(item) for _, item in value.entries)
    if isinstance(value, Known | Build):
        return 2 + sum(map(lines_needed, value.args)) + sum(lines_needed(item) for _, item in value.named)
    return 1


def _is_json(value: Value) -> bool:
    if isinstance(value, Items):
        return value.kind == "list" and all(map(_is_json, value.items))
    if isinstance(value, Table):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.entries)
    return value is None or isinstance(value, bool | int | float | str)


def _as_json(value: Value) -> object:
    if isinstance(value, Items):
        return [_as_json(item) for item in value.items]
    return {key: _as_json(item) for key, item in value.entries} if isinstance(value, Table) else value


def _json_text(data: object) -> str:
    """One line for each row."""
    if isinstance(data, list):
        return "[\n" + ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in data) + "\n]\n"
    return json.dumps(data, ensure_ascii=False, indent=2) + "\n"
