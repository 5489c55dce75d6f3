"""Keeps a tidy block of imports tidy, so that an updated file still passes the project's linter."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import libcst as cst

from testcarve.languages.python.concrete_syntax import imports_of, parse, walk
from testcarve.languages.python.file_outline import outline
from testcarve.languages.python.source_lines import Insertion, insert


def with_imports(
    source: bytes, before: cst.Module, added: Sequence[str], tidy: Callable[[str], cst.Module], path: str
) -> bytes:
    """Add import lines to `source`, which is an edit of `before`. `tidy` sorts and formats code.

    A block that is already as `tidy` would have it gets them in their places, and loses the names that the edit left
    unused. Any other is only appended to.
    """
    module = parse(source, path)
    dropped = _used_names(before) - _used_names(module)
    places = outline(module)
    top = [statement for statement in module.body if places.ends[statement] <= places.imports_end]
    block = top[max((at + 1 for at, statement in enumerate(top) if not imports_of(statement)), default=0) :]
    if not added and not any(item.bound in dropped for statement in block for item in imports_of(statement)):
        return source

    def code(statements: Sequence[cst.BaseStatement]) -> str:
        return module.with_changes(body=_from_first_word(statements), header=(), footer=()).code if statements else ""

    line, kept, old = places.imports_end, "", code(block)
    if block and "#" not in old and tidy(old).code == old:
        lines = source.splitlines(keepends=True)
        line -= old.count("\n")
        kept = code([rest for statement in block if (rest := _without(statement, dropped))])
        if line == 0 and source.startswith(b"\xef\xbb\xbf"):
            lines.insert(places.imports_end, b"\xef\xbb\xbf")
        source = b"".join(lines[:line] + lines[places.imports_end :])
    new = tidy(kept + "".join(f"{text}\n" for text in added))
    insertion = Insertion(line, tuple(new.body), 0 if places.has_imports else 1, 0)
    return insert(source, [insertion], module.default_indent, new.default_indent, path)


def _from_first_word(statements: Sequence[cst.BaseStatement]) -> list[cst.BaseStatement]:
    return [statements[0].with_changes(leading_lines=()), *statements[1:]]


def _used_names(module: cst.Module) -> set[str]:
    code = (statement for statement in module.body if not imports_of(statement))
    return {node.value for statement in code for node in walk(statement) if isinstance(node, cst.Name)}


def _without(statement: cst.BaseStatement, names: set[str]) -> cst.BaseStatement | None:
    """Only what is taken from a module: importing one may be done for its effect."""
    match statement:
        case cst.SimpleStatementLine(body=[cst.ImportFrom(names=[*aliases]) as taking]):
            items = zip(aliases, imports_of(taking), strict=True)
            kept = [alias for alias, item in items if item.bound not in names]
            if kept and not taking.lpar:
                kept[-1] = kept[-1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
            return statement.with_changes(body=[taking.with_changes(names=kept)]) if kept else None
    return statement
