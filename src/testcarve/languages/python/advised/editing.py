"""Makes a suggestion's edits to the bytes of a Python file."""

import io
import tokenize
from collections.abc import Iterable

from testcarve.languages.python.formatting import format_source
from testcarve.languages.python.markers import seal
from testcarve.languages.python.merging import merge
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.style import read_style
from testcarve.languages.replacing import replaced
from testcarve.model.advice import Add, Edit, Replace


def formatted(project: PythonProject, path: str, text: str, like: bytes | None, seals: bool = True) -> str:
    style = read_style(like or b"", (), path, project.stack.discovery)
    return format_source(seal(text) if seals else text, project.root, path, project.stack, project.interpreter, style)


def edited(project: PythonProject, content: bytes | None, edits: Iterable[Edit], is_new: bool) -> bytes:
    """The edits are of one file. One that `is_new` is all ours, so its imports are kept in order."""
    for edit in edits:
        if isinstance(edit, Replace):
            content = replaced(content or b"", edit, _encoding(content or b""))
        elif content is None:
            content = edit.text.encode()
        elif isinstance(edit, Add):
            content, _ = merge(content, edit.text, edit.path, project.stack.discovery)
            content = formatted(project, edit.path, content.decode(), None).encode() if is_new else content
    return content or b""


def _encoding(content: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")
