"""Make the scratch copy of a project."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

LARGEST_FILE = 20 * 1024 * 1024


def copy_files(root: Path, files: Sequence[str], copy: Path) -> list[str]:
    """Copy files, named relative to `root`, so that no link leads out of the copy. Return those that were too large."""
    root = root.resolve()
    copy.mkdir(parents=True)
    names = dict.fromkeys(_expand(root, files))
    links: dict[Path, Path] = {}
    too_large = []
    for name in names:
        source, target = root / name, copy / name
        real = Path(os.path.realpath(source)) if source.is_symlink() else None
        inner = real.relative_to(root) if real is not None and real.is_relative_to(root) else None
        target.parent.mkdir(parents=True, exist_ok=True)
        # A file may be listed and yet be deleted or unreadable. Code that needs it then fails as it would at home.
        with suppress(FileNotFoundError, PermissionError):
            if inner is not None and (inner in names or source.is_dir()):
                links[target] = copy / inner
            elif source.is_file() and source.stat().st_size > LARGEST_FILE:
                too_large.append(name.as_posix())
            elif source.is_file():
                shutil.copy2(source, target)
    # Links come last, so that nothing is written through one.
    for link, destination in links.items():
        if not link.exists():
            link.symlink_to(os.path.relpath(destination, link.parent), target_is_directory=destination.is_dir())
    return too_large


def _expand(root: Path, files: Sequence[str]) -> Iterator[Path]:
    """The names, with each folder among them, such as a git submodule, replaced by its files."""
    for name in map(Path, files):
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"{name} is not a path inside the project")
        source = root / name
        if not os.path.islink(source) and os.path.isdir(source):
            yield from _expand(root, [str(name / child) for child in sorted(os.listdir(source)) if child != ".git"])
        else:
            yield name
