"""Tells an exception that the project means from one that merely happens."""

from __future__ import annotations

import dis
from collections.abc import Container

_NEVER_ON_PURPOSE = (AssertionError, ImportError, MemoryError, RecursionError)


def is_on_purpose(error: BaseException, modules: Container[str]) -> bool:
    """Whether a `raise` statement in one of the project's `modules` raised it, or it is a request to exit."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if isinstance(error, SystemExit):
        return True
    if last is None or isinstance(error, _NEVER_ON_PURPOSE):
        return False
    is_raise = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and last.tb_frame.f_globals.get("__name__") in modules
