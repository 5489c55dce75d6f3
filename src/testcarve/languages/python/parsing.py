"""Parses users' Python without a word: its warnings are not ours to show."""

import ast
import warnings


def parsed(source: str | bytes) -> ast.Module:
    """Raises `SyntaxError`, whatever is wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from error
