"""Finds the functions in a text that an editor holds."""

from functools import partial

from testcarve.languages.javascript.markers import outline_of
from testcarve.model.buffers import Definition, Syntax


def _definitions(suffix: str, text: str) -> dict[str, Definition] | None:
    outline = outline_of(f"buffer{suffix}", text.encode(errors="replace"))
    functions = (unit for unit in outline.units if unit.kind == "function")
    return None if outline.error else {u.name: Definition(u.first, u.first, u.last, u.digest) for u in functions}


SYNTAXES = {
    suffix: Syntax(partial(bytes.decode, errors="replace"), partial(_definitions, suffix))
    for suffix in (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
}
