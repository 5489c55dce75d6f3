"""Where the code that runs inside the user's interpreter lies."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]

# A wheel carries the runtimes inside the package; a checkout has them at its top.
RUNTIMES = _PACKAGE / "runtimes" if (_PACKAGE / "runtimes").is_dir() else _PACKAGE.parents[1] / "runtimes"
BOOT = RUNTIMES / "python" / "boot"
WORKER = RUNTIMES / "python" / "run_worker.py"
OUTLINER = RUNTIMES / "python" / "run_outliner.py"
COVERAGE_REPORT = RUNTIMES / "python" / "run_coverage_report.py"


def runtime_version() -> str:
    """Changes whenever the runtime does, so that code which it instrumented earlier is not reused."""
    stamps = [(file.name, file.stat().st_mtime_ns) for file in sorted((RUNTIMES / "python").rglob("*.py"))]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
