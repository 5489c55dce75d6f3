"""Reads and edits files of tests, and a model's pieces of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from testcarve.languages.javascript.layout import joined
from testcarve.languages.javascript.markers import outline_of
from testcarve.languages.javascript.reading import imports_of
from testcarve.languages.javascript.render.scope import Exports, Scope
from testcarve.languages.replacing import replaced
from testcarve.languages.written_tests import Assertions, WrittenTest, cut_out, parsing_text
from testcarve.model.advice import Add, Edit, Replace
from testcarve.model.errors import UsageError

_MODULES = {
    "starts or ends a process": r"child_process|cluster|worker_threads|execa|shelljs|cross-spawn",
    "evaluates text": r"vm|module|inspector|repl",
    "deletes files": r"rimraf|del",
    "reads .env": r"dotenv(/.*)?",
    "opens the network": r"net|tls|dgram|dns(/.*)?|https?|http2|undici|axios|got|node-fetch|ws",
}
_CALLS = {
    "starts or ends a process": r"\bprocess\s*(\.\s*(exit|kill|abort|binding|dlopen)\b|\[)",
    "evaluates text": r"\b(eval|Function)\s*\(|\.constructor\s*\(|\b(require|import)\s*\(\s*(?!([\"'])[^\"']*\3\s*\))",
    "deletes files": r"\b(rm|rmdir|unlink|truncate)(Sync)?\b",
    "reads .env": r"[\"'`/]\.env(rc|\.\w+)?[\"'`]|\bloadEnvFile\b",
    "opens the network": r"(?<![\w.])fetch\s*\(|\b(globalThis|global)\.fetch\s*\(|\bnew WebSocket\b",
}
_CHECK = re.compile(r"^\s*(?:await )?((?:expect|assert)\b.*?);?\s*$", re.MULTILINE)
_LITERAL = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[-\d.e\s,:\[\]{}]|\b(?:true|false|null|undefined)\b|\w+(?=:))*"""
_EXPECTED = re.compile(rf"(\.to(?:Be|Equal|StrictEqual)\(|^assert\.\w*[eE]qual\(.*?, ){_LITERAL}\)?$")
_SOFTENING = re.compile(r"\b(if|try|return|while|for)\b|\.(skip|todo|fails|failing)\b")
weakenings = Assertions(_CHECK, _EXPECTED, _SOFTENING).weakenings


def read_source(root: Path, path: str, content: bytes | None = None) -> str:
    return parsing_text(root, path, content, outline_of)


def written_tests(path: str, text: str) -> list[WrittenTest]:
    units = outline_of(path, text.encode()).units
    return cut_out(text, ((unit.name, unit.first, unit.last) for unit in units if unit.kind == "test"))


def objection(path: str, new: str, old: str = "") -> str:
    """The sandbox holds whatever gets past; this keeps it out of the project. What `old` did already does not count."""
    found = Counter(_offences(path, new)) - Counter(_offences(path, old) if old else ())
    return f"refused, as it {next(iter(found))}" if found else ""


def edited(content: bytes | None, edits: Iterable[Edit]) -> bytes:
    """The edits are of one file."""
    for edit in edits:
        if isinstance(edit, Replace):
            content = replaced(content or b"", edit, "utf-8")
        elif content is None:
            content = edit.text.encode()
        elif isinstance(edit, Add):
            content = _added(content, edit)
    return content or b""


def _added(content: bytes, edit: Add) -> bytes:
    there, own = imports_of([(edit.path, content), (edit.path, edit.text.encode())])
    if problem := there.problem or own.problem:
        raise UsageError(f"{edit.path} or what is added to it does not parse: {problem}")
    body = "\n".join(edit.text.split("\n")[own.imports_end :]).strip("\n")
    if body and body.encode() in content.replace(b"\r\n", b"\n"):
        return content
    scope = Scope(Exports(), str, there.is_module if there.imports else own.is_module, there)
    had = {local: name for _, name, local in there.imports}
    for source, name, local in (each for each in own.imports if had.get(each[2]) != each[1]):
        if scope.imported(source, name, local) != local:
            raise UsageError(f"{edit.path} has the name {local} already, or imports that under another")
    return joined(content, there.imports_end, "\n".join(scope.import_lines()), body)


def _offences(path: str, text: str) -> Iterator[str]:
    for source in outline_of(path, text.encode()).imports:
        name = source.removeprefix("node:")
        yield from (f"{what} ({name})" for what, pattern in _MODULES.items() if re.fullmatch(pattern, name))
    yield from (what for what, pattern in _CALLS.items() for _ in re.finditer(pattern, text))
