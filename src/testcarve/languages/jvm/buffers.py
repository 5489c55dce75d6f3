"""Finds the functions in a text that an editor holds."""

from functools import partial

from testcarve.languages.jvm.outlines import outline_of
from testcarve.model.buffers import Definition, Syntax


def _definitions(suffix: str, text: str) -> dict[str, Definition] | None:
    outline = outline_of(f"Buffer{suffix}", text.encode(errors="replace"))
    functions = (unit for unit in outline.units if unit.kind == "function")
    return None if outline.error else {u.name: Definition(u.first, u.named, u.last, u.digest) for u in functions}


SYNTAXES = {
    suffix: Syntax(partial(bytes.decode, errors="replace"), partial(_definitions, suffix))
    for suffix in (".java", ".kt")
}
