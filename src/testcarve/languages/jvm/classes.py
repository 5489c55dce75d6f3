"""What the project's classes and its libraries' offer. A worker reads each class file when it is first needed."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from testcarve.languages.jvm.types import OBJECT, Signature, Type, class_named, parsed, trace_name

PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, VARARGS = 1, 2, 4, 8, 0x10, 0x80
INTERFACE, ABSTRACT, SYNTHETIC, ENUM = 0x200, 0x400, 0x1000, 0x4000
CONSTRUCTOR, CONTINUATION = "<init>", "kotlin/coroutines/Continuation"


class Member(Struct, frozen=True):
    """A field, a method or a constructor."""

    name: str
    descriptor: str
    access: int
    signature: str | None = None
    annotations: frozenset[str] = frozenset()
    throws: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    assigns: dict[str, int | str | None] = {}  # by field: the number of a parameter, the text of a constant, or neither

    @property
    def is_field(self) -> bool:
        return not self.descriptor.startswith("(")

    @property
    def erased(self) -> Signature:
        return parsed(self.descriptor)

    @property
    def generic(self) -> Signature:
        """A signature leaves out the parameters that a compiler adds."""
        found = parsed(self.signature or self.descriptor)
        return found if len(found.parameters) == len(self.erased.parameters) else self.erased

    @property
    def suspends(self) -> bool:
        return f"{CONTINUATION};)" in self.descriptor

    @property
    def arity(self) -> int:
        return len(self.erased.parameters) - self.suspends


class ClassFile(Struct, frozen=True):
    name: str
    access: int
    base: str | None
    interfaces: tuple[str, ...]
    signature: str | None
    outer: str  # `?` for a local or anonymous class
    source: str  # empty unless it is the project's
    annotations: frozenset[str]
    kotlin: int  # 1 for a class, and more for the functions of a file
    release: int
    members: tuple[Member, ...]

    @property
    def generic(self) -> Signature:
        supertypes = tuple(Type(each) for each in (self.base, *self.interfaces) if each)
        return parsed(self.signature) if self.signature else Signature({}, supertypes, OBJECT)


class Found(NamedTuple):
    """A member, as it is seen on some type."""

    owner: ClassFile
    member: Member
    bindings: Mapping[str, Type] | None  # of the owner's variables; None if it is used raw


class Classes:
    """It can be pickled, and then knows only those that it has been asked for."""

    def __init__(self, describe: Callable[[str], ClassFile | None] | None = None) -> None:
        self.describe = describe
        self._known: dict[str, ClassFile | None] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"describe": None}

    def get(self, name: str) -> ClassFile | None:
        if name not in self._known and self.describe is not None and Type(name or ":").is_class:
            self._known[name] = self.describe(name)
        return self._known.get(name)

    def supertypes(self, type: Type) -> Iterator[Type]:
        """Itself first, then the nearest, with their arguments."""
        seen = {type.plain.name}
        for each in (waiting := [type.plain]):
            yield each
            if (file := self.get(each.name)) is not None:
                bindings = self._bindings(file, each)
                above = [it.erased if bindings is None else it.given(bindings) for it in file.generic.parameters]
                waiting += (it for it in above if it.name not in seen)
                seen.update(it.name for it in above)

    def seen_as(self, type: Type, name: str) -> Type | None:
        return OBJECT if name == OBJECT.name else next((it for it in self.supertypes(type) if it.name == name), None)

    def members(self, type: Type, name: str | None = None) -> Iterator[Found]:
        """Without those that a nearer one overrides."""
        seen = set()
        for each in self.supertypes(type):
            for member in file.members if (file := self.get(each.name)) else ():
                is_inherited = each.name != type.name and member.name == CONSTRUCTOR
                key = member.name, member.descriptor.partition(")")[0]
                if file and name in (None, member.name) and key not in seen and not is_inherited:
                    seen.add(key)
                    yield Found(file, member, self._bindings(file, each))

    def can_name(self, name: str, package: str | None = None) -> bool:
        """From a test in this package, given as its folder, or else in the class's own."""
        file = self.get(name)
        is_open = file is not None and not file.access & SYNTHETIC and _is_open(file.access, file, package)
        return is_open and file is not None and (not file.outer or self.can_name(file.outer, package))

    def can_use(self, found: Found, package: str | None) -> bool:
        access = found.member.access
        is_hidden = access & SYNTHETIC or (access & PROTECTED and found.owner.kotlin)
        return not is_hidden and _is_open(access, found.owner, package)

    def _bindings(self, file: ClassFile, type: Type) -> dict[str, Type] | None:
        variables = file.generic.variables
        return dict(zip(variables, type.args, strict=True)) if len(variables) == len(type.args) else None


class PublicNames(Mapping[str, str]):
    """For a `Catalog`. An error that no test can name is expected by the nearest class above it."""

    def __init__(self, classes: Classes) -> None:
        self._classes = classes

    def __getitem__(self, name: str) -> str:
        classes, own = self._classes, class_named(name or "")
        owner, _, member = own.rpartition("$")
        if classes.get(own) is None:
            usable = (found for found in classes.members(Type(owner or ":"), member) if classes.can_use(found, None))
            internal = (
                found
                for found in classes.members(Type(owner or ":"))
                if found.member.name.startswith((f"{member}$", f"{member}-"))
            )
            if classes.can_name(owner) and (any(usable) or any(internal)):
                return name
        elif classes.can_name(own):
            return name
        elif classes.seen_as(Type(own), "java/lang/Throwable"):
            return trace_name(next(each.name for each in classes.supertypes(Type(own)) if classes.can_name(each.name)))
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        """They are only ever looked up."""
        return iter(())

    def __len__(self) -> int:
        return 0


def _is_open(access: int, owner: ClassFile, package: str | None) -> bool:
    is_near = bool(owner.source) and package in (None, owner.name.rpartition("/")[0])
    return bool(access & PUBLIC) or (is_near and not access & PRIVATE)
