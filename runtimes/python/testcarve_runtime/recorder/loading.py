"""Instruments a project file just before its code runs."""

from __future__ import annotations

import ast
import gc
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from types import CodeType, FrameType
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from testcarve_runtime import codes
from testcarve_runtime.kinds import module_file, module_names
from testcarve_runtime.outline import ModuleNames, Outline, Position
from testcarve_runtime.recorder.cache import Entry, Needs, TwinShelf
from testcarve_runtime.recorder.excerpts import Excerpt, excerpts, source_of
from testcarve_runtime.recorder.probe import Probe
from testcarve_runtime.recorder.probing import Prober, Quiet
from testcarve_runtime.recorder.provenance import is_plain_import
from testcarve_runtime.recorder.session import Session
from testcarve_runtime.world import is_library_file

_LONGEST_CONDITION = 80
_FUTURE_FLAGS = 0x1400000  # those of `annotations` and `barry_as_FLUFL`, the two that still change the code
_CODING = re.compile(rb"(?m)^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_open = open

T = TypeVar("T")
_Compiled = tuple[CodeType, dict[Position, dict[str, Any]], tuple[Any, ...], list[Excerpt]]


def digest(lines: list[bytes]) -> str:
    return sha256(b"\n".join(lines)).hexdigest()[:16]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Syntax trees are many objects with no cycles, and would set off collections that the program had no need of."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _compile_quietly(source: Any, filename: str, flags: int) -> Any:
    """The program has been warned about its syntax already. `catch_warnings` would make it repeat others."""
    quiet = ("ignore", None, Warning, None, 0)
    filters: Any = warnings.filters
    filters.insert(0, quiet)
    try:
        return compile(source, filename, "exec", flags, dont_inherit=True)
    finally:
        filters.remove(quiet)


class LoadedFile:
    probe_class: type[Probe] = Probe
    variant = 0  # of its instrumented code

    def __init__(
        self, session: Session, path: str, module: str, filename: str, source: bytes, original: CodeType | None
    ) -> None:
        """`original` is what the source compiles to, if that is at hand."""
        self.session, self.path, self.module, self.filename = session, path, module, filename
        self._source = source
        self.lines = source.splitlines()
        self._probes: dict[str, Probe] = {}
        self.grafts: list[tuple[CodeType, int, CodeType]] = []  # the constants that a temporary session overwrote
        self.shelf = TwinShelf(self._entry("twins"))
        with _collector_paused():
            instrumented, functions, names, self._excerpts = self._cached("module", self._compile_module)
        self._module_names = ModuleNames(*names)
        self.original = original or self._cached("original", lambda: self._compile(source))
        self._probed = {position for position, facts in functions.items() if "branches" in facts}
        for position, facts in functions.items():
            if facts["compiled"]:
                self.report_compiled(facts)
            elif position in self._probed:
                self._probes[codes.placeholder(position)] = self.probe_class(session, self, position, facts)
        self.linked = codes.link(instrumented, self._probes)
        for holder, index, inner in codes.slots(self.linked):
            if probe := codes.probe_of(inner, self.probe_class):
                probe.twins.adopt(inner, holder, index)
        session.probes += self._probes.values()

    def instrument(self, running: CodeType) -> None:
        if self.session.is_temporary:
            self.grafts += [slot for slot in codes.slots(running) if slot[0] is running]
        for name in codes.graft(running, self.original, self.linked):
            self.session.notice(f"{self.path}::{name} ran untouched, as another tool has rewritten its code", self.path)

    def report_compiled(self, facts: dict[str, Any]) -> None:
        self.session.notice(f"{self.path}::{facts['name']} ran untouched, as a JIT compiler reads it", self.path)

    def original_of(self, code: CodeType) -> CodeType:
        def place(code: CodeType) -> tuple[object, ...]:
            return code.co_name, code.co_firstlineno, code.co_varnames, code.co_freevars

        (found,) = [inner for _, _, inner in codes.slots(self.original) if place(inner) == place(code)]
        return found

    def tree(self) -> Any:
        return self._compile(self._source, ast.PyCF_ONLY_AST)

    def prober(self, outline: Outline) -> Prober:
        return Prober(outline)

    def _compile(self, source: Any, flags: int = 0) -> Any:
        return _compile_quietly(source, self.filename, flags)

    def _entry(self, kind: str) -> Entry:
        settings = self.session.settings
        keeps_columns = "no_debug_ranges" not in sys._xoptions and not os.environ.get("PYTHONNODEBUGRANGES")
        name = ascii((kind, self.filename, sys.version, sys.flags.optimize, keeps_columns, bool(self.variant)))
        version = f"{settings['runtime']} {self.variant}".encode()
        return Entry(settings["cache"], name, b"\n".join([name.encode(), version, *self.lines]))

    def _cached(self, kind: str, make: Callable[[], T]) -> T:
        entry = self._entry(kind)
        result: T | None = entry.load()
        if result is None:
            entry.save(result := make())
        return result

    def _compile_module(self) -> _Compiled:
        outline = Outline(self.tree())
        instrumented = self._compile(self.prober(outline).module())
        functions = {position: function.facts for position, function in outline.functions.items()}
        pieces = list(excerpts(outline.tree.body, self.lines))
        return instrumented, functions, tuple(outline.module_names()), pieces

    def twin(self, position: Position, needs: Needs) -> CodeType:
        twins = self.shelf.of(position)
        return codes.link(
            twins.get(needs) or self.shelf.add(position, needs, self._compile_twin(position, needs)), self._probes
        )

    @_collector_paused()
    def _compile_twin(self, position: Position, needs: Needs) -> CodeType:
        mark, (numbers, roots, counts) = codes.placeholder(position), needs
        facts = self._probes[mark].facts
        excerpt = next(each for each in self._excerpts if each[-1][0] <= position[0] <= each[-1][1])
        # A call on an imported name is compiled differently.
        imports = "".join(f"import {name};" for name in self._module_names.top_names.intersection(facts["names"]))
        future = self.original.co_flags & _FUTURE_FLAGS
        tree = self._compile(source_of(excerpt, self.lines, self._in_utf8) + imports, ast.PyCF_ONLY_AST | future)
        branches = {facts["branches"][number]: number for number in numbers}
        # Roots are known by their order, so to find one no statement may be passed over.
        lines = None if roots else {branch[0] for branch in branches} | {line for line, _ in self._probed}
        quiet = Quiet(position, self._probed, branches, roots, counts, facts["sites"])
        module = Prober(Outline(tree, self._module_names, lines), quiet).module()
        return next(inner for _, _, inner in codes.slots(self._compile(module, future)) if mark in inner.co_consts)

    def describe(self, probe: Probe) -> dict[str, Any]:
        facts = probe.facts
        parameters = facts["parameters"]
        if facts["role"] not in ("function", "closure") and parameters and "rest" not in parameters[0][1]:
            parameters = parameters[1:]
        return {
            "r": "symbol",
            "id": probe.id,
            "name": f"{self.module}:{facts['called_as']}",
            **{name: facts[name] for name in ("first_line", "last_line", "role", "drive")},
            "digest": digest(self.lines[facts["first_line"] - 1 : facts["last_line"]]),
            "parameters": [dict(zip(("name", "kind", "optional"), p, strict=True)) for p in parameters],
            "branches": [(line, outcome, self._excerpt(span)) for line, outcome, span in facts["branches"]],
        }

    def _excerpt(self, span: tuple[int, int, int, int] | None) -> str:
        if span is None or span[0] != span[2] or span[3] - span[1] > _LONGEST_CONDITION:
            return ""
        text = self._in_utf8(self.lines[span[0] - 1])[span[1] : span[3]].decode()
        has_text = '"' in text or "'" in text
        return "" if has_text and self._may_hold_secret(text) else text

    def _in_utf8(self, line: bytes) -> bytes:
        """Columns count the bytes of UTF-8, whatever the file's encoding."""
        if line.isascii():
            return line
        declared = _CODING.search(b"\n".join(self.lines[:2]))
        return line.removeprefix(b"\xef\xbb\xbf").decode(declared[1].decode() if declared else "utf-8").encode()

    def _may_hold_secret(self, text: str) -> bool:
        redactor = self.session.redactor
        words = "".join(character if character.isalnum() or character == "_" else " " for character in text).split()
        return (
            bool(redactor.secrets_in(text)) or redactor.scrub(text) != text or any(map(redactor.is_secret_name, words))
        )


class Loader:
    def __init__(self, session: Session, file_class: type[LoadedFile] = LoadedFile) -> None:
        self.session, self._file_class = session, file_class
        self._paths = frozenset(session.settings["files"])
        self.names = {path.rpartition("/")[2] for path in self._paths}
        self._done: WeakValueDictionary[int, CodeType] = WeakValueDictionary()
        self.files: dict[tuple[str, str, bytes], LoadedFile] = {}  # one that is loaded again keeps its probes

    def load(self, running: CodeType, executing: FrameType | None) -> None:
        session, filename = self.session, running.co_filename
        real, path = self._place(filename)
        if path not in self._paths:
            twin = real.replace(os.sep, "/").rpartition("-packages/")[2]
            if (
                is_library_file(real)
                and "/" in twin
                and any(own == twin or own.endswith(f"/{twin}") for own in self._paths)
            ):
                package = twin.partition("/")[0]
                session.notice(f"an installed copy of {package} ran, not the project's; install it with pip install -e")
            if path and not is_library_file(real):
                self._watch_constants(running, _module_of(filename)[0])
            return
        if codes.identity(running) in self._done:
            return
        self._done[codes.identity(running)] = running
        self._open(filename, path, running, executing)

    def take_in(self, filename: str) -> LoadedFile | None:
        """A file that ran before the recorder came. None if it is not to be recorded."""
        path = self._place(filename)[1]
        return self._open(filename, path, None, None) if path in self._paths else None

    def _place(self, filename: str) -> tuple[str, str]:
        """Its real path, and that from the root if it lies there."""
        real, root = os.path.realpath(filename), self.session.root
        return real, os.path.relpath(real, root).replace(os.sep, "/") if real.startswith(root) else ""

    def _open(self, filename: str, path: str, running: CodeType | None, by: FrameType | None) -> LoadedFile | None:
        session = self.session
        running_as, module, names = _module_of(filename)
        script = running_as in ("__main__", "__mp_main__")
        self._watch_constants(running, running_as) if running else session.constants.watch(running_as)
        try:
            with _open(filename, "rb") as file:
                content = file.read()
            depth = module.count(".") + 1 + path.endswith("/__init__.py")
            source = {"r": "source", "path": path, "module": module, "script": script}
            source.update(digest=digest(content.splitlines()), import_root="/".join(path.split("/")[:-depth]))
            if source != session.sources.get(filename):
                session.write(source)
            session.sources[filename] = source
            session.world.modules.update(dict.fromkeys(["__main__", "__mp_main__"] if script else [module], module))
            if not script:
                session.namespaces.add(codes.identity(names))
            key = filename, module, content
            if key not in self.files:
                original = codes.copied(running) if running and is_plain_import(by, filename) else None
                self.files[key] = self._file_class(session, path, module, filename, content, original)
            if running:
                self.files[key].instrument(running)
            return self.files[key]
        except (SyntaxError, ValueError, RuntimeError, OSError, SystemError, MemoryError) as error:
            session.notice(f"{path} ran untouched, as it could not be instrumented ({type(error).__name__})", path)
            return None

    def _watch_constants(self, running: CodeType, module: str) -> None:
        constants, filename = self.session.constants, running.co_filename
        if module_file(module) == filename:
            constants.watch(module)
        elif constants.may_be_in(running):
            with suppress(OSError, SyntaxError, ValueError), _open(filename, "rb") as file:
                constants.read(_compile_quietly(file.read(), filename, ast.PyCF_ONLY_AST))


def _module_of(filename: str) -> tuple[str, str, dict[str, Any]]:
    """The name that a file is running under, the name to import it by, and its namespace if it has been imported."""
    for name in reversed(list(sys.modules)):
        names = module_names(name)
        if names.get("__file__") == filename and (spec := names.get("__spec__")) is not None:
            return name, spec.name, names
    return "__main__", os.path.splitext(os.path.basename(filename))[0], {}
