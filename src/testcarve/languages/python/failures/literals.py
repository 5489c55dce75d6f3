"""Makes calls of the arguments and locals that a pasted text shows. Nothing in it is ever run."""

import ast
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice

from msgspec import UNSET, UnsetType

from testcarve.languages.python.borrowing import Redactor
from testcarve.languages.python.failures.locating import Locator
from testcarve.languages.python.failures.tracebacks import expression
from testcarve.languages.python.parsing import parsed
from testcarve.model.failures import Entry, Frame, Raised
from testcarve.model.trace import Call, Source, Symbol, Type
from testcarve.model.values import Bytes, Instance, Items, Known, Named, Number, Table, Text, Value

_SAFE_INTEGER = 2**53
_KNOWN = {"Decimal": "decimal", "date": "date", "datetime": "datetime", "time": "time", "timedelta": "duration"}
_CONTAINERS: dict[type, str] = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set"}
_PLAIN_OBJECT = re.compile(r"<(?:[\w.]+\.)?(\w+) object at 0x\w+>$|<class '(?:[\w.]+\.)?(\w+)'>$")
_COMPARISON = re.compile(r" (?:==|is|!=) ")
_NOT_THE_CLAIM = re.compile(r"^(?:assert |\w+ differ: )")
_SPELT_OUT: dict[str, Value] = {"set()": Items("set"), "frozenset()": Items("frozenset")}
_SPELT_OUT |= {text: Number(text) for text in ("nan", "inf", "-inf")}
_NO_MORE: dict[str, Value] = {"rest": Items("tuple"), "rest_named": Table()}

_Given = dict[str, ast.expr]


def new_redactor(secret_names: Iterable[str]) -> Redactor:
    """It knows the secrets of our own environment."""
    redactor = Redactor(os.urandom(16), secret_names)
    redactor.learn_environment(os.environ)
    return redactor


class _NoLiteralError(Exception):
    pass


class Literals:
    """Secrets are replaced in every value that it gives. `sources` and `types` gather what those values need."""

    def __init__(self, locator: Locator, redactor: Redactor, serials: Iterator[int] | None = None) -> None:
        self.sources: dict[str, Source] = {}
        self.types: dict[str, Type] = {}
        self._locator, self._serials = locator, serials or count(1)
        self._redactor = redactor

    def learn(self, raised: Raised) -> None:
        """One frame may have under a harmless name what another shows to be a secret."""
        self._redactor.text(raised.message)
        for entry in raised.entries:
            for name, node in _shown(entry).items():
                with suppress(_NoLiteralError):
                    self._value(node, name)
        for frame in self._locator.frames(raised):
            self.calls(frame)

    def calls(self, frame: Frame) -> list[Call]:
        """The caller's line comes first, since the function may have changed its own variables before it failed."""
        symbol, calls = frame.symbol, []
        if symbol is None or symbol.role in ("closure", "initializer", "enter", "exit"):
            return []
        shown = _shown(frame.entry)
        for given in (*(shown | passed for passed in self._passed(frame, symbol)), shown):
            with suppress(_NoLiteralError):
                calls.append(self._call(frame, symbol, given))
        return list(dict.fromkeys(calls))

    def sides(self, message: str) -> tuple[Value, Value] | None:
        """Those of a failed test for equality, if both are shown whole."""
        claim = _NOT_THE_CLAIM.sub("", message).partition(" : ")[0]
        signs = ("==", "is") if message.startswith("assert ") else ("!=",)
        for sign in islice((s for s in _COMPARISON.finditer(claim) if s[0].strip() in signs), 20):
            left, right = expression(claim[: sign.start()]), expression(claim[sign.end() :])
            if left and right and "..." not in claim and " chars]" not in claim:
                with suppress(_NoLiteralError):
                    return self._value(left, None), self._value(right, None)
        truths = {"assert False": True, "False is not true": True, "assert not True": False, "True is not false": False}
        return (not truths[message], truths[message]) if message in truths else None

    def _call(self, frame: Frame, symbol: Symbol, given: _Given) -> Call:
        args: list[tuple[str, Value]] = []
        for parameter in symbol.parameters:
            name, empty = parameter.name, _NO_MORE.get(parameter.kind)
            try:
                args.append((name, self._value(given[name], name) if name in given or not empty else empty))
            except (KeyError, _NoLiteralError):
                if not parameter.optional:
                    raise _NoLiteralError from None
        return Call(1, symbol.id, 2, receiver=self._receiver(frame, symbol, given), args=tuple(args))

    def _receiver(self, frame: Frame, symbol: Symbol, given: _Given) -> Value | UnsetType:
        """An object whose state is not shown is tried as a new one."""
        if symbol.role == "function":
            return UNSET
        if "self" in given and symbol.role != "constructor":
            with suppress(_NoLiteralError):
                return self._value(given["self"], None)
        plain = _PLAIN_OBJECT.match(frame.entry.variables.get("self") or frame.entry.variables.get("cls") or "")
        name = (plain[1] or plain[2]) if plain else ""
        path = self._locator.defining(name) if name else None
        owner = self._class(path, name) if path else self._class(frame.path, frame.function.rpartition(".")[0])
        return Named(owner) if symbol.role == "class_method" else Instance(next(self._serials), owner)

    def _class(self, path: str, name: str) -> str:
        source = self.sources.setdefault(path, self._locator.source(path))
        whole = f"{source.module}:{name}"
        self.types[whole] = Type(whole, "project")
        return whole

    def _passed(self, frame: Frame, symbol: Symbol) -> Iterator[_Given]:
        """For each call of the function in its caller's statement, the arguments that are known."""
        if frame.caller is None:
            return
        *owner, name = frame.function.split(".")
        name, variables = owner[-1] if symbol.role == "constructor" else name, _shown(frame.caller)
        tree = next(filter(None, map(statement, self._locator.statement(frame.caller))), None)
        ordered = [parameter.name for parameter in symbol.parameters if parameter.kind in ("positional", "either")]
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)) if tree else ():
            if last_name(call.func) != name or any(isinstance(arg, ast.Starred) for arg in call.args):
                continue
            keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
            given = dict(zip(ordered, call.args, strict=False)) | keywords
            given |= {"self": call.func.value} if isinstance(call.func, ast.Attribute) else {}
            for rest in (parameter.name for parameter in symbol.parameters if parameter.kind == "rest"):
                given[rest] = ast.Tuple(call.args[len(ordered) :])
            for rest in (parameter.name for parameter in symbol.parameters if parameter.kind == "rest_named"):
                others = [key for key in keywords if key not in {parameter.name for parameter in symbol.parameters}]
                given[rest] = ast.Dict([ast.Constant(key) for key in others], [keywords[key] for key in others])
            yield {key: variables.get(n.id, n) if isinstance(n, ast.Name) else n for key, n in given.items()}

    def _value(self, node: ast.expr, name: str | None) -> Value:
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                items = [item for item in items if getattr(item, "value", None) is not ...]  # where pytest cut it
                if isinstance(node, ast.Tuple) and len(items) == 2 and isinstance(label := _text(items[0]), str):
                    return Items("tuple", (self._value(items[0], name), self._value(items[1], self._or(name, label))))
                return Items(_CONTAINERS[type(node)], tuple(self._value(item, name) for item in items))  # type: ignore[arg-type]
            case ast.Dict(keys, items) if None not in keys:
                pairs = [(key, item) for key, item in zip(keys, items, strict=True) if key]
                return Table(tuple((self._value(k, None), self._value(v, self._or(name, _text(k)))) for k, v in pairs))
            case ast.Call() | ast.Name() | ast.UnaryOp() if ast.unparse(node) in _SPELT_OUT:
                return _SPELT_OUT[ast.unparse(node)]
            case ast.Call(function, args, keywords):
                named = tuple((str(each.arg), self._value(each.value, self._or(name, each.arg))) for each in keywords)
                if (kind := last_name(function)) in _KNOWN and all(each.arg for each in keywords):
                    return Known(_KNOWN[kind], tuple(self._value(arg, None) for arg in args), named)
                if not args and kind and (path := self._locator.defining(kind)):
                    return Instance(next(self._serials), self._class(path, kind), named)
                raise _NoLiteralError
        try:
            return self._simple(ast.literal_eval(node), name)
        except (ValueError, TypeError, RecursionError):
            raise _NoLiteralError from None

    def _or(self, outer: str | None, inner: str | None) -> str | None:
        return outer if outer and self._redactor.is_secret_name(outer) else inner

    def _simple(self, value: object, name: str | None) -> Value:
        match value:
            case None | bool():
                return value
            case int():
                if name and value > 999 and self._redactor.is_secret_name(name):
                    value = int(self._redactor.text(str(value), name))
                return value if abs(value) < _SAFE_INTEGER else Number(hex(value))
            case float():
                return value if math.isfinite(value) else Number(repr(value))
            case bytes():
                return Bytes(self._redactor.data(value, name).decode("latin-1"))
            case str():
                text = self._redactor.text(value, name)
                parts = tuple(ord(each) if "\ud800" <= each <= "\udfff" else each for each in text)
                return Text(parts) if any(isinstance(part, int) for part in parts) else text
        raise _NoLiteralError


def _shown(entry: Entry) -> _Given:
    return {name: node for name, text in entry.variables.items() if (node := expression(text))}


def statement(text: str) -> ast.AST | None:
    """It may be the head of a block, or one of several arguments."""
    for form in (text, f"{text} pass", f"if 0: pass\n{text} pass", f"f({text})"):
        with suppress(SyntaxError):
            return parsed(form)
    return None


def last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _text(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
