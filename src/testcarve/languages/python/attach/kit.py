"""Writes a copy of the recorder that needs nothing but Python."""

import shutil
from pathlib import Path
from typing import Any

import msgspec

from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.errors import TestcarveError, UsageError

_RUNNER = "record.py"
_MARK = "CACHEDIR.TAG"  # with it, a kit inside the project does not count as the project's code
_MARKED = b"Signature: 8a477f597d28d172789f06886806bc55\n# A kit from `testcarve record --export`.\n"
_PARTS = ("python/boot/*.py", "python/load_recorder.py", "python/testcarve_runtime/*.py", "redaction/rules.json")
_RECORDER = "python/testcarve_runtime/recorder/**/*.py"


def write_kit(folder: Path, settings: dict[str, Any]) -> Path:
    """Returns the script that runs it. An earlier kit in that place is brought up to date."""
    try:
        is_kit = (folder / _MARK).is_file() and (folder / _MARK).read_bytes() == _MARKED
        if folder.exists() and not is_kit and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"--export {folder} holds something else; name a new or an empty folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).write_bytes(_MARKED)
        (folder / ".gitignore").write_bytes(b"*\n")
        for file in (file for part in (*_PARTS, _RECORDER) for file in RUNTIMES.glob(part)):
            copy = folder / file.relative_to(RUNTIMES)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        (folder / "settings.json").write_bytes(msgspec.json.encode(settings))
        return shutil.copyfile(RUNTIMES / "python" / "run_kit.py", folder / _RUNNER)
    except OSError as error:
        raise TestcarveError(f"cannot write the kit to {folder} ({error.strerror}); choose another folder") from error
