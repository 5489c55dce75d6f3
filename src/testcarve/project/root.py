"""Finds the folder that a project starts at."""

import os
from pathlib import Path

_MARKERS = ("testcarve.toml", "pyproject.toml", "setup.py", "setup.cfg", "package.json", ".testcarve", ".git")


def find_root(start: Path) -> Path:
    """The nearest folder, from `start` upwards, that has a project marker. Without one, `start` itself."""
    start = start.resolve()
    if start.is_file():
        start = start.parent
    home = Path(os.path.expanduser("~")).resolve()
    for folder in (start, *start.parents):
        # A repository of dotfiles or a stray setup.cfg must not make everything below it one project.
        too_wide = folder == folder.parent or home.is_relative_to(folder)
        markers = ("testcarve.toml",) if too_wide else _MARKERS
        if any(os.path.exists(folder / marker) for marker in markers):
            return folder
    return start
