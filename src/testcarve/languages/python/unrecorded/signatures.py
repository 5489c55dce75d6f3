"""Makes up calls of functions that no run has used, from their annotations, their defaults and what they compare."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import UNSET, UnsetType

from testcarve.carve.guessing import DEEPEST, UNTYPED, Guesses, combinations
from testcarve.languages.python.failures.literals import last_name
from testcarve.languages.python.failures.tracebacks import expression
from testcarve.languages.python.unrecorded.reading import SourceReader
from testcarve.model.evidence import Evidence
from testcarve.model.trace import FORMAT, Call, Header, Symbol, Type
from testcarve.model.values import Bytes, Instance, Items, Known, Member, Named, Table, Value

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_SAMPLES: dict[str, list[Value]] = {
    "int": [3, 0, 10, -1],
    "float": [2.5, 0.0, -1.5],
    "str": ["example", "", "Two words"],
    "bool": [True, False],
    "bytes": [Bytes("example"), Bytes("")],
    "None": [None],
    "Decimal": [Known("decimal", (text,)) for text in ("12.50", "0", "-1.00")],
    "date": [Known("date", (2024, 3, 14)), Known("date", (2023, 12, 31))],
    "datetime": [Known("datetime", (2024, 3, 14, 9, 30))],
    "timedelta": [Known("duration", named=(("days", 2),))],
}
_LISTS = {"list": "list", "sequence": "list", "iterable": "list", "collection": "list", "set": "set", "tuple": "tuple"}
_TABLES = ("dict", "mapping", "mutablemapping")
_CALLED = ("function", "method", "class_method", "constructor", "getter", "setter")


def guessed_evidence(reader: SourceReader, root: str, paths: Iterable[str]) -> Evidence:
    """Each call has a process of its own, with the calls that make its objects before it."""
    guesser, header = _Guesser(reader), Header(FORMAT, "python", root=root)
    return guesser.evidence([history for path in paths for history in guesser.histories(path)], header)


class _Guesser(Guesses):
    def __init__(self, reader: SourceReader) -> None:
        super().__init__()
        self._reader = reader
        self._nodes: dict[str, _Function] = {}

    def histories(self, path: str) -> Iterator[list[Call]]:
        for symbol in self._load(path):
            if symbol.role in _CALLED and symbol.id in self._nodes:
                yield from self._calls(symbol, 0)

    def _load(self, path: str) -> list[Symbol]:
        symbols, outline = self._reader.functions(path), self._reader.outline(path)
        self.sources[path] = self._reader.source(path)
        self.symbols |= {symbol.id: symbol for symbol in symbols}
        for symbol, function in zip(symbols, outline.functions.values() if outline else (), strict=False):
            if isinstance(function.node, _Function):
                self._nodes[symbol.id] = function.node
        return symbols

    def _calls(self, symbol: Symbol, depth: int) -> Iterator[list[Call]]:
        receiver = self._receiver(symbol, depth)
        if receiver is not None:
            yield from self.histories_of(symbol, receiver, self._choices(symbol, depth), depth > 0)

    def _receiver(self, symbol: Symbol, depth: int) -> Value | UnsetType:
        """None if it cannot be made."""
        owner = symbol.id.partition("::")[2].rpartition(".")[0]
        if symbol.role == "function":
            return UNSET
        if symbol.role == "class_method":
            return Named(self._type(symbol.path, owner))
        if symbol.role == "constructor":
            return Instance(self.serial(), self._type(symbol.path, owner), whole_history=True)
        return next(iter(self._objects(symbol.path, owner, depth)), None)

    def _type(self, path: str, name: str, form: str = "class") -> str:
        whole = f"{self.sources[path].module}:{name}"
        self.types.setdefault(whole, Type(whole, "project", form))  # type: ignore[arg-type]
        return whole

    def _choices(self, symbol: Symbol, depth: int) -> dict[str, list[Value | UnsetType]]:
        """UNSET leaves an argument at its default."""
        node = self._nodes[symbol.id]
        ordered, named = [*node.args.posonlyargs, *node.args.args], node.args.kwonlyargs
        defaults = dict(zip(reversed(ordered), reversed(node.args.defaults), strict=False))
        defaults |= {arg: default for arg, default in zip(named, node.args.kw_defaults, strict=True) if default}
        declared = {arg.arg: arg for arg in (*ordered, *named)}
        choices: dict[str, list[Value | UnsetType]] = {}
        for parameter in symbol.parameters:
            if (arg := declared.get(parameter.name)) is None:
                choices[parameter.name] = [Items("tuple") if parameter.kind == "rest" else Table()]
                continue
            compared = list(self._compared(symbol.path, node, arg.arg))
            hints = [*compared, getattr(defaults.get(arg), "value", None)]
            like = next((_SAMPLES.get(type(hint).__name__) for hint in hints if hint is not None), None)
            samples = self._samples(symbol.path, arg.annotation, depth) if arg.annotation else like or UNTYPED
            fitting = [each for each in compared if any(type(each) is type(sample) for sample in samples)]
            choices[parameter.name] = [*([UNSET] if parameter.optional else []), *samples[:1], *fitting, *samples[1:]]
        return choices

    def _compared(self, path: str, node: _Function, name: str) -> Iterator[Value]:
        """The constants that a parameter is held against, and the whole numbers on either side."""
        for comparison in (each for each in ast.walk(node) if isinstance(each, ast.Compare)):
            sides = [comparison.left, *comparison.comparators]
            if any(isinstance(side, ast.Name) and side.id == name for side in sides):
                for value in (each for side in sides for each in self._constants(path, side)):
                    yield from (value, value + 1, value - 1) if type(value) is int else (value,)

    def _constants(self, path: str, node: ast.expr) -> list[Value]:
        """A text that has a name of its own stays out of the tests, as it may be a secret."""
        match node:
            case ast.Constant(int() | float() | str() as value):
                return [value]
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return [value for item in items for value in self._constants(path, item)]
            case ast.Name(name):
                given = (each.value for each in self._statements(path) if name in _assigned(each))  # type: ignore[attr-defined]
                return [each.value for each in given if isinstance(each, ast.Constant) and type(each.value) is int]
        return []

    def _statements(self, path: str) -> list[ast.stmt]:
        return outline.tree.body if (outline := self._reader.outline(path)) else []

    def _samples(self, path: str, annotation: ast.expr, depth: int) -> list[Value]:
        """The most ordinary comes first. There are none of a type that is not known."""
        match annotation:
            case ast.Constant(str() as text):
                return self._samples(path, expression(text) or ast.Constant(None), depth)
            case ast.Constant():
                return [None]
            case ast.BinOp(left, ast.BitOr(), right):
                return [*self._samples(path, left, depth), *self._samples(path, right, depth)]
            case ast.Subscript(generic, inner):
                return self._generic(path, last_name(generic), getattr(inner, "elts", [inner]), depth)
        name = last_name(annotation)
        if name in _SAMPLES or name in ("Any", "object"):
            return _SAMPLES.get(name, UNTYPED)
        if name.lower() in (*_LISTS, *_TABLES):
            return self._generic(path, name, [ast.Name("str"), ast.Name("int")][name.lower() in _LISTS :], depth)
        home = path if self._class(path, name) else name and self._reader.defining(name)
        return self._objects(home, name, depth + 1) if home else []

    def _generic(self, path: str, name: str, parts: Sequence[ast.expr], depth: int) -> list[Value]:
        if name == "Literal":
            return [value for part in parts for value in self._constants(path, part)]
        columns = [self._samples(path, part, depth) for part in parts if getattr(part, "value", None) is not ...]
        if name in ("Optional", "Union"):
            return [*(value for column in columns for value in column), *([None] if name == "Optional" else [])]
        if not columns or name == "Annotated":
            return columns[0] if columns else []
        if name.lower() == "tuple" and len(columns) == len(parts):
            return [Items("tuple", row) for row in islice(zip(*columns, strict=False), 2)]
        if name.lower() in _TABLES and len(columns) == 2:
            return [Table(tuple(zip(columns[0][:1], columns[1][:1], strict=False))), Table()]
        kind = _LISTS.get(name.lower())
        return [Items(kind, tuple(columns[0][:3])), Items(kind)] if kind else []  # type: ignore[arg-type]

    def _class(self, path: str, name: str) -> ast.ClassDef | None:
        return next((n for n in self._statements(path) if isinstance(n, ast.ClassDef) and n.name == name), None)

    def _objects(self, path: str, name: str, depth: int) -> list[Value]:
        if depth > DEEPEST or (node := self._class(path, name)) is None:
            return []
        self._load(path)
        bases = [last_name(base) for base in node.bases]
        if any(base.endswith(("Enum", "Flag")) for base in bases):
            return [Member(self._type(path, name, "enum"), (each,)) for part in node.body for each in _assigned(part)]
        if constructor := self.symbols.get(f"{path}::{name}.__init__"):
            return self.made_by(self._calls(constructor, depth + 1))
        needed = [each for each in node.body if isinstance(each, ast.AnnAssign) and each.value is None]
        columns = {last_name(each.target): self._samples(path, each.annotation, depth) for each in needed}
        whole = self._type(path, name, "record" if needed else "class")
        rows = islice(combinations(columns), 2)
        return [Instance(self.serial(), whole, tuple(fields.items())) for fields in rows]


def _assigned(statement: ast.stmt) -> list[str]:
    targets = getattr(statement, "targets", [statement.target] if isinstance(statement, ast.AnnAssign) else [])
    return [target.id for target in targets if isinstance(target, ast.Name)]
