"""Reads and edits classes of tests, and a model's pieces of them."""

import re
from collections.abc import Iterable
from pathlib import Path
from textwrap import dedent, indent
from typing import NamedTuple

from testcarve.languages.jvm import editing
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.jvm.syntax import child, inside, parse, text_of
from testcarve.languages.replacing import replaced
from testcarve.languages.written_tests import Assertions, WrittenTest, cut_out, parsing_text
from testcarve.model.advice import Add, Edit, Replace
from testcarve.model.errors import UsageError

_FORBIDDEN = {
    "starts or ends a process": r"\b(ProcessBuilder|Runtime\s*\.\s*getRuntime|System\s*\.\s*exit|exitProcess)\b",
    "evaluates text": r"\b(ScriptEngine\w*|URLClassLoader|defineClass|Unsafe|loadLibrary)\b|\bClass\s*\.\s*forName\b",
    "deletes files": r"\bFiles\s*\.\s*delete|\.\s*delete(Recursively|OnExit|Directory)?\(\s*\)",
    "reads .env": r"[\"/]\.env(rc|\.\w+)?\"",
    "opens the network": r"\b(new\s+|=\s*)(Server|Datagram)?Socket\s*\("
    r"|\b(SocketChannel|HttpClient)\s*\.\s*(open|new)|\.open(Connection|Stream)\(",
}
CHECK = re.compile(r"^\s*(?:\w.*= )?((?:Assert\w*\.)?(?:assert|verify|coVerify)\w*\b.*?);?\s*$", re.MULTILINE)
_LITERAL = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'|-?[\d.]+[LfFd]?|true|false|null|new BigDecimal\("[\d.-]+"\))"""
_EXPECTED = re.compile(rf"(assertEquals\(|\.isEqualTo\(){_LITERAL}")
_SOFTENING = re.compile(r"\b(if|try|return|while|for|assume\w+)\b|@(Disabled|Ignore)")
weakenings = Assertions(CHECK, _EXPECTED, _SOFTENING).weakenings
_IMPORT = re.compile(r"^[ \t]*(import\s.*?)\s*$", re.MULTILINE)


class Piece(NamedTuple):
    """A model's code, whether it gave a whole file or only methods."""

    imports: list[str]
    members: list[str]
    tests: dict[str, str]  # by the name of each method


def read_source(root: Path, path: str, content: bytes | None = None) -> str:
    return parsing_text(root, path, content, outline_of)


def written_tests(path: str, text: str) -> list[WrittenTest]:
    units = outline_of(path, text.encode()).units
    return cut_out(text, ((unit.name, unit.first, unit.last) for unit in units if unit.kind == "test"))


def piece_of(path: str, code: str) -> Piece:
    body = re.sub(r"(?m)^\s*package\s.*", "", _IMPORT.sub("", code)).strip("\n")
    is_whole = re.search(r"(?m)^(\w+ )*class \w+", dedent(body)) and not re.match(r"\s*@Test\b", body)
    text = body + "\n" if is_whole else f"class Piece {{\n{body}\n}}\n"
    if problem := outline_of(path, content := text.encode()).error:
        raise UsageError(f"it does not parse: {problem}")
    holder = next((own for node in parse(path, content).children if (own := child(node, "class_body"))), None)
    members, start = [], holder.start_byte + 1 if holder else 0
    for node in (node for node in (holder.named_children if holder else ()) if "comment" not in node.type):
        end = node.end_byte
        members.append(dedent(content[start:end].decode().lstrip("; \t").strip("\n")))
        start = end
    tests = {each.name.rpartition(".")[2]: dedent(each.text) for each in written_tests(path, text)}
    return Piece(_IMPORT.findall(code), members, tests)


def literals_in(path: str, content: bytes) -> list[str]:
    nodes = (
        node
        for node in inside(parse(path, content))
        if re.search(r"string_(fragment|content)|(integer|point|number|float)_literal", node.type)
    )
    return [text_of(node, content).rstrip("Lf") if "literal" in node.type else text_of(node, content) for node in nodes]


def objection(new: str, old: str = "") -> str:
    """The sandbox holds whatever gets past; this keeps it out of the project. What `old` did already does not count."""
    added = (
        what for what, pattern in _FORBIDDEN.items() if len(re.findall(pattern, new)) > len(re.findall(pattern, old))
    )
    return next((f"refused, as it {what}" for what in added), "")


def edited(content: bytes | None, edits: Iterable[Edit]) -> bytes:
    """The edits are of one file. What is added is a whole file too, of which an existing one gets what it lacks."""
    for edit in edits:
        if isinstance(edit, Replace):
            content = replaced(content or b"", edit, "utf-8")
        elif content is None:
            content = edit.text.encode()
        elif isinstance(edit, Add):
            content = added(edit.path, content, piece_of(edit.path, edit.text))
    return content or b""


def added(path: str, content: bytes, piece: Piece) -> bytes:
    text = content.decode(errors="replace")
    margin, there = next(iter(re.findall(r"(?m)^([ \t]+)@", text)), "    "), "".join(text.split())
    imports = [
        line for line in piece.imports if line.rstrip(";") not in {each.rstrip(";") for each in _IMPORT.findall(text)}
    ]
    members = [indent(each, margin) for each in piece.members if "".join(each.split()) not in there]
    return editing.with_members(path, content, imports, members)
