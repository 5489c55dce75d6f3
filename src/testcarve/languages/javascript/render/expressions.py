"""Spells values."""

import base64
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from testcarve.languages.javascript.render.code import Code, UnwritableError, array, call, flat, record
from testcarve.languages.javascript.render.scope import RESERVED, Scope, is_identifier, quoted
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
    Table,
    Temp,
    Text,
    Value,
    Var,
    Varying,
)

NULL, CALLBACK = Known("null"), Known("callback")
_NUMBERS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity", "-0": "-0"}
_TYPED_ARRAY = re.compile(r"(Big)?(Int|Uint|Float)\d\d?(Clamped)?Array")
_PLAIN_PATTERN = re.compile(r"(?![*])(?:[^\\/\[]|\\.|\[(?:[^\\\]]|\\.)*\])+")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def member(name: object) -> str:
    if isinstance(name, str):
        return f".{name}" if is_identifier(name) else f"[{quoted(name)}]"
    if isinstance(name, int):
        return f"[{name}]"
    raise UnwritableError("it needs a key that cannot be written")


def entry(key: Value, value: Code) -> Code:
    if not isinstance(key, str):
        raise UnwritableError("it needs a key that cannot be written")
    name = f"[{quoted(key)}]" if key == "__proto__" else key if is_identifier(key) else quoted(key)
    return name if value == name == key and name not in RESERVED else (name, ": ", value)


def regex(source: str, flags: str = "") -> Code:
    if source.isprintable() and _PLAIN_PATTERN.fullmatch(source) and re.fullmatch("[a-z]*", flags):
        return f"/{source}/{flags}"
    return call("new RegExp", *map(quoted, filter(None, (source, flags))))


def is_primitive(value: Value) -> bool:
    is_known = isinstance(value, Known) and value.kind in ("null", "bigint", "symbol")
    return (
        is_known
        or value is None
        or isinstance(value, bool | int | float | str | Number | Text | Member | Temp | Joined)
    )


class Expressions:
    def __init__(self, scope: Scope, variables: Mapping[str, Code], calls_of: Callable[[Code], Code]) -> None:
        """`calls_of` gives the arguments of each call of a mock."""
        self._scope, self._variables, self._calls_of = scope, variables, calls_of

    def write(self, value: Value) -> Code:
        match value:
            case None:
                return "undefined"
            case bool():
                return str(value).lower()
            case int() | float():
                return repr(value).removesuffix(".0")
            case str():
                return quoted(value)
            case Number(text) if text in _NUMBERS:
                return _NUMBERS[text]
            case Text(parts):
                return quoted("".join(part if isinstance(part, str) else chr(part) for part in parts))
            case Bytes(latin1):
                is_text = latin1.isascii() and latin1.replace("\n", "").isprintable()
                encoded = base64.b64encode(latin1.encode("latin-1", "replace")).decode()
                return call("Buffer.from", *map(quoted, (latin1,) if is_text else (encoded, "base64")))
            case Items("set", items):
                return call("new Set", *[array(map(self.write, items))] * bool(items))
            case Items(_, items):
                return array(map(self.write, items))
            case Table(entries):
                return record(entry(key, self.write(item)) for key, item in entries)
            case Known():
                return self._known(value)
            case Member(type, (name,)):
                return self._scope.named(type) + member(name)
            case Named(name):
                return self._scope.named(name)
            case Build(type, args, ()):
                return call(f"new {self._scope.named(type)}", *map(self.write, args))
            case Var(name, path) if name in self._variables:
                return self.follow(self._variables[name], path)
            case Temp(path):
                self._scope.needs.add("folder")
                return call(self._scope.imported("node:path", "join"), "folder", quoted(path)) if path else "folder"
            case Joined(parts):
                return " + ".join(flat(self.write(part)) for part in parts)
            case Varying(form):
                return call("expect.stringMatching", regex(f"^{form}$")) if form else "expect.anything()"
        raise UnwritableError("one of its values cannot be written in JavaScript")

    def follow(self, code: Code, path: tuple[Access, ...]) -> Code:
        for at, access in enumerate(path):
            match access.how:
                case "field" | "index":
                    code = code, member(access.key)
                case "reply":
                    code = code, member(access.key)
                case "header" | "cookie":
                    code = code, f".{access.how}s", member(access.key)
                case "method":
                    code = code, member(access.key), "()"
                case "length":
                    code = code, ".length"
                case "text":
                    code = call("String", code)
                case "items":
                    code = call("Object.keys", code) if access.key else array([("...", code)])
                case "calls":
                    code = self._calls_of(code)
                case "each":
                    return call((code, ".map"), ("(item) => ", self.follow("item", path[at + 1 :])))
                case _:
                    raise UnwritableError(f"JavaScript has no {access.how} of a value")
        return code

    def _known(self, value: Known) -> Code:
        match value.kind, value.args:
            case "null", ():
                return "null"
            case "bigint", (str(digits),) if re.fullmatch(r"-?\d+", digits):
                return f"{digits}n"
            case "date", (int(milliseconds),) if abs(milliseconds) < 6e13:
                moment = (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds")
                return call("new Date", quoted(moment.replace("+00:00", "Z").replace(".000", "")))
            case "datetime", digits if all(isinstance(each, int) for each in digits) and len(digits) == 6:
                return call("new Date", quoted("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*digits)))
            case "regexp", (str(source), str(flags)):
                return regex(source, flags)
            case "map", (Table(entries),):
                return call("new Map", *[array(array(map(self.write, pair)) for pair in entries)] * bool(entries))
            case "typed", (str(type), items) if _TYPED_ARRAY.fullmatch(type):
                return call(f"new {type}", self.write(items))
            case "response", (form, body, int(status)):
                options = [record([f"status: {status}"])] * (status != 200)
                given = "null" if form != "json" and not body else self.write(body)
                return call("Response.json" if form == "json" else "new Response", given, *options)
            case "call", args:
                return array(map(self.write, args))
            case kind, (argument,) if kind in _MAKERS:
                return call(_MAKERS[kind], self.write(argument))
        raise UnwritableError(f"a {value.kind} cannot be written in JavaScript")


_MAKERS = {
    "date": "new Date",
    "url": "new URL",
    "query": "new URLSearchParams",
    "symbol": "Symbol.for",
    "resolved": "Promise.resolve",
}
