"""Where the code that runs inside the user's Node lies. It is built from runtimes/node/src."""

import shutil
from pathlib import Path

from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.errors import UsageError

_BUILT = RUNTIMES / "node" / "dist"
RECORDER, WORKER, CONFINER = (_BUILT / f"{name}.cjs" for name in ("record", "worker", "confine"))
TRACKER, DIVIDER, KNOCKER = (_BUILT / f"{name}.cjs" for name in ("track", "units", "knock"))
ADAPTERS = _BUILT
NOT_BUILT = "testcarve was installed without its Node runtime; install it again with npm on PATH"


def is_built() -> bool:
    return RECORDER.is_file()


def check_built() -> None:
    if not is_built():
        raise UsageError(NOT_BUILT)


def find_node(recorded_with: str | None = None) -> Path:
    check_built()
    node = recorded_with if recorded_with and Path(recorded_with).is_file() else shutil.which("node")
    if node is None:
        raise UsageError("there is no node on PATH; install Node 20 or newer")
    return Path(node)


def preloading(script: object, options: str = "") -> str:
    """A value for NODE_OPTIONS."""
    quoted = str(script).replace("\\", "\\\\").replace('"', '\\"')
    return f'--require "{quoted}" {options}'.strip()
