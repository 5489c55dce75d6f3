"""Starts testcarve's recorder, then steps aside for the sitecustomize that this one hides."""

from __future__ import annotations

import _imp
import os
import sys

# Debuggers and coverage.py leave alone the code of a file whose name is in angle brackets.
_FILE_NAME = "<testcarve>"


def _load_recorder(boot: str, settings: str) -> None:
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import SourceFileLoader

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str):  # type: ignore[no-untyped-def]
            code = super().get_code(fullname)
            _imp._fix_co_filename(code, _FILE_NAME)  # type: ignore[arg-type]
            return code

    class Finder:
        @staticmethod
        def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
            if name.partition(".")[0] != "testcarve_runtime":
                return None
            stem = os.path.join(os.path.dirname(boot), *name.split("."))
            is_package = os.path.isdir(stem)
            file = os.path.join(stem, "__init__.py") if is_package else f"{stem}.py"
            spec = ModuleSpec(name, Loader(name, file), origin=file, is_package=is_package)
            spec.has_location = True
            return spec

    before, path = set(sys.modules), sys.path[:]
    standard = os.path.dirname(os.__file__)
    theirs = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    sys.path[:] = [standard, *(entry for entry in path if entry not in map(os.path.abspath, theirs))]
    sys.meta_path.insert(0, Finder)
    try:
        from testcarve_runtime.recorder.start import start

        start(settings)
    finally:
        sys.meta_path.remove(Finder)
        sys.path[:] = path
    # A project's own token.py or select.py must still win over the standard module that we happened to import.
    folders = {"", os.path.dirname(sys.argv[0]) if sys.argv else "", *theirs}
    loaded = set(sys.modules) - before
    for top in {name.partition(".")[0] for name in loaded} - before:
        places = [os.path.join(folder, top) for folder in folders]
        if any(os.path.exists(f"{place}.py") or os.path.exists(os.path.join(place, "__init__.py")) for place in places):
            for name in loaded:
                if name.partition(".")[0] == top:
                    del sys.modules[name]


def _main() -> None:
    boot = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != boot]
    settings = os.environ.get("TESTCARVE_RECORDING")
    if settings:
        try:
            if sys.implementation.name != "cpython" or sys.version_info < (3, 10):
                raise RuntimeError("it needs CPython 3.10 or later")
            _load_recorder(boot, settings)
        except Exception as error:
            if os.path.exists(settings):
                with open(os.path.join(os.path.dirname(settings), "failures.txt"), "a", encoding="utf-8") as failures:
                    failures.write(f"the recorder could not start in {sys.executable}: {error}\n")

    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_main()
