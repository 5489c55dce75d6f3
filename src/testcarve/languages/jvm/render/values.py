"""Lowers values, and keeps the variables of a test. One is declared at its first use, which tells its type."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from testcarve.languages.jvm.classes import STATIC
from testcarve.languages.jvm.render import spellings
from testcarve.languages.jvm.render.calls import Calls, simple_name
from testcarve.languages.jvm.render.making import Maker
from testcarve.languages.jvm.render.program import (
    ArrayOf,
    Cast,
    ClassOf,
    Declare,
    Do,
    Expression,
    Field,
    Folder,
    Item,
    Listed,
    Literal,
    Statement,
    UnwritableError,
    Variable,
)
from testcarve.languages.jvm.render.resources import read_from_json
from testcarve.languages.jvm.render.spellings import text
from testcarve.languages.jvm.types import NULL, OBJECT, PRIMITIVES, STRING, Type, class_named, parsed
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
    Value,
    Var,
    size,
)

ReadsBack = Callable[[Expression, Build], bool]

PATH = Type("java/nio/file/Path")
_BIG = 900  # characters
_RESERVED = """
    abstract as assert boolean break byte case catch char class const continue default do double else enum extends
    false final finally float for fun goto if implements import in instanceof int interface is it long native new
    null object package private protected public return short static super switch synchronized this throw throws
    transient true try typealias typeof val var void volatile when while folder invocation
"""
_KEYWORDS = frozenset(_RESERVED.split())
_DESCRIPTOR = re.compile(r"\[*([ZCBSIJFD]|L[\w/$]+;)")
_WIDTHS = {name: letter for letter, name in PRIMITIVES.items()}
_BITS = {"B": 7, "S": 15, "I": 31, "J": 63}
_KINDS = {"list": "list", "tuple": "frozen list", "set": "set", "frozenset": "frozen set"}
# For an interface that the usual list, set or map does not implement.
_CONCRETE = {
    "Queue": "LinkedList",
    "Deque": "LinkedList",
    "SortedSet": "TreeSet",
    "NavigableSet": "TreeSet",
    "SortedMap": "TreeMap",
    "NavigableMap": "TreeMap",
}
_UNREAD_CLOCK = "2025-01-01T00:00:00Z"


class Values:
    def __init__(self, calls: Calls, reads_back: ReadsBack) -> None:
        self.calls, self.maker, self._reads_back = calls, Maker(calls, self.lower), reads_back
        self.statements: list[Statement] = []
        self.pending: dict[str, Value] = {}
        self.variables: dict[str, Expression] = {}
        self.mock: Callable[[str, StandIn, Type], Expression] | None = None
        self.moment = _UNREAD_CLOCK
        self.is_expected = False  # the values are only compared, so the briefest collections will do
        self._taken: set[str] = set()

    def fresh_name(self, hint: str) -> str:
        hint = re.sub(r"_\d+$", "", hint)  # most of those that it is numbered after are never declared
        own = re.sub(r"_+(.)", lambda found: found[1].upper(), re.sub(r"[^a-zA-Z0-9]+", "_", hint).strip("_"))
        own = own[0].lower() + own[1:] if own[:1].isalpha() else f"value{own}"
        own = f"the{own.title()}" if own in _KEYWORDS else own
        name = next(each for each in (own, *(f"{own}{n}" for n in range(2, 9999))) if each not in self._taken)
        self._taken.add(name)
        return name

    def declare(self, hint: str, value: Expression) -> Variable:
        type = self.calls.nameable(value.type) if value.type != NULL else OBJECT
        self.statements.append(Declare(name := self.fresh_name(hint), replace(value, type=type)))
        return Variable(type, name)

    def lower(self, value: Value, want: Type = OBJECT, hint: str = "") -> Expression:
        match value:
            case None:
                return Literal(NULL, "", None)
            case bool():
                return Literal(Type(":Z"), "Z", str(value).lower())
            case int() | float():
                usual = "D" if isinstance(value, float) else "I" if value.bit_length() < 32 else "J"
                return _number(want.letter if want.letter in ("B", "S", "I", "J", "F", "D") else usual, repr(value))
            case Number(own, width):
                return _number(_WIDTHS.get(width, "D"), own)
            case str():
                return _number("C", value) if want.letter == "C" else text(value)
            case Var(name, path):
                return self.follow(self._variable(name, OBJECT if path else want), path)
            case Member(type, (member,)):
                return self._constant(class_named(type), member)
            case Named(name):
                return (
                    self._constant(*class_named(name).rsplit("$", 1))
                    if "." in name.partition(":")[2]
                    else self._missing(name)
                )
            case Items(kind, items):
                return self._listed(_KINDS[kind], items, want, hint)
            case Table(entries):
                return self._listed("map", [part for entry in entries for part in entry], want, hint)
            case Bytes(latin1):
                return self._bytes(latin1)
            case Known():
                return self._known(value, want, hint)
            case Build():
                return self._built(value, want, hint)
            case Temp(path, as_text):
                return self._temporary(path, as_text)
            case Joined((first, *rest)):
                joined = self.lower(first)
                for part in rest:
                    joined = self.calls.library(
                        "java/lang/String.concat(Ljava/lang/String;)", self.lower(part), on=joined
                    )
                return joined
        raise UnwritableError(f"one of its values, a {type_name(value)}, cannot be written for the JVM")

    def follow(self, value: Expression, path: Sequence[Access]) -> Expression:
        for access in path:
            value = self._step(value, access)
        return value

    def cast(self, value: Expression, name: str) -> Expression:
        """Only if it is not known to be one."""
        if self.calls.classes.seen_as(value.type, name):
            return value
        file = self.calls.classes.get(self.calls.named(name).name)
        return Cast(Type(name, (Type("*"),) * len(file.generic.variables if file else ())), value)

    def _missing(self, name: str) -> Expression:
        raise UnwritableError(f"it needs {name}, which is no constant")

    def _variable(self, name: str, want: Type) -> Expression:
        if name not in self.variables and name in self.pending:
            value, was_expected, self.is_expected = self.pending.pop(name), self.is_expected, False
            if isinstance(value, StandIn) and self.mock:
                self.mock(name, value, want)
            else:
                made = self.lower(value, want, name)
                self.variables[name] = (
                    made if isinstance(made, Variable | Literal | Field) else self.declare(name, made)
                )
            self.is_expected = was_expected
        if name not in self.variables:
            raise UnwritableError("one of its objects is used before it is made")
        return self.variables[name]

    def _step(self, value: Expression, access: Access) -> Expression:
        calls, how, key = self.calls, access.how, access.key
        if how == "type":  # the class that has the next step
            name = class_named(str(key))
            return self.cast(value, name) if calls.classes.can_name(name, calls.style.package) else value
        if how in ("index", "length") and value.type.name == "[":
            return Item(
                value.type.args[0] if how == "index" else Type(":I"), value, key if isinstance(key, int) else None
            )
        is_error = how == "text" and calls.classes.seen_as(value.type, "java/lang/Throwable")
        own = str(key)
        names = {
            "field": (own, f"get{own[:1].upper()}{own[1:]}", f"is{own[:1].upper()}{own[1:]}"),
            "method": (own,),
            "index": ("get",),
            "length": ("size",),
            "text": ("getMessage" if is_error else "toString",),
        }.get(how, ())
        members = [
            found for name in names for found in calls.usable(value.type, name) if not found.member.access & STATIC
        ]
        if method := next((f for f in members if not f.member.is_field and f.member.arity == (how == "index")), None):
            return calls.call(method, value, [partial(self.lower, key)] * (how == "index"))
        if field := next((found for found in members if found.member.is_field), None):
            type = field.member.generic.result.given(field.bindings or {})
            return Field(field.member.erased.result if type.is_open else type.plain, field.owner.name, own, value)
        raise UnwritableError(f"its {simple_name(value.type.name)} does not show its {key or how} to a test")

    def _constant(self, owner: str, name: str) -> Expression:
        fields = (each for each in self.calls.usable(self.calls.named(owner), name) if each.member.is_field)
        if (found := next(fields, None)) is None:
            raise UnwritableError(f"{simple_name(owner)} has no constant {name}")
        is_object = bool(found.owner.kotlin) and name in ("INSTANCE", "Companion")
        return Field(found.member.generic.result, found.owner.name, name, None, is_object)

    def _listed(self, kind: str, items: Sequence[Value], want: Type, hint: str) -> Expression:
        calls, is_map = self.calls, kind.endswith("map")
        view = calls.classes.seen_as(want, "java/util/Map" if is_map else "java/lang/Iterable")
        wanted = [it.plain for it in view.args] if view and view.args else [OBJECT] * (1 + is_map)
        parts = [self.lower(item, wanted[at % len(wanted)]) for at, item in enumerate(items)]
        declared = view.args if view and view.args else [Type("*")] * len(wanted)
        types = tuple(self._common(parts[at :: len(wanted)], each) for at, each in enumerate(declared))
        type = Type(f"java/util/{kind.split()[-1].title()}", types)
        kind = f"frozen {kind.split()[-1]}" if self.is_expected else kind
        listed = Listed(type, kind, tuple(parts))  # type: ignore[arg-type]
        needs_puts = (
            any(part.type == NULL for part in parts)
            or len(parts) > (20 if "frozen" in kind else 2)
            or calls.style.release < 9
        )
        made = self._put(listed, hint) if is_map and parts and needs_puts and not calls.style.is_kotlin else listed
        if not want.is_class or calls.classes.seen_as(type, want.name) or self.is_expected:
            return made
        own = f"java/util/{_CONCRETE[name]}" if (name := simple_name(want.name)) in _CONCRETE else want.name
        is_order_kept = "list" in kind or simple_name(own).startswith("Tree")
        given = replace(listed, kind=f"frozen {kind.split()[-1]}") if made is listed and is_order_kept else made
        return calls.library(f"{own}.<init>(Ljava/util/{'Map' if is_map else 'Collection'};)", given, want=want)

    def _common(self, parts: Sequence[Expression], declared: Type) -> Type:
        """The type of the items: the declared one, unless that leaves it open."""
        if not declared.is_open and declared.name != "*":
            return declared.plain
        types = {self.calls.nameable(part.type.boxed) for part in parts if part.type != NULL}
        return types.pop() if len(types) == 1 else OBJECT

    def _put(self, listed: Listed, hint: str) -> Expression:
        """Java has no literal that keeps the order of a map."""
        variable = self.declare(hint or "map", Listed(listed.type, "map", ()))
        for pair in zip(listed.items[::2], listed.items[1::2], strict=True):
            put = self.calls.library("java/util/Map.put(Ljava/lang/Object;Ljava/lang/Object;)", *pair, on=variable)
            self.statements.append(Do(put))
        return variable

    def _bytes(self, latin1: str) -> Expression:
        if len(latin1) > 1 and re.fullmatch(r"[ -~\n\t\r]+", latin1):
            charset = self._constant("java/nio/charset/StandardCharsets", "UTF_8")
            return self.calls.library("java/lang/String.getBytes(Ljava/nio/charset/Charset;)", charset, on=text(latin1))
        return ArrayOf(
            parsed("[B").result, "[B", tuple(_number("B", str((ord(each) + 128) % 256 - 128)) for each in latin1)
        )

    def _known(self, known: Known, want: Type, hint: str) -> Expression:
        calls = self.calls
        match known.kind, known.args:
            case "array", (str(descriptor), Items(items=items)) if descriptor.startswith("["):
                type = self._described(descriptor)
                inner = want.args[0].plain if want.name == "[" and want.args[0].erased == type.args[0] else type.args[0]
                return ArrayOf(type, descriptor, tuple(self.lower(item, inner) for item in items))
            case "java.lang.Class", (str(descriptor),):
                return ClassOf(Type("java/lang/Class", (self._described(descriptor).boxed,)), descriptor)
            case "chars", (str(chars),):
                return calls.library("java/lang/String.toCharArray()", on=text(chars))
            case "frozen", (Table(entries),):
                return self._listed("frozen map", [part for entry in entries for part in entry], want, hint)
            case "path", (path,):
                return calls.library(
                    "java/nio/file/Paths.get(Ljava/lang/String;[Ljava/lang/String;)",
                    self.lower(path),
                    no_more("java/lang/String"),
                )
            case "java.io.File", (Temp(path),):
                return calls.library("java/nio/file/Path.toFile()", on=self._temporary(path, False))
            case "java.time.Clock", (zone, instant):
                stopped = self.lower(instant or Known("java.time.Instant", (self.moment,)))
                return calls.library(
                    "java/time/Clock.fixed(Ljava/time/Instant;Ljava/time/ZoneId;)", stopped, self.lower(zone)
                )
        return spellings.spelt(known, want, calls, self.lower)

    def _described(self, descriptor: str) -> Type:
        if not _DESCRIPTOR.fullmatch(descriptor):
            raise UnwritableError("its recording names no type")
        if name := re.search(r"L(.*);", descriptor):
            self.calls.named(name[1])
        return parsed(descriptor).result

    def _temporary(self, path: str, as_text: bool) -> Expression:
        if ".." in path.split("/") or path.startswith("/"):
            raise UnwritableError("it uses a path outside its temporary folder")
        found: Expression = Folder(PATH)
        found = self.calls.library(f"{PATH.name}.resolve(Ljava/lang/String;)", text(path), on=found) if path else found
        return self.calls.library(f"{PATH.name}.toString()", on=found) if as_text else found

    def _built(self, build: Build, want: Type, hint: str) -> Expression:
        name, state = class_named(build.type), {field.lstrip("#"): value for field, value in build.named}
        if self.calls.classes.seen_as(Type(name), "java/lang/Throwable"):
            return self._error(name, build.args[0] if build.args else None, state)
        if size(build) > _BIG and self.calls.style.json:
            try:
                if self._reads_back(read := read_from_json(build, self.calls.named(name), self.calls), build):
                    return read
            except UnwritableError:
                pass  # it holds more than data, so it gets its constructor
        made, complete = self.maker.make(name, state, want)
        before, self.statements = self.statements, []
        variable = Variable(self.calls.nameable(made.type), self.fresh_name(hint or simple_name(name)))
        try:
            setting = complete(variable)
        finally:
            self.statements = before + self.statements
        if not setting:
            self._taken.remove(variable.name)
            return made
        self.statements += [Declare(variable.name, replace(made, type=variable.type)), *setting]
        return variable

    def _error(self, name: str, message: Value, state: dict[str, Value]) -> Expression:
        """By the fields of its own class, or else by its message."""
        constructors = sorted(self.calls.usable(self.calls.named(name), "<init>"), key=lambda found: found.member.arity)
        telling = [each for each in constructors if STRING in each.member.erased.parameters[:1] and message is not None]
        if state or not constructors:
            return self.maker.make(name, state, OBJECT)[0]
        chosen = (telling or constructors)[0]
        args = [
            message if type == STRING and at == 0 else 0 if type.primitive else None
            for at, type in enumerate(chosen.member.erased.parameters)
        ]
        return self.calls.call(chosen, None, [partial(self.lower, each) for each in args])


def no_more(item: str) -> ArrayOf:
    """For a last parameter that takes any number."""
    return ArrayOf(Type("[", (Type(item),)), f"[L{item};", ())


def type_name(value: object) -> str:
    return type(value).__name__.lower()


def _number(letter: str, written: str) -> Literal:
    """Nothing of a trace but a number can get through."""
    if letter in "FD":
        special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(written)
        if special or re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", written):
            return Literal(Type(f":{letter}"), letter, special or repr(float(written)))
    elif (
        len(written) == 1
        if letter == "C"
        else re.fullmatch(r"-?\d{1,19}", written)
        and -(2 ** _BITS.get(letter, 0)) <= int(written) < 2 ** _BITS.get(letter, 0)
    ):
        return Literal(Type(f":{letter}"), letter, written)
    raise UnwritableError(f"one of its values is no {PRIMITIVES[letter]}")
