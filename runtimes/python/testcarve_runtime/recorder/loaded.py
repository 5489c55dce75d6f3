"""Instruments the code that a running program has loaded already, and puts the originals back afterwards."""

from __future__ import annotations

import ast
import gc
import os
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from testcarve_runtime import codes
from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import module_file
from testcarve_runtime.recorder.loading import LoadedFile, Loader
from testcarve_runtime.recorder.probe import Probe
from testcarve_runtime.snapshot import Snapshot

_READS_VARIABLE = (b"environ", b"getenv", b"env(", b"env.")


class LoadedCode:
    def __init__(self, loader: Loader) -> None:
        self._loader, self._session = loader, loader.session
        self._swapped: WeakKeyDictionary[FunctionType, CodeType] = WeakKeyDictionary()
        self._originals: dict[Probe, CodeType] = {}

    def instrument(self) -> None:
        functions: dict[str, list[FunctionType]] = {}
        for function in _all_functions():
            functions.setdefault(function.__code__.co_filename, []).append(function)
        running = {code.co_filename: code for code in _running_modules()}
        for filename in dict.fromkeys([*map(module_file, list(sys.modules)), *functions, *running]):
            if os.path.basename(filename) in self._loader.names and (file := self._loader.take_in(filename)):
                self._swap(file, functions.get(filename, []))
                if filename in running:  # it may have more to define
                    file.instrument(running[filename])
                self._note_variables(file)

    def _swap(self, file: LoadedFile, functions: list[FunctionType]) -> None:
        pairs = list(_pairs(file))
        for function in functions:
            code = function.__code__
            same = ((probe, new) for old, probe, new in pairs if old == code and new.co_freevars == code.co_freevars)
            if found := next(same, None):
                self._swapped[function] = self._originals[found[0]] = code
                function.__code__ = found[1]
            elif not code.co_name.startswith(("<", "__annotate")) and identity(code) not in self._session.probe_by_code:
                reason = "the file has been edited since it was loaded, or another tool has rewritten its code"
                if not any(old == code for _, _, old in codes.slots(file.original)):
                    self._session.notice(f"{file.path}::{code.co_name} ran untouched, as {reason}", file.path)

    def _note_variables(self, file: LoadedFile) -> None:
        """Its import was not seen, so the variables that its top level names are taken to have been read then."""
        session, source = self._session, b"\n".join(file.lines)
        for name in dict.fromkeys(_named_variables(file.tree())) if any(w in source for w in _READS_VARIABLE) else ():
            if name in os.environ:
                answer = Snapshot(session.world, 100).take(os.environ[name], name)
                effect = {"at": next(session.ticks), "kind": "environment", "target": name, "answer": answer}
                session.write({"r": "setup", "path": file.path, "effect": effect})

    def restore(self) -> None:
        """A frame that is running keeps its probes until it ends, but makes plain closures from now on."""
        session = self._session
        for file in self._loader.files.values():
            self._originals = {probe: old for old, probe, _ in _pairs(file)} | self._originals
            for holder, index, code in reversed(file.grafts):
                codes.overwrite(holder, index, code)
        holders = [file.linked for file in self._loader.files.values()]
        holders += [code for probe in session.probes for code in probe.twins.kept]
        for holder, index, inner in [slot for code in holders for slot in codes.slots(code)]:
            original = self._original_of(inner)
            if original is not None and holder.co_consts[index] is inner:
                codes.overwrite(holder, index, original)
        for function in _all_functions():
            if original := self._original_of(function.__code__):
                function.__code__ = self._swapped.get(function, original)

    def _original_of(self, code: CodeType) -> CodeType | None:
        probe = self._session.probe_by_code.get(identity(code))
        original = self._originals.get(probe) if probe else None
        return original if original and original.co_freevars == code.co_freevars else None


def _pairs(file: LoadedFile) -> Iterator[tuple[CodeType, Probe, CodeType]]:
    """Each function's code as the source has it, its probe, and its instrumented code."""
    plain: dict[tuple[str, int], list[CodeType]] = {}
    probed: dict[tuple[str, int], dict[Probe, CodeType]] = {}
    for _, _, code in codes.slots(file.original):
        plain.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    for _, _, code in codes.slots(file.linked):
        if probe := codes.probe_of(code, file.probe_class):
            probed.setdefault((code.co_name, code.co_firstlineno), {}).setdefault(probe, code)
    for place, found in probed.items():
        if len(originals := plain.get(place, [])) == len(found):
            yield from ((old, *new) for old, new in zip(originals, found.items(), strict=True))


def _all_functions() -> list[FunctionType]:
    things = gc.get_objects()
    if gc.get_freeze_count():  # the collector does not list these, so they are reached from the others
        layer = [*things, sys.modules]
        seen = set(map(identity, layer))
        while layer:
            found = {identity(thing): thing for thing in filter(gc.is_tracked, gc.get_referents(*layer))}
            layer = [thing for address, thing in found.items() if address not in seen]
            seen.update(found)
            things += layer
    return [thing for thing in things if type(thing) is FunctionType]


def _running_modules() -> Iterator[CodeType]:
    frames: list[Any] = list(sys._current_frames().values())
    for frame in frames:
        if frame.f_code.co_name == "<module>":
            yield frame.f_code
        frames += filter(None, [frame.f_back])


def _named_variables(node: ast.AST) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call | ast.Subscript):
            asked, keys = (child.func, child.args[:1]) if isinstance(child, ast.Call) else (child.value, [child.slice])
            names = {getattr(part, "attr", None) or getattr(part, "id", None) for part in ast.walk(asked)}
            if not names.isdisjoint(("environ", "getenv", "env")):
                yield from (key.value for key in keys if isinstance(key, ast.Constant) and type(key.value) is str)
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            yield from _named_variables(child)
