"""The names of one file of tests: what it imports, and what its block must set up."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from testcarve.languages.javascript.reading import Imports
from testcarve.languages.javascript.render.code import UnwritableError

GLOBAL = "globalThis"
RESERVED = frozenset(
    """arguments await break case catch class const continue debugger default delete do else enum eval export extends
    false finally for function if implements import in instanceof interface let new null package private protected
    public return static super switch this throw true try typeof undefined var void while with yield
    afterEach assert beforeEach console describe environment error expect exports fetch folder it jest mock module
    observer process require resolve response result send clientOf answerWith sinon stopClock test vi""".split()  # noqa: SIM905
)
_OURS = frozenset(
    {"afterEach", "assert", "beforeEach", "describe", "expect", "it", "jest", "mock", "sinon", "test", "vi"}
)


@dataclass(frozen=True)
class Exports:
    """What the survey has found of the project's modules."""

    classes: frozenset[str] = frozenset()  # as a test names them
    defaults: Mapping[str, str] = field(default_factory=dict)  # by module, the name of its default export
    es_modules: frozenset[str] = frozenset()


class Scope:
    def __init__(
        self, exports: Exports, specifier: Callable[[str], str], is_module: bool, existing: Imports | None = None
    ) -> None:
        """`specifier` says how the file names a module of the project."""
        self.exports, self.is_module = exports, is_module
        self.needs: set[str] = (
            set()
        )  # of answering, builtins, client, clock, environment, folder, mocks, stopClock and working folder
        self._specifier, self._own = specifier, set[str]()
        self._had = {(source, name): local for source, name, local in existing.imports} if existing else {}
        self._locals = dict(self._had)
        self.taken = set(existing.names if existing else ())
        self._shared: dict[tuple[str, str], None] = {}
        self.private: dict[tuple[str, str], None] | None = None  # if set, the project's modules go here instead

    def imported(self, source: str, name: str, wanted: str = "") -> str:
        """`name` may be `default`, which for CommonJS is the whole module."""
        if (source, name) not in self._locals:
            wanted = wanted or name
            choices = (f"{wanted}{number if number > 1 else ''}" for number in range(1, 10_000))
            reserved = RESERVED if source in self._own else RESERVED - _OURS
            self._locals[source, name] = next(n for n in choices if n not in self.taken and n not in reserved)
            self.taken.add(self._locals[source, name])
        (self.private if self.private is not None and source in self._own else self._shared)[source, name] = None
        return self._locals[source, name]

    def named(self, name: str) -> str:
        module, _, dotted = name.rpartition(":")
        first, *rest = dotted.split(".")
        if not all(map(is_identifier, (first, *rest))) or not (module == GLOBAL or "." in posixpath.basename(module)):
            raise UnwritableError(f"it needs {dotted}, which has no public name")
        if module != GLOBAL:
            self._own.add(source := self._specifier(module))
            first = self.imported(source, "default" if self.exports.defaults.get(module) == first else first, first)
        return ".".join((first, *rest))

    def import_lines(self) -> list[str]:
        """Node's modules, then libraries, then the project's."""
        new = (each for each in self._shared if each not in self._had)
        groups = self.grouped(
            sorted(new, key=lambda each: (each[0] in self._own, not each[0].startswith("node:"), each))
        )
        return [line for source, names in groups.items() for line in self._lines(source, names)]

    def grouped(self, imports: Iterable[tuple[str, str]]) -> dict[str, dict[str, str]]:
        groups: dict[str, dict[str, str]] = {}
        for source, name in imports:
            groups.setdefault(source, {})[name] = self._locals[source, name]
        return groups

    def _lines(self, source: str, names: dict[str, str]) -> Iterable[str]:
        whole, parts = names.get("default"), {name: own for name, own in names.items() if name != "default"}
        if "*" in parts:  # with or without esModuleInterop, this is how TypeScript takes a module of Node's
            own = parts.pop("*")
            line = f"import * as {own} from {quoted(source)};" if self.is_module else None
            return [line or f"const {own} = require({quoted(source)});", *self._lines(source, parts)][: 1 + bool(parts)]
        listed = pattern(parts, " as " if self.is_module else ": ") if parts else None
        if self.is_module:
            return [f"import {', '.join(filter(None, (whole, listed)))} from {quoted(source)};"]
        return [f"const {each} = require({quoted(source)});" for each in (whole, listed) if each]


def is_identifier(name: str) -> bool:
    return name.replace("$", "_").isidentifier()


def pattern(names: Mapping[str, str], joint: str = ": ") -> str:
    return f"{{ {', '.join(name if name == own else f'{name}{joint}{own}' for name, own in names.items())} }}"


def quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    escapes = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", quote: f"\\{quote}"}
    return quote + "".join(escapes.get(c) or (c if c.isprintable() else f"\\u{{{ord(c):x}}}") for c in text) + quote
