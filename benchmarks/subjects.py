"""Sets up published packages as projects, in an environment of the benchmark's own."""

import os
import shutil
import subprocess
import sys
import tarfile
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


def environment(python: str, *extras: str) -> tuple[Path, str]:
    """An interpreter that has the pinned packages, and its version. `extras` name other lists than the usual one."""
    version = _ask(python, "import platform; print(platform.python_version())")
    folder = _CACHE / "-".join([version, *extras])
    lists = [HERE / f"requirements-{extra}.txt" for extra in extras] or [HERE / "requirements.txt"]
    own, installed = folder / "bin" / "python", folder / "requirements.txt"
    pins = b"".join(file.read_bytes() for file in lists)
    if not installed.exists() or installed.read_bytes() != pins:
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        _pip(own, "install", *(f"--requirement={file}" for file in lists))
        installed.write_bytes(pins)
    return own, version


def subject(python: Path, package: str, folder: Path) -> Subject:
    root = folder / package
    source = _ask(python, f"import {package}; print({package}.__path__[0])")
    shutil.copytree(source, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "testcarve.toml").touch()
    return Subject(python, root, variables_for(python, root))


def checkout(python: Path, package: str, version: str, folder: Path) -> Subject:
    """A package's sdist, with its tests, as a git repository."""
    archive, root = _CACHE / "sdists" / f"{package}-{version}.tar.gz", folder / f"{package}-{version}"
    if not archive.exists():
        _pip(python, "download", "--no-deps", "--no-binary", package, "--dest", archive.parent, f"{package}=={version}")
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--no-verify", "--message", version]):
        subprocess.run([*git, *step], cwd=root, check=True)
    return Subject(python, root, variables_for(python, root / "src" if (root / "src").is_dir() else root))


def variables_for(python: Path, sources: Path) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST", "TESTCARVE", "COVERAGE"))}
    path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    own = {"PYTHONPATH": str(sources), "PYTHONHASHSEED": "0", "PATH": path, "VIRTUAL_ENV": str(python.parents[1])}
    return inherited | own


def _pip(python: Path, command: str, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", command, "--quiet", "--disable-pip-version-check", *arguments], check=True)


def _ask(python: str | Path, code: str) -> str:
    return subprocess.run([python, "-c", code], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
