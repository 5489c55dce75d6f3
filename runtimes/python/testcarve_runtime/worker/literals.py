"""Writes down a replayed value, if a test can spell it and compare it with `==`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from testcarve_runtime.kinds import Kind
from testcarve_runtime.redaction import Redactor
from testcarve_runtime.secret_forms import decode_base64
from testcarve_runtime.snapshot import Snapshot
from testcarve_runtime.spellings import SPELLINGS
from testcarve_runtime.worker.named_texts import named_texts
from testcarve_runtime.world import World

_PRIVATE = re.compile(r"\b_[A-Za-z]\w*")
_STAND_IN = re.compile(r"Mock (?:name|spec|id)='")
_LARGEST_FILE = 50_000
_MOST_FILES = 500
_BUDGET = 20_000
_INCOMPARABLE = {
    "iterator", "text_stream", "byte_stream", "partial", "lock", "reentrant_lock", "logger", "database", "view"
}  # fmt: skip


class NoLiteralError(Exception):
    pass


class Sieve(Redactor):
    """Refuses text that must not be copied into a test: a sandbox path, a mock's repr, a private name, a secret.

    No real secret enters the sandbox but those in the project's own files.
    """

    def __init__(self, names: list[str]) -> None:
        super().__init__(b"", names)
        self.source = ""
        self.files = ""
        self.test = ""
        self.constants: list[str] = []
        self.private_names: set[str] = set()
        self.sandbox = "\0"
        self.temp = "\0"  # the test's own temporary folder, which it can name
        self.strict = False

    def study(self, project: str, modules: Iterable[Any]) -> None:
        """Learn from the project's loaded modules, and from its small data files, which may be its configuration."""
        modules = list(modules)
        constants = [(n, v) for module in modules for n, v in list(vars(module).items()) if type(v) is str]
        constants += named_texts(project, self)
        self.constants = [secret for n, v in constants for secret in self.secrets_in(v, n) if len(secret) > 5]
        self.source = source = "".join(Path(module.__file__).read_bytes().decode("latin-1") for module in modules)
        paths = (path for path in Path(project).rglob("*") if path.suffix != ".py" and path.is_file())
        small = islice((path for path in paths if path.stat().st_size < _LARGEST_FILE), _MOST_FILES)
        self.files = "".join(path.read_bytes().decode("latin-1") for path in small)
        defined = re.findall(r"(?:\.|def |class |^ +)(_[A-Za-z]\w*)", source, re.MULTILINE)
        self.private_names = set(defined) - set(re.findall(r"= [\"'](_\w+)[\"']", source))

    def text(self, value: str, name: str | None = None) -> str:
        if self.strict:
            if self.sandbox in value.replace(self.temp, "") or _STAND_IN.search(value):
                raise NoLiteralError
            if "_" in value and any(n in self.private_names and n not in self.test for n in _PRIVATE.findall(value)):
                raise NoLiteralError
            if any(
                secret not in self.test and ascii(secret)[1:-1] not in self.test for secret in self._real(value, name)
            ):
                raise NoLiteralError
        return value

    def masked(self, value: str) -> str:
        """A page is still worth checking if a null stands for each part of it that must not be copied."""
        for secret in {self.sandbox, *self._real(value, None)}:
            value = value if secret in self.test else value.replace(secret, "\0")
        return value.encode(errors="replace").decode()

    def _real(self, value: str, name: str | None) -> Iterator[str]:
        """What is made from a stand-in is no secret. It may be made from a real one only if the project holds any."""
        yield from (secret for secret in self.constants if secret in value)
        yield from self.secrets_in(value) if self.constants else ()
        for secret in self.secrets_in(value, name):
            password = (decode_base64(secret) or "").partition(":")[2]
            if secret in self.source or secret in self.files or (password and password in self.source + self.files):
                yield password or secret

    def data(self, value: bytes, name: str | None = None) -> bytes:
        self.text(value.decode("latin-1"), name)
        return value


class Literal(Snapshot):
    def __init__(self, world: World, variables: dict[int, str], lenient: bool) -> None:
        super().__init__(world, _BUDGET)
        self._variables = variables
        self._lenient = lenient

    def take(self, value: Any, name: str | None = None) -> Any:
        try:
            node = super().take(value, name)
            if type(node) is dict and (node["t"] in ("cut", "closure", "bound") or node.get("kind") in _INCOMPARABLE):
                raise NoLiteralError
            if type(node) is dict and node["t"] in ("foreign", "error"):
                raise NoLiteralError
        except NoLiteralError:
            if id(value) in self._variables:
                return {"t": "var", "name": self._variables[id(value)]}
            if self._lenient:
                return {"t": "varying"}
            raise
        return node

    def shared(self, value: Any, node: dict[str, Any]) -> None:
        """Equality does not see aliases. A cycle runs into the limit on depth."""

    def other(self, value: Any, kind: Kind, name: str | None) -> Any:
        if kind.name in SPELLINGS or kind.form == "enum" or issubclass(kind.cls, type):
            return super().other(value, kind, name)
        if (holder := self.world.holder_of(value)) and not holder.partition(":")[2].startswith("_"):
            return {"t": "named", "name": holder}
        if id(value) in self._variables and self._depth > 1:
            raise NoLiteralError
        if kind.content is not None and kind.form != "tuple" and _equals(kind.cls) is kind.content.__eq__:
            return self.take(kind.content(value) if kind.content is not str else str.__str__(value), name)
        fields = dict(kind.state(value))
        is_plain_record = kind.form in ("record", "tuple") and not any(f.startswith("_") for f in kind.fields)
        if not (is_plain_record or kind.name in self.world.taught) or _equals(kind.cls) is object.__eq__:
            raise NoLiteralError
        wanted = fields if kind.name in self.world.taught else [name for name in kind.fields if name in fields]
        return {
            "t": "instance",
            "id": self._depth,
            "type": kind.name,
            "fields": self.pairs((n, fields[n]) for n in wanted),
        }


def _equals(cls: Any) -> Callable[..., Any]:
    return cls.__eq__  # type: ignore[no-any-return]


def literal(world: World, value: Any, variables: dict[int, str], name: str | None = None, lenient: bool = False) -> Any:
    """With `lenient`, what cannot be spelt matches anything."""
    assert isinstance(world.redactor, Sieve)
    world.redactor.strict = True
    try:
        return Literal(world, variables, lenient).take(value, name)
    finally:
        world.redactor.strict = False
