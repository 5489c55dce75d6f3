"""Follows imports: it gives the project's modules their probes, and notes the libraries."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from testcarve_runtime.codes import identity, overwrite
from testcarve_runtime.suite.docstrings import Docstrings
from testcarve_runtime.suite.origins import PROJECT, RUNNER, STANDARD, Origin
from testcarve_runtime.suite.tracker import Tracker

COMPILERS = frozenset({"numba", "torch"})  # they read bytecode, and would trip over a probe

_IS_FUNCTION = 1  # CO_OPTIMIZED


class Loading:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._docstrings = Docstrings(tracker)
        self._done: dict[int, CodeType] = {}
        self._hear_imports_by_name()

    def handlers(self) -> dict[str, Callable[[tuple[Any, ...], FrameType | None], None]]:
        return {"exec": self._on_exec}

    def _on_exec(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        code, tracker = args[0], self._tracker
        if type(code) is not CodeType or code.co_name != "<module>":
            return
        kind, name = tracker.origins[code.co_filename]
        if kind is STANDARD:
            return
        importer = tracker.origins.asker(frame).frame
        if kind is not PROJECT:
            tracker.note("library", f"{name}:{os.path.abspath(code.co_filename)}")
            if importer is None or not tracker.leads:
                tracker.use(f"library:{name}")
            return
        if identity(code) not in self._done:
            self._done[identity(code)] = code
            for index, inner in enumerate(code.co_consts):
                if type(inner) is CodeType:
                    overwrite(code, index, self._watched(inner, name))
        self.note_search_path()
        is_script = frame is None and tracker.leads
        if is_script:  # such as manage.py, which is under every frame from now on
            tracker.origins[code.co_filename] = Origin(RUNNER, name)
        tracker.use(f"{'loaded' if tracker.leads and not is_script else 'module'}:{name}", importer)
        if tracker.leads:
            tracker.importing.add(get_ident())
            tracker.probes.arm_all()

    def _watched(self, code: CodeType, path: str) -> CodeType:
        constants = [self._watched(inner, path) if type(inner) is CodeType else inner for inner in code.co_consts]
        place = f"{path}:{code.co_firstlineno}:{code.co_name}"
        if not code.co_flags & _IS_FUNCTION:
            self._docstrings.of_class(code, constants, place)
        elif code.co_name == "<lambda>" or not code.co_name.startswith(("<", "__annotate")):
            self._docstrings.of_function(code, place)
            return self._tracker.probes.attach(code, constants, place)
        return code.replace(co_consts=tuple(constants))

    def on_inspecting(self, function: FunctionType, attribute: str, frame: FrameType | None) -> None:
        """`inspect.signature` reads `__defaults__`, and a compiler reads `__code__`."""
        tracker = self._tracker
        probe = tracker.probes.by_code.get(identity(function.__code__))
        if probe is None or (asker := tracker.origins.asker(frame)).is_runner:
            return
        if not COMPILERS.isdisjoint(asker.libraries):
            function.__code__ = probe.original
            tracker.note("compiled", probe.place)
        elif attribute == "__defaults__":
            tracker.use(f"signature:{probe.place}", asker.frame)

    def _hear_imports_by_name(self) -> None:
        """`import_module` raises no event for a module that is loaded already, but always checks its arguments."""
        bootstrap: Any = sys.modules["_frozen_importlib"]
        usual, tracker = bootstrap._sanity_check, self._tracker

        def check(name: str, package: str | None, level: int) -> None:
            usual(name, package, level)
            asker = tracker.origins.asker(sys._getframe(1))
            node = f"import:{bootstrap._resolve_name(name, package, level) if level else name}"
            if asker.libraries:
                tracker.use(node, asker.frame, by=f"library:{asker.libraries[0]}")
            elif not asker.is_runner:
                tracker.use(node, asker.frame)

        bootstrap._sanity_check = check

    def note_search_path(self) -> None:
        self._tracker.note("path", *(os.path.abspath(entry) for entry in sys.path if type(entry) is str))

    def note_extensions(self) -> None:
        """Native modules are loaded without an `exec`."""
        for module in list(sys.modules.values()):
            file = object.__getattribute__(module, "__dict__").get("__file__") if type(module) is ModuleType else None
            if type(file) is str and not file.endswith(".py") and self._tracker.origins[file].kind is not STANDARD:
                self._tracker.note("library", f"{self._tracker.origins[file].name}:{file}")
