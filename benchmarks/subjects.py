"""Sets up published packages as projects, in an environment of the benchmark's own."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTCARVE = Path(sys.executable).with_name("testcarve")
_CACHE = HERE.parent / ".cache" / "bench"


@dataclass(frozen=True)
class Subject:
    """A package, copied in as the source of a project."""

    python: Path
    root: Path
    variables: dict[str, str]

    def forget_recordings(self) -> None:
        shutil.rmtree(self.root / ".testcarve", ignore_errors=True)


def environment(python: str) -> tuple[Path, str]:
    """An interpreter that has the pinned packages, and its version."""
    version = _ask(python, "import platform; print(platform.python_version())")
    folder, pins = _CACHE / version, HERE / "requirements.txt"
    own, installed = folder / "bin" / "python", folder / pins.name
    if not installed.exists() or installed.read_bytes() != pins.read_bytes():
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([own, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", pins], check=True)
        shutil.copy(pins, installed)
    return own, version


def subject(python: Path, package: str, folder: Path) -> Subject:
    root = folder / package
    source = _ask(python, f"import {package}; print({package}.__path__[0])")
    shutil.copytree(source, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "testcarve.toml").touch()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "TESTCARVE", "COVERAGE"))}
    own = {"PYTHONPATH": str(root), "PYTHONHASHSEED": "0", "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    return Subject(python, root, inherited | own | {"VIRTUAL_ENV": str(python.parents[1])})


def _ask(python: str | Path, code: str) -> str:
    return subprocess.run([python, "-c", code], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
