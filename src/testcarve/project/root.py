"""Finds the folder that a project starts at."""

import os
from pathlib import Path

_MARKERS = ("testcarve.toml", "pyproject.toml", "setup.py", "setup.cfg", "package.json", ".testcarve", ".git")
_GRADLE = ("settings.gradle", "settings.gradle.kts")


def find_root(start: Path) -> Path:
    """The nearest folder, from `start` upwards, that has a project marker. Without one, `start` itself."""
    start = start.resolve()
    if start.is_file():
        start = start.parent
    home = Path(os.path.expanduser("~")).resolve()
    for folder in (start, *start.parents):
        # A repository of dotfiles or a stray setup.cfg must not make everything below it one project.
        too_wide = folder == folder.parent or home.is_relative_to(folder)
        is_module = (folder.parent / "pom.xml").is_file()  # of a Maven build, whose top is the project
        markers = ("testcarve.toml",) if too_wide else (*_MARKERS, *_GRADLE, *["pom.xml"] * (not is_module))
        if any(os.path.exists(folder / marker) for marker in markers):
            return folder
    return start
