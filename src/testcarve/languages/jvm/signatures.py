"""Makes up calls from the types of a method's parameters, where no run has been recorded."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from msgspec import UNSET, UnsetType

from testcarve.carve.guessing import DEEPEST, Guesses
from testcarve.languages.jvm.classes import ENUM, INTERFACE, Classes, ClassFile
from testcarve.languages.jvm.detecting import LANGUAGE
from testcarve.languages.jvm.lab import Lab
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.render.calls import split
from testcarve.languages.jvm.types import Type, trace_name
from testcarve.model.evidence import Evidence
from testcarve.model.trace import FORMAT, Call, Header, Source, Symbol
from testcarve.model.values import Foreign, Instance, Items, Known, Member, Table, Value
from testcarve.verify.sandbox import Sandbox

_WHOLE: list[Value] = [3, 0, -1, 100]
_BY_LETTER: dict[str, list[Value]] = {
    "Z": [True, False],
    "C": ["a", "7", " "],
    "F": [2.5, 0.0, -1.5],
    "D": [2.5, 0.0, -1.5],
}
_TEXTS = {
    "java.math.BigDecimal": ("12.50", "0", "-3"),
    "java.math.BigInteger": ("3", "0", "-1"),
    "java.time.Duration": ("PT1H30M", "PT0S"),
    "java.time.Instant": ("2024-02-28T09:30:00Z",),
    "java.time.LocalDate": ("2024-02-28", "2024-03-02"),
    "java.time.LocalDateTime": ("2024-02-28T09:30",),
    "java.util.UUID": ("00000000-0000-4000-8000-000000000001",),
}


def guessed_evidence(project: JvmProject, paths: Sequence[str]) -> Evidence:
    with (
        Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox,
        closing(Lab(project, sandbox)) as lab,
    ):
        guesser = _Guesser(lab)
        wanted = [symbol for path in paths for symbol in guesser.symbols_of(path) if not symbol.generated]
        histories = [
            each
            for symbol in wanted
            if not symbol.private and symbol.role != "closure"
            for each in guesser.histories(symbol, 0)
        ]
    return guesser.evidence(histories, Header(FORMAT, LANGUAGE, root=f"{project.root}/"))


class _Guesser(Guesses):
    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab, self._classes = lab, Classes(lab.describe)

    def symbols_of(self, path: str) -> list[Symbol]:
        if path not in self.sources:
            self.sources[path] = Source(path, self._lab.project.outline(path).package, "")
            self.symbols |= {each.id: each for each in self._lab.ask({"do": "symbols", "paths": [path]}, list[Symbol])}
        return [symbol for symbol in self.symbols.values() if symbol.path == path]

    def histories(self, symbol: Symbol, depth: int) -> Iterator[list[Call]]:
        owner, name, descriptor = split(symbol.signature)
        member = next(f.member for f in self._classes.members(Type(owner), name) if f.member.descriptor == descriptor)
        receiver: Value | UnsetType = UNSET
        if symbol.role == "constructor":
            receiver = Instance(self.serial(), trace_name(owner), whole_history=True)
        elif symbol.role == "method" and (receiver := next(iter(self._values(Type(owner), depth)), None)) is None:
            return
        choices = {
            it.name: self._values(type, depth)
            for it, type in zip(symbol.parameters, member.generic.parameters, strict=False)
        }
        yield from self.histories_of(symbol, receiver, choices, is_helper=depth > 0)

    def _values(self, type: Type, depth: int) -> list[Value]:
        name, args = type.plain.name, [self._values(each, depth)[:3] for each in type.args if each.name != "*"]
        if type.letter or name in ("java/lang/String", "java/lang/CharSequence", "java/lang/Object"):
            return _BY_LETTER.get(type.letter, _WHOLE) if type.letter else ["example", "", "Two words"]
        if texts := _TEXTS.get(kind := name.replace("/", ".")):
            return [Known(kind, (text,)) for text in texts]
        if name == "[":
            return [Known("array", (type.descriptor, Items("list", items))) for items in (tuple(args[0]), ())]
        if kind in ("java.util.List", "java.util.Collection", "java.lang.Iterable", "java.util.Set"):
            return [Items("set" if kind.endswith("Set") else "list", items) for items in (*map(tuple, args), ())]
        if kind == "java.util.Map":
            return [*([Table(tuple(zip(*args, strict=False)))] if len(args) == 2 else []), Table()]
        file = self._classes.get(name)
        return self._objects(file, depth) if file and self._classes.can_name(name) and depth < DEEPEST else []

    def _objects(self, file: ClassFile, depth: int) -> list[Value]:
        """An interface gets a mock that has no answers."""
        name, own = trace_name(file.name), f"L{file.name};"
        if file.access & ENUM:
            constants = [each.name for each in file.members if each.access & ENUM]
            return [Member(name, (each,)) for each in constants[:4]]
        if constant := next(
            (each.name for each in file.members if (each.name, each.descriptor) == ("INSTANCE", own)), ""
        ) or file.name.endswith("$Companion"):
            return [Instance(self.serial(), name, name=name if constant is True else f"{name}.{constant}")]
        constructors = (
            [s for s in self.symbols_of(file.source) if s.signature.startswith(f"{file.name}.<init>") and not s.private]
            if file.source
            else []
        )
        made = self.made_by(history for each in constructors for history in self.histories(each, depth + 1))
        return made or [Foreign(self.serial(), name)] * bool(file.access & INTERFACE)
