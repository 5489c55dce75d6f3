"""Tells whose code a file or a frame is."""

from __future__ import annotations

import os
import sys
from os.path import basename, dirname, exists, realpath
from types import FrameType
from typing import NamedTuple

PROJECT, LIBRARY, RUNNER, STANDARD = "project", "library", "runner", "standard"

_RUNNERS = frozenset({"_pytest", "pytest", "pluggy", "xdist", "execnet", "pytest_cov", "coverage"})
_INSTALLED = ("site-packages", "dist-packages")


class Origin(NamedTuple):
    kind: str
    name: str  # a path from the root, or the name of a top-level module


class Asker(NamedTuple):
    """Who is behind an event: the nearest frame of the project, and the code between there and the event."""

    frame: FrameType | None
    libraries: list[str]
    standard: list[str]
    is_runner: bool  # the runner's own code comes before any of the project's
    is_loading: bool  # a module that is not the project's is being imported


class Origins(dict[str, Origin]):
    """By file name, as code objects have it."""

    def __init__(self, root: str, files: list[str]) -> None:
        self.root, self._files = root, frozenset(files)
        self._standard = os.path.join(dirname(os.__file__), "")
        self._packages: dict[str, str] = {}

    def __missing__(self, file: str) -> Origin:
        origin = self[file] = self._find(file)
        return origin

    def _find(self, file: str) -> Origin:
        if file.startswith("<"):
            return Origin(STANDARD, file.removeprefix("<frozen ").strip("<>").partition(".")[0])
        if file.startswith(self._standard) and not is_installed(file):
            return Origin(STANDARD, file[len(self._standard) :].partition(os.sep)[0].partition(".")[0])
        for form in (file,) if is_installed(file) else (os.path.abspath(file), realpath(file)):
            if form.startswith(self.root) and (path := form[len(self.root) :].replace(os.sep, "/")) in self._files:
                return Origin(PROJECT, path)
        folder = dirname(os.path.abspath(file))
        if folder not in self._packages:
            self._packages[folder] = _top_package(folder)
        name = self._packages[folder] or basename(file).partition(".")[0]
        return Origin(RUNNER if name in _RUNNERS else LIBRARY, name)

    def asker(self, frame: FrameType | None) -> Asker:
        libraries: list[str] = []
        standard: list[str] = []
        is_loading = False
        while frame is not None:
            code = frame.f_code
            kind, name = self[code.co_filename]
            if kind is PROJECT:
                break
            if kind is RUNNER:
                return Asker(None, libraries, standard, not libraries, is_loading)
            (libraries if kind is LIBRARY else standard).append(name)
            is_loading = is_loading or (code.co_name == "<module>" and not code.co_filename.startswith("<"))
            frame = frame.f_back
        return Asker(frame, libraries, standard, False, is_loading)


def is_installed(path: str) -> bool:
    return _INSTALLED[0] in path or _INSTALLED[1] in path


def _top_package(folder: str) -> str:
    """Empty if the folder's modules are top-level ones."""
    entries = {os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)}
    below, above = "", folder
    while above not in entries and dirname(above) != above:
        below, above = basename(above), dirname(above)
    if above in entries:
        return below
    below = ""
    while exists(os.path.join(folder, "__init__.py")) and dirname(folder) != folder:
        below, folder = basename(folder), dirname(folder)
    return below
