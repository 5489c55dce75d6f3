"""Where the code that runs inside the user's process lies."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel carries the runtimes inside the package; a checkout has them at its top.
RUNTIMES = _PACKAGE / "runtimes" if (_PACKAGE / "runtimes").is_dir() else _PACKAGE.parents[1] / "runtimes"
