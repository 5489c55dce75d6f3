"""Where the parts of an existing test file lie, and so where new ones belong."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import accumulate, takewhile

from testcarve.languages.python.concrete_syntax import cst, docstring, imports_of

_MAIN_GUARD = re.compile(r"""__name__\s*==\s*["']__main__["']|["']__main__["']\s*==\s*__name__""")
_MUST_STAY_FIRST = re.compile(r"#!|#.*coding[:=]")


@dataclass(frozen=True)
class Outline:
    """Places in a module, each given as the number of lines above it."""

    starts: dict[cst.CSTNode, int]
    """Of each top-level statement, with the comments above it."""
    ends: dict[cst.CSTNode, int]
    imports_end: int
    has_imports: bool
    tests_end: int


def outline(module: cst.Module) -> Outline:
    """Find the end of the top import block, and the last place before the main guard."""
    sizes = (module.code_for_node(statement).count("\n") for statement in module.body)
    edges = list(accumulate(sizes, initial=len(module.header)))
    starts: dict[cst.CSTNode, int] = dict(zip(module.body, edges, strict=False))
    ends: dict[cst.CSTNode, int] = dict(zip(module.body, edges[1:], strict=True))
    guards = [s for s in module.body if isinstance(s, cst.If) and _MAIN_GUARD.search(module.code_for_node(s.test))]

    top = list(
        takewhile(lambda s: not isinstance(s, cst.FunctionDef | cst.ClassDef) and s not in guards[-1:], module.body)
    )
    block = [s for s in top if imports_of(s) or "sys.path" in module.code_for_node(s.with_changes(leading_lines=()))]
    header_end = _header_end(module)
    opening = block or [s for s in top[:1] if _opens_with_docstring(s)]
    imports_end = ends[opening[-1]] if opening else header_end
    if module.body:
        starts[module.body[0]] = header_end
    tests_end = starts[guards[-1]] if guards else edges[-1] + len(module.footer)
    return Outline(starts, ends, imports_end, bool(block), tests_end)


def _opens_with_docstring(statement: cst.CSTNode) -> bool:
    return isinstance(statement, cst.SimpleStatementLine) and docstring(statement.body[0]) is not None


def _header_end(module: cst.Module) -> int:
    """The end of the opening comments, less those that touch the first statement and so describe it."""
    comments = [line.comment.value if line.comment else "" for line in module.header]
    if not module.body:
        return len(comments)
    ends = (n for n, text in enumerate(comments, 1) if not text or (n <= 2 and _MUST_STAY_FIRST.match(text)))
    return max(ends, default=0)
