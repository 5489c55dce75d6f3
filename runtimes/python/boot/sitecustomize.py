"""Starts testcarve's recorder or tracker, then steps aside for the sitecustomize that this one hides.

Any Python that a recorded command starts will read this file, so its syntax is that of the oldest.
"""

import os
import sys


def _report(settings, reason):  # type: (str, object) -> None
    if not os.path.exists(settings):
        return  # the recording has ended, and this terminal still has its variables
    try:
        with open(os.path.join(os.path.dirname(settings), "failures.txt"), "ab") as failures:
            line = "the recorder could not start in " + sys.executable + ": " + str(reason) + "\n"
            failures.write(line.encode("utf-8", "replace"))
    except (OSError, IOError, UnicodeError):  # noqa: UP024
        pass  # the recording has been deleted, or this process may not write to it


def _drop_empty_entry(boot):  # type: (str) -> None
    """An editor puts `boot:` before a PYTHONPATH that may be empty, and an empty entry means the working folder."""
    os.environ["PYTHONPATH"], here = boot, os.getcwd()
    for folder in sys.path:
        names = os.listdir(folder) if folder.endswith("-packages") and os.path.isdir(folder) else []
        for name in (name for name in names if name.endswith(".pth")):
            with open(os.path.join(folder, name), "rb") as file:
                if here in (os.path.abspath(os.path.join(folder, os.fsdecode(line.strip()))) for line in file):
                    sys.path.append(here)  # it was left out only as a duplicate
    if here in sys.path:
        sys.path.remove(here)


def _main():  # type: () -> None
    boot = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != boot]
    loader = "load_tracker" if os.environ.get("TESTCARVE_SUITE") else "load_recorder"
    settings = os.environ.get("TESTCARVE_SUITE") or os.environ.get("TESTCARVE_RECORDING")
    if settings:
        try:
            if not os.environ.get("PYTHONPATH", boot).replace(boot + os.pathsep, ""):
                _drop_empty_entry(boot)
            if sys.version_info < (3, 10) or sys.implementation.name != "cpython":
                raise RuntimeError("it needs CPython 3.10 or later")
            from _frozen_importlib_external import SourceFileLoader

            file = os.path.join(os.path.dirname(boot), "load_recorder.py")
            names = {"__name__": "load_recorder", "__file__": file}
            exec(SourceFileLoader("load_recorder", file).get_code("load_recorder") or "", names)
            names[loader](settings)  # type: ignore[operator]
        except Exception as error:
            _report(settings, error)

    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_main()
