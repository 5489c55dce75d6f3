"""Scripts that a test must not import, because that would run them.

The generated `definitions_in` helper keeps the same statements as `only_definitions`.
"""

from __future__ import annotations

import ast

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def is_importable(module: str, tree: ast.Module) -> bool:
    tests = (ast.unparse(node.test) for node in tree.body if isinstance(node, ast.If))
    is_guarded = any("__name__" in test and "__main__" in test for test in tests)
    return is_guarded and all(part.isidentifier() for part in module.split("."))


def only_definitions(source: bytes, tree: ast.Module) -> bytes:
    """With every other statement blanked, so that the rest stays on its lines."""
    lines = source.splitlines()
    end = max((node.lineno for node in tree.body if isinstance(node, _DEFINITIONS)), default=0)
    for node in tree.body:
        if not (isinstance(node, _DEFINITIONS) or _is_setting(node, end)):
            for line in range(node.lineno - 1, node.end_lineno or 0):
                lines[line] = b""
    return b"\n".join([*lines, b""])


def _is_setting(node: ast.stmt, end: int) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.lineno >= end:
        return False
    name = ast.unparse(node).partition("=")[0].partition(":")[0].strip()
    return name.isupper() or name.startswith("log") or not any(isinstance(part, ast.Call) for part in ast.walk(node))
