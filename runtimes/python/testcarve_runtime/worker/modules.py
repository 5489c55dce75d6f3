"""Loads the project's modules from the scratch copy: plain, metered or with a fault."""

from __future__ import annotations

import ast
import gc
import importlib
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

from testcarve_runtime import codes
from testcarve_runtime.outline import Outline
from testcarve_runtime.worker import guard
from testcarve_runtime.worker.faults import Fault, Mutator
from testcarve_runtime.worker.meter import Meter, Metering
from testcarve_runtime.worker.operators import SWALLOWED
from testcarve_runtime.worker.patience import Patience
from testcarve_runtime.worker.scripts import is_importable, only_definitions

NO_MAIN_GUARD = 'importing it would run the script again; put its top-level code under `if __name__ == "__main__":`'


class Modules:
    def __init__(
        self, project: str, sources: list[dict[str, Any]], metered: bool, patience: Patience | None = None
    ) -> None:
        self._import = patience.import_module if patience else importlib.import_module
        self.sources = {source["path"]: source for source in sources}
        self.meters: list[Meter] = []
        self.scripts: set[str] = set()  # modules of which only the definitions are loaded
        self._project = project
        self._metered = metered
        self._paths = {self.file(path): path for path in self.sources}
        self._codes: dict[str, CodeType] = {}
        self._outlines: dict[str, Outline] = {}
        self._mutators: dict[str, Mutator] = {}
        self._functions: dict[int, list[FunctionType]] = {}
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = self._paths.get(os.path.normpath(loader.path))
            return usual(loader, name) if path is None else self._code(path)

        def source_to_code(loader: SourceFileLoader, data: Any, file: Any, **options: Any) -> CodeType:
            path = self._paths.get(os.path.normpath(file))
            return compile_source(loader, data, file, **options) if path is None else self._code(path)

        compile_source: Any = SourceFileLoader.source_to_code
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]

    def file(self, path: str) -> str:
        return os.path.join(self._project, *path.split("/"))

    def read(self, path: str) -> bytes:
        """Of a script that must not run again, only the definitions."""
        with open(self.file(path), "rb") as file:
            source = file.read()
        module = self.sources[path]["module"]
        if not self.sources[path]["script"] or is_importable(module, tree := ast.parse(source)):
            return source
        self.scripts.add(module)
        return only_definitions(source, tree)

    def _code(self, path: str) -> CodeType:
        if path not in self._codes:
            tree = ast.parse(self.read(path), self.file(path))
            meters = {}
            if self._metered:
                outline = self._outlines[path] = Outline(tree)
                tree = Metering(outline).module()
                for position, (_, _, facts) in outline.functions.items():
                    if "branches" in facts:
                        meters[codes.placeholder(position)] = Meter(_symbol(path, facts), facts)
                self.meters += meters.values()
            self._codes[path] = codes.link(compile(tree, self.file(path), "exec", dont_inherit=True), meters)
        return self._codes[path]

    def compile_all(self) -> None:
        """Once, for all the forks that will import them."""
        for path in self.sources:
            with suppress(SyntaxError, OSError):
                self._code(path)

    def load_all(self) -> dict[str, str]:
        """Returns why a test could not import a module, for each that failed."""
        failures = {}
        for path, source in self.sources.items():
            name, refusals = source["module"], len(guard.violations)
            try:
                if not path.endswith(".py"):
                    raise ImportError("its file name does not end in .py; move the functions to a module")
                origin = getattr(self._import(name), "__file__", None) or ""
                if os.path.normpath(origin) != self.file(path):
                    raise ImportError(f"the name {name} leads to another file")
            except BaseException as error:
                failures[name] = str(error) if type(error) is ImportError else f"importing it raises {error!r}"[:200]
            if len(guard.violations) > refusals:
                failures[name] = f"importing it reaches outside the sandbox: {guard.violations[-1]}"
            if name in failures and name in self.scripts:
                failures[name] = NO_MAIN_GUARD
        return failures

    def loaded(self) -> list[Any]:
        return [sys.modules[source["module"]] for source in self.sources.values() if source["module"] in sys.modules]

    def is_loaded(self, path: str) -> bool:
        return self.sources[path]["module"] in sys.modules

    def forget(self) -> None:
        for source in self.sources.values():
            sys.modules.pop(source["module"], None)

    # Faults.

    def mutator(self, path: str) -> Mutator:
        if path not in self._mutators:
            self._mutators[path] = Mutator(self.read(path), self.file(path))
        return self._mutators[path]

    def faults(self) -> list[dict[str, Any]]:
        self.compile_all()  # a module that only a request imports has not been yet
        return [
            {"path": path, "index": fault.index, "line": fault.line, "description": fault.description}
            | {"hides_errors": fault.kind == SWALLOWED, "within": fault.within}
            | _locate(path, outline, fault)
            for path, outline in self._outlines.items()
            for fault in self.mutator(path).faults
        ]

    def index_functions(self) -> None:
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename in self._paths:
                self._functions.setdefault(codes.identity(thing.__code__), []).append(thing)

    def seed(self, path: str, index: int, at_import: bool) -> None:
        """Only in a forked child, as there is no way back."""
        if at_import or not self._swap_function(path, self.mutator(path).function_code(index)):
            self._codes[path] = self.mutator(path).module_code(index)
            if self.is_loaded(path):
                self.forget()

    def _swap_function(self, path: str, broken: CodeType) -> bool:
        found = [slot for slot in codes.slots(self._code(path)) if _place(slot[2]) == _place(broken)]
        if len(found) != 1:
            return False
        holder, index, original = found[0]
        before = [original, *(inner for _, _, inner in codes.slots(original))]
        after = [broken, *(inner for _, _, inner in codes.slots(broken))]
        for old in before:
            for function in self._functions.get(codes.identity(old), ()):
                twins = [new for new in after if _place(new) == _place(old) and new.co_freevars == old.co_freevars]
                if len(twins) != 1:
                    return False
                function.__code__ = twins[0]
        codes.overwrite(holder, index, broken)
        return True


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _symbol(path: str, facts: dict[str, Any]) -> str:
    return f"{path}::{facts['name']}{facts['suffix']}"


def _locate(path: str, outline: Outline, fault: Fault) -> dict[str, Any]:
    """The function that a fault belongs to, and the spot that a test must reach to meet it."""
    if fault.function is None:
        owners = (f for _, _, f in outline.functions.values() if f["first_line"] <= fault.line <= f["last_line"])
        symbol = next((_symbol(path, facts) for facts in owners), "")
        return {"symbol": symbol, "spot": symbol and f"{symbol}@0", "at_import": True}
    facts = outline.functions[fault.function].facts
    symbol, here = _symbol(path, facts), (fault.line, fault.column)
    around = [(spot[:2], n) for n, spot in enumerate(facts.get("spots", ())) if spot[:2] <= here < spot[2:]]
    return {"symbol": symbol, "spot": f"{symbol}@s{max(around)[1]}" if around else f"{symbol}@0", "at_import": False}
