"""Tells whether a module's code is known to be what its file compiles to, which spares compiling it again to see."""

from __future__ import annotations

import builtins
from _frozen_importlib_external import SourceFileLoader, cache_from_source
from os import stat
from types import BuiltinFunctionType, FrameType

_IMPORTLIB = "<frozen importlib._bootstrap_external>"
_STEPS = ("exec_module", "get_code", "get_data", "source_to_code")


def is_plain_import(executing: FrameType | None, filename: str) -> bool:
    """`executing` is the frame that has called `exec`. Tools that rewrite code replace one of the things checked."""
    importing = executing and executing.f_back
    if importing is None or importing.f_code is not _code_of(SourceFileLoader, "exec_module"):
        return False
    loader = importing.f_locals["self"]
    return (
        type(loader) is SourceFileLoader
        and all(getattr(_code_of(loader, step), "co_filename", "") == _IMPORTLIB for step in _STEPS)
        and type(builtins.compile) is BuiltinFunctionType
        and not _is_older(cache_from_source(filename), filename)
    )


def _code_of(owner: object, method: str) -> object:
    return getattr(getattr(owner, method), "__code__", None)


def _is_older(bytecode: str, source: str) -> bool:
    """Python itself compares whole seconds, and so may run what the file held a moment ago."""
    try:
        return stat(bytecode).st_mtime_ns < stat(source).st_mtime_ns
    except OSError:
        return False
