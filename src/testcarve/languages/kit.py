"""Writes a copy of the recorders that needs nothing but the language's own runtime."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from testcarve.model.errors import TestcarveError, UsageError

_MARK = "CACHEDIR.TAG"  # with it, a kit inside the project does not count as the project's code
_MARKED = b"Signature: 8a477f597d28d172789f06886806bc55\n# A kit from `testcarve record --export`.\n"


def write_kit(folder: Path, parts: Mapping[str, Path | bytes]) -> None:
    """An earlier kit in that place is brought up to date."""
    try:
        is_kit = (folder / _MARK).is_file() and (folder / _MARK).read_bytes() == _MARKED
        if folder.exists() and not is_kit and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"--export {folder} holds something else; name a new or an empty folder")
        for name, part in {_MARK: _MARKED, ".gitignore": b"*\n", **parts}.items():
            (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(part, copy) if isinstance(part, Path) else copy.write_bytes(part)
    except OSError as error:
        raise TestcarveError(f"cannot write the kit to {folder} ({error.strerror}); choose another folder") from error
