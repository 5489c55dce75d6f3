"""Keeps the probes out of the way of tools that step through code or compile it."""

from __future__ import annotations

from types import FrameType, FunctionType
from typing import Any

from testcarve_runtime.codes import identity
from testcarve_runtime.recorder.session import OWN_FILE, Session, replace


def join_pdb(session: Session, bdb: Any) -> bool:
    """`step` would go into each probe. A debugger's own frames are not traced, so this wrapper is never seen."""
    if not hasattr(bdb, "Bdb"):
        return False
    usual = bdb.Bdb.trace_dispatch

    def trace_dispatch(debugger: Any, frame: FrameType, event: str, arg: Any) -> Any:
        if session.thread.busy or frame.f_code.co_filename == OWN_FILE:
            return None
        return usual(debugger, frame, event, arg)

    replace(session, bdb.Bdb, "trace_dispatch", trace_dispatch)
    return True


def join_numba(session: Session, bytecode: Any) -> bool:
    """A function's own module does not show that another hands it to numba. It gets its code back just in time."""
    if not hasattr(bytecode, "get_code_object"):
        return False
    usual = bytecode.get_code_object

    def restore(function: FunctionType) -> None:
        if probe := session.probe_by_code.get(identity(function.__code__)):
            function.__code__ = probe.file.original_of(function.__code__)
            probe.file.report_compiled(probe.facts)

    def get_code_object(function: Any) -> Any:
        if type(function) is FunctionType:
            session.safely(restore, function)
        return usual(function)

    replace(session, bytecode, "get_code_object", get_code_object)
    return True
