"""Loads the recorder into any Python that a command starts."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from testcarve.languages.python.runtime import BOOT, runtime_version
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.files import project_files
from testcarve.project.recorded import to_record
from testcarve.project.settings import Settings

LANGUAGE = "python"
VARIABLES = ("PYTHONPATH", "TESTCARVE_RECORDING", "TESTCARVE_RECORDING_SALT")

SEARCH_PATHS = {"PYTHONPATH": str(BOOT)}  # the variables that list folders, and what goes first in each

_SETTINGS = "recorder.json"
_NOT_THE_PROGRAM = re.compile(r"(^|/)(tests?/|(test_[^/]*|[^/]*_test|tests|conftest|sitecustomize)\.py$)")
_BUILD_SCRIPTS = ("setup.py", "noxfile.py", "docs/conf.py")


def recorded_files(root: Path, settings: Settings) -> list[str]:
    """A file without a suffix may be a script."""
    sources = [path for path in project_files(root) if path.endswith(".py") or "." not in path.rpartition("/")[2]]
    return to_record(sources, settings, {*filter(_NOT_THE_PROGRAM.search, sources), *_BUILD_SCRIPTS})


def python_sources(root: Path, settings: Settings) -> list[str]:
    """The recorded files that are known to be Python, as a LICENSE or a Makefile is not."""
    return [path for path in recorded_files(root, settings) if path.endswith(".py") or _is_script(root / path)]


def _is_script(file: Path) -> bool:
    try:
        with file.open("rb") as content:
            first = content.readline(200)
    except OSError:
        return False
    return first.startswith(b"#!") and b"python" in first


def top_names(files: list[str]) -> list[str]:
    """The modules and packages that lie in no package, and so might hide a standard one."""
    packages = {path.removesuffix("/__init__.py") for path in files if path.endswith("/__init__.py")}
    modules = packages | {path.removesuffix(".py") for path in files if path.endswith(".py")}
    return sorted({name for folder, _, name in (each.rpartition("/") for each in modules) if folder not in packages})


def recorder_settings(root: Path, settings: Settings, focus: Focus) -> dict[str, Any]:
    """Those that hold on any machine."""
    files = recorded_files(root, settings)
    return {
        "files": files,
        "top_names": top_names(files),
        "runtime": runtime_version(),
        "armed": {},
        "through": focus.through,
        "targets": focus.targets,
        "taught": list(settings.generate.spellings),
        "secret_names": settings.privacy.secret_names,
        "max_events": settings.record.max_events,
        "max_counted": settings.record.max_counted_calls,
        "max_bytes": settings.record.max_megabytes * 2**20,
    }


def recorder_variables(
    root: Path,
    settings: Settings,
    folder: Path,
    cache: Path,
    armed: Mapping[str, list[str]],
    focus: Focus = EVERYTHING,
    is_switched: bool = False,
) -> dict[str, str]:
    """Writes the recorder's settings into the trace folder. `armed` has the branches to wait for, by function.

    One that `is_switched` can be ended with `switch_off`.
    """
    cache.mkdir(parents=True, exist_ok=True)
    file = folder.resolve() / _SETTINGS
    here = {"root": os.path.join(root.resolve(), ""), "cache": str(cache.resolve()), "armed": armed}
    here |= {"switch": str(file)} if is_switched else {}
    file.write_bytes(msgspec.json.encode(recorder_settings(root, settings, focus) | here))
    path = os.pathsep.join([str(BOOT), *filter(None, [os.environ.get("PYTHONPATH")])])
    # The salt exists only in the environment, so nothing on disk can confirm a guess at a secret.
    variables = dict(zip(VARIABLES, (path, str(file), os.urandom(16).hex()), strict=True))
    return variables | ({"TESTCARVE_RECORDING_WHEN": focus.when} if focus.when else {})  # it may quote a secret


def watch_over(folder: Path) -> subprocess.Popen[bytes]:
    """A process that switches the recording off once its input closes, as it does if ours is killed."""
    code = "import os, sys; sys.stdin.read(); os.path.exists(sys.argv[1]) and os.remove(sys.argv[1])"
    command = [sys.executable, "-I", "-S", "-c", code, str(folder / _SETTINGS)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)


def switch_off(folder: Path) -> None:
    """From now on no process adds to this recording, whether it is running or starts with the variables later."""
    (folder / _SETTINGS).unlink(missing_ok=True)
