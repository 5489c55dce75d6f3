"""Where the code that runs inside the user's interpreter lies."""

import hashlib

from testcarve.languages.runtimes import RUNTIMES

BOOT = RUNTIMES / "python" / "boot"
WORKER = RUNTIMES / "python" / "run_worker.py"
OUTLINER = RUNTIMES / "python" / "run_outliner.py"
COVERAGE_REPORT = RUNTIMES / "python" / "run_coverage_report.py"


def runtime_version() -> str:
    """Changes whenever the runtime does, so that code which it instrumented earlier is not reused."""
    stamps = [(file.name, file.stat().st_mtime_ns) for file in sorted((RUNTIMES / "python").rglob("*.py"))]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
