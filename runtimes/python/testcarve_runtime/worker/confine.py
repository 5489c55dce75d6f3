"""Cuts this process off from the original project, the real clock and the outside."""

from __future__ import annotations

import os
import sys
from typing import Any

from testcarve_runtime.worker import clock, guard, native_drivers


def confine(settings: dict[str, Any], roots: list[str], writable: str) -> None:
    """`roots` go first on the path, ahead of an editable install, which points at the original."""
    original, prefix = os.path.join(settings["original"], ""), os.path.join(os.path.realpath(sys.prefix), "")

    def is_original(entry: str) -> bool:
        real = os.path.join(os.path.realpath(entry), "")
        return real.startswith(original) and not (real.startswith(prefix) and prefix.startswith(original))

    copies = [os.path.normpath(os.path.join(settings["project"], root)) for root in roots]
    sys.path[:] = copies + [entry for entry in sys.path if not is_original(entry)]
    sys.dont_write_bytecode = True
    if settings["shift"]:
        clock.shift(settings["shift"])
    if settings.get("serves"):
        guard.allow_housekeeping(settings["project"])
        native_drivers.shift_sqlite(settings["shift"])
    if settings.get("postgres"):
        guard.allow_server(settings["postgres"])
    native_drivers.guard_postgres(settings.get("postgres"))
    guard.install([writable], [settings["base"], os.path.dirname(os.path.dirname(os.path.dirname(__file__)))])
