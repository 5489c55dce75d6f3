"""Each CPython that a project may use, with the tools that the tests run in it.

Import `interpreter` and `each_project` into a conftest.py. A test that asks for either runs once on our own
interpreter, and once more, marked slow, on each other version.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from projects import REPOSITORY, Project

VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
OWN = "{}.{}".format(*sys.version_info)

_CACHE = REPOSITORY / ".cache" / "pythons"
_TOOLS = ("cloudpickle", "coverage", "debugpy", "pytest", "pytest-xdist")


@cache
def _version_of(python):
    code = "import sys; print('%d.%d' % sys.version_info[:2])"
    return subprocess.run([python, "-c", code], capture_output=True, text=True).stdout.strip()


def find(version):
    """From TESTCARVE_TEST_PYTHONS (separated as PATH is), pyenv or PATH; else from conda-forge, if that is allowed."""
    listed = filter(None, os.environ.get("TESTCARVE_TEST_PYTHONS", "").split(os.pathsep))
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser().glob(f"versions/{version}.*/bin/python")
    fetched = _CACHE / f"conda-{version}" / "bin" / "python"
    for python in (*listed, *sorted(pyenv), shutil.which(f"python{version}"), fetched):
        if python and shutil.which(python) and _version_of(python) == version:
            return python
    if os.environ.get("TESTCARVE_TEST_FETCH") and shutil.which("micromamba"):
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", fetched.parents[1], f"python={version}"], check=True)
        return fetched
    return None


def environment(version, *packages):
    """The interpreter of a virtual environment that has these packages. It is kept for later runs."""
    folder = _CACHE / "-".join([version, *(package.partition("=")[0] for package in packages)])
    python, ready = folder / "bin" / "python", folder / "ready"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with open(_CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ready.exists() or not python.exists():
            base = sys.executable if version == OWN else find(version)
            if base is None:
                pytest.skip(f"no CPython {version}; name it in TESTCARVE_TEST_PYTHONS, or install micromamba")
            subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
            install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages]
            subprocess.run(install, check=True)
            ready.touch()
    return str(python)


@pytest.fixture(
    scope="session",
    params=[OWN, *(pytest.param(version, marks=pytest.mark.slow) for version in VERSIONS if version != OWN)],
)
def interpreter(request):
    return sys.executable if request.param == OWN else environment(request.param, *_TOOLS)


@pytest.fixture
def each_project(tmp_path, interpreter):
    return Project(tmp_path, interpreter)
