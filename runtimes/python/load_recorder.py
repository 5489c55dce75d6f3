"""Imports and starts the recorder or the tracker, and leaves the program's import system as it found it."""

import _imp
import _thread
import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import SourceFileLoader

# Until sys.path is ours, only built-in modules are safe to import: the project may have a typing.py.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PACKAGE = "testcarve_runtime"
# Debuggers and coverage.py leave alone the code of a file whose name is in angle brackets.
_FILE_NAME = "<testcarve>"


class _Importer:
    """Keeps the recorder's bytecode in the project's cache, as its own folder may be closed to __pycache__."""

    def __init__(self, settings: "dict[str, Any]", part: str) -> None:
        self._file = os.path.join(settings["cache"], f"{part}-{sys.hexversion:x}-{sys.flags.optimize}.code")
        self._version = settings["runtime"]
        try:
            with open(self._file, "rb") as file:
                self._codes: dict[str, Any] = marshal.loads(file.read())[self._version]
        except (OSError, ValueError, EOFError, TypeError, LookupError):
            self._codes = {}
        self._saved = len(self._codes)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != _PACKAGE:
            return None
        stem = os.path.join(os.path.dirname(__file__), *name.split("."))
        is_package = os.path.isdir(stem)
        file = os.path.join(stem, "__init__.py") if is_package else f"{stem}.py"
        spec = ModuleSpec(name, self, origin=file, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: "Any") -> None:
        name = module.__name__
        if name not in self._codes:
            self._codes[name] = SourceFileLoader(name, module.__file__).get_code(name)
            _imp._fix_co_filename(self._codes[name], _FILE_NAME)  # type: ignore[attr-defined]
        exec(self._codes[name], vars(module))

    def save(self) -> None:
        if len(self._codes) > self._saved:
            self._saved = len(self._codes)
            try:
                with open(f"{self._file}.{os.getpid()}", "wb") as file:
                    file.write(marshal.dumps({self._version: self._codes}))
                os.replace(file.name, self._file)
            except OSError:
                pass


def load_recorder(settings_file: str) -> None:
    _load(settings_file, "recorder", {_PACKAGE}).save()  # starting may have imported more


def load_tracker(settings_file: str) -> None:
    """Its package stays, as the test runner has yet to import its adapter."""
    sys.meta_path.append(importer := _load(settings_file, "suite", set()))
    __import__("atexit").register(importer.save)


def attach_recorder(order: "dict[str, str]", line: "Any") -> None:
    """Other threads go on importing meanwhile, so sys.path loses nothing, and only what this one imports is ours."""
    ours, library = _OwnImports(), os.path.dirname(os.__file__)
    finders: list[Any] = [ours]
    sys.meta_path.insert(0, ours)
    sys.path.insert(0, library)
    try:
        import json

        with open(order["settings"], "rb") as file:
            settings = json.loads(file.read()) | {"when": order["when"]}
        finders.append(importer := _Importer(settings, "attached"))
        sys.meta_path.insert(1, importer)
        module = __import__(f"{_PACKAGE}.recorder.attaching", fromlist=["Attachment"])
        attachment = module.Attachment(settings, os.path.dirname(order["settings"]), order["salt"].encode(), line)
        importer.save()
    finally:
        sys.path.remove(library)
        for finder in finders:
            sys.meta_path.remove(finder)
        ours.forget()
    attachment.begin()


class _OwnImports:
    def __init__(self) -> None:
        self._thread, self._before = _thread.get_ident(), set(sys.modules)
        self._theirs: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if _thread.get_ident() != self._thread:
            self._theirs.add(name.partition(".")[0])

    def forget(self) -> None:
        """What another thread has imported may rest on what we have, so then the standard modules stay."""
        for name in set(sys.modules) - self._before:
            if name.startswith(_PACKAGE) or not self._theirs:
                sys.modules.pop(name, None)


def _load(settings_file: str, part: str, unwanted: set[str]) -> _Importer:
    before, path, finders = set(sys.modules), sys.path[:], sys.meta_path[:]
    theirs = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    sys.path[:] = [os.path.dirname(os.__file__), *(entry for entry in path if entry not in theirs)]
    try:
        import json

        with open(settings_file, "rb") as file:
            settings = json.loads(file.read())
        importer = _Importer(settings, part)
        sys.meta_path.insert(0, importer)
        start = __import__(f"{_PACKAGE}.{part}.start", fromlist=["start"]).start
        importer.save()
        start(settings, os.path.dirname(settings_file))
        unwanted.update(settings["top_names"])
        return importer
    finally:
        sys.path[:], sys.meta_path[:] = path, finders
        _forget(set(sys.modules) - before, unwanted, ["", os.path.dirname(sys.argv[0]) if sys.argv else "", *theirs])


def _forget(loaded: set[str], unwanted: set[str], folders: list[str]) -> None:
    """A project's own token.py or select.py must still win over the standard module that we happened to import."""
    for top in loaded:
        if "." not in top and (top in unwanted or any(_is_module(os.path.join(folder, top)) for folder in folders)):
            for name in loaded:
                if name.partition(".")[0] == top:
                    del sys.modules[name]


def _is_module(stem: str) -> bool:
    return os.path.exists(f"{stem}.py") or os.path.exists(os.path.join(stem, "__init__.py"))
