"""Asks Node what a text holds, without running it."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from testcarve.languages.javascript import runtime
from testcarve.model.coverage import Arc
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.trace import Symbol

T = TypeVar("T")


class Read(msgspec.Struct, frozen=True):
    error: str = ""
    digest: str = ""
    symbols: tuple[Symbol, ...] = ()  # as the recorder has them
    literals: tuple[str, ...] = ()
    source: str = ""


class Titled(msgspec.Struct, frozen=True):
    title: str
    key: str  # empty unless it was generated


class Style(msgspec.Struct, frozen=True):
    quote: str = '"'
    semicolons: bool = True
    indent: str = "  "
    word: str = "it"


class Imports(msgspec.Struct, frozen=True):
    """What a file of tests imports and declares."""

    problem: str = msgspec.field(default="", name="error")  # why it does not parse
    is_module: bool = False
    names: tuple[str, ...] = ()
    imports: tuple[tuple[str, str, str], ...] = ()  # the specifier, the export and its local name
    imports_end: int = 0  # their last line
    tests: tuple[Titled, ...] = ()
    style: Style = Style()


class Arcs(msgspec.Struct):
    error: str = ""
    lines: frozenset[int] = frozenset()
    branches: frozenset[Arc] = frozenset()


def ask(what: str, sources: Sequence[tuple[str, bytes]], answer: type[T], name: str = "") -> list[T]:
    """One answer for each path and content. runtimes/node/src/units.ts says what can be asked."""
    if not sources:
        return []
    node = runtime.find_node()
    requests = ({"do": what, "path": p, "source": c.decode(errors="replace"), "name": name} for p, c in sources)
    lines = msgspec.json.Encoder().encode_lines(requests)
    done = subprocess.run([node, runtime.DIVIDER], input=lines, capture_output=True, env={})
    if done.returncode:
        raise TestcarveError(
            f"{node} could not read the project's files: {done.stderr.decode(errors='replace')[-400:]}"
        )
    return msgspec.json.Decoder(answer).decode_lines(done.stdout)


def symbols_of(root: Path, path: str) -> Read:
    return ask("symbols", [(path, (root / path).read_bytes())], Read)[0]


def imports_of(sources: Sequence[tuple[str, bytes]]) -> list[Imports]:
    return ask("layout", sources, Imports)


def arcs_of(sources: Sequence[tuple[str, bytes]]) -> list[Arcs]:
    return ask("arcs", sources, Arcs)


def literals_in(path: str, content: bytes) -> tuple[str, ...]:
    """Its texts and numbers."""
    return ask("literals", [(path, content)], Read)[0].literals


def restyled(path: str, text: str, style: Style) -> str:
    """The text is as the renderer writes it."""
    if not text or style == Style(word=style.word):
        return text
    return ask("restyle", [(path, text.encode())], Read, msgspec.json.encode(style).decode())[0].source or text


def why_no_stop(root: Path, path: str, line: int) -> str:
    return ask("stop", [(path, (root / path).read_bytes())], Read, str(line))[0].error


def checked_condition(text: str) -> str:
    """On one line, since it goes into the program's."""
    text = " ".join(text.splitlines())
    wrapped = (f"async function* f() {{ {before}{text}{after} }}" for before, after in ("()", "[]"))
    for found in ask("symbols", [("when.js", each.encode(errors="replace")) for each in wrapped], Read):
        if found.error:
            reason = found.error.rpartition(" (")[0]
            raise UsageError(f"--when is no JavaScript expression ({reason}); write one such as 'amount > 100'")
    return text
