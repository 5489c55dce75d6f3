"""Find the Python that runs the user's project, and ask it about its environment."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from testcarve.model.errors import UsageError

_PACKAGES = (
    *(
        "pytest",
        "pytest_asyncio",
        "pytest_django",
        "pytest_mock",
        "httpx",
        "httpx2",
        "xdist",
        "anyio",
        "trio",
        "hypothesis",
        "coverage",
        "debugpy",
    ),
    *("black", "ruff", "isort", "freezegun", "time_machine", "django", "flask", "fastapi", "numpy", "pandas"),
)
_NEXT_STEP = "set generate.python to the project's CPython, 3.10 or newer"
_PROBE_SECONDS = 30
_ANSWER = "testcarve-probe:"

# Python 2 can run this as far as the version check. It starts under -S and runs `site` itself, to see what the .pth
# files add, and to leave out a sitecustomize that belongs to the project.
_PROBE = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, os, site

def answer(**facts):
    name = sys.implementation.name if hasattr(sys, "implementation") else sys.subversion[0].lower()
    facts.update(implementation=name, version=sys.version_info[:3])
    sys.stdout.write("\\n" + sys.argv[1] + json.dumps(facts) + "\\n")
    sys.exit()

if sys.version_info < (3, 10):
    answer()
from importlib.util import find_spec

def origin(name):
    try:
        return find_spec(name).origin
    except Exception:
        return None

def inside(path, folders):
    return any(os.path.realpath(path).startswith(os.path.join(os.path.realpath(f), "")) for f in folders)

standard = list(sys.path)
hooks = {"sitecustomize": site.execsitecustomize, "usercustomize": site.execusercustomize}
site.execsitecustomize = site.execusercustomize = lambda: None
site.main()
user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
installed = standard + site.getsitepackages() + user_site
for name, hook in hooks.items():
    path = origin(name)
    if path and (name == "sitecustomize" or user_site) and (inside(path, installed) or not inside(path, ["."])):
        hook()

redirected = {}
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        redirected.update(getattr(module, "MAPPING", {}))
for finder in sys.meta_path:
    for table in ("_redirections", "known_source_files"):
        redirected.update(getattr(finder, table, {}))
answer(
    executable=sys.executable,
    prefixes=[sys.prefix, sys.base_prefix] + user_site,
    sys_path=sys.path,
    packages=[name for name in sys.argv[2:] if origin(name)],
    added=[entry for entry in sys.path if not inside(os.path.join(entry, "_"), installed)],
    redirected={name: str(path) for name, path in redirected.items()},
)
"""


@dataclass(frozen=True)
class Interpreter:
    """A project's Python. `path` keeps its symlinks, since they are what selects a virtual environment."""

    path: Path
    version: tuple[int, int, int]
    prefixes: tuple[Path, ...]
    sys_path: tuple[Path, ...]
    packages: frozenset[str]
    editable_roots: tuple[Path, ...]


def find_interpreter(root: Path, hint: str | None = None, setting: str | None = None) -> Interpreter:
    """Take the first of: the setting, the recording's Python, the active environment, a local one, PATH."""
    root = root.absolute()
    if setting:
        return _from_setting(root, setting)
    if hint and (root / hint).is_file():
        return _probe(root / hint, root)
    if python := _in_an_environment(root):
        return _probe(python, root)

    failures = []
    for python in _on_path():
        try:
            return _probe(python, root, may_be_shim=True)
        except UsageError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    raise UsageError(f"no Python found in a virtual environment or on PATH; {_NEXT_STEP}")


def locate_interpreter(root: Path, setting: str | None = None) -> Path:
    """As `find_interpreter`, but a virtual environment's Python is taken without starting it."""
    return (None if setting else _in_an_environment(root)) or find_interpreter(root, None, setting).path


def _in_an_environment(root: Path) -> Path | None:
    active = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    found = (_python_in(root / folder) for folder in (*active, ".venv", "venv", "env") if folder)
    return next(filter(None, found), None)


def plain_environment() -> dict[str, str]:
    """Our variables, less those that change what a Python imports or whether it exits."""
    dropped = ("PYTHONPATH", "PYTHONINSPECT", "PYTHONSTARTUP", "__PYVENV_LAUNCHER__")
    return {name: value for name, value in os.environ.items() if name not in dropped}


def _from_setting(root: Path, setting: str) -> Interpreter:
    named = root / os.path.expanduser(setting)
    try:
        if python := (named if os.path.isfile(named) else _python_in(named)):
            return _probe(python, root)
        if command := shutil.which(setting):
            return _probe(Path(command).absolute(), root, may_be_shim=True)
    except UsageError as error:
        raise UsageError(f"generate.python is {setting!r}, but {error}") from None
    raise UsageError(f"generate.python is {setting!r}, but there is no such program or environment; {_NEXT_STEP}")


def _python_in(environment: Path) -> Path | None:
    places = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
    return next((environment / place for place in places if os.path.isfile(environment / place)), None)


def _on_path() -> Iterator[Path]:
    """The Pythons on PATH. Ours comes last: `uvx` and `pipx run` put it first, without the project's packages."""
    ours = Path(sys.prefix).resolve() if sys.prefix != sys.base_prefix else None
    folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    for folder in sorted(dict.fromkeys(folders), key=lambda folder: folder.parent.resolve() == ours):
        for name in ("python", "python3"):
            if found := shutil.which(name, path=folder):
                yield Path(found)


def _probe(python: Path, root: Path, *, may_be_shim: bool = False) -> Interpreter:
    if ".." in python.parts:  # the sandbox may lack the folders that such a path passes through
        python = python.parent.resolve() / python.name
    command = [str(python), "-B", "-S", "-c", _PROBE, _ANSWER, *_PACKAGES]
    try:
        run = subprocess.run(
            command,
            cwd=root,
            env=plain_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(f"{python} did not answer in {_PROBE_SECONDS} s; {_NEXT_STEP}") from None
    except OSError as error:
        raise UsageError(f"{python} cannot be started ({error.strerror}); {_NEXT_STEP}") from None
    answer = next((line for line in run.stdout.splitlines() if line.startswith(_ANSWER)), None)
    if answer is None:
        said = run.stderr.strip().splitlines() or [f"exit status {run.returncode}"]
        raise UsageError(f"{python} is not a working Python ({said[-1].strip()}); {_NEXT_STEP}")

    facts = json.loads(answer.removeprefix(_ANSWER))
    major, minor, micro = facts["version"]
    if facts["implementation"] != "cpython" or (major, minor) < (3, 10):
        raise UsageError(f"{python} is {facts['implementation']} {major}.{minor}.{micro}; {_NEXT_STEP}")
    interpreter = Interpreter(
        path=python,
        version=(major, minor, micro),
        prefixes=tuple(dict.fromkeys(map(Path, facts["prefixes"]))),
        sys_path=tuple(map(Path, facts["sys_path"])),
        packages=frozenset(facts["packages"]),
        editable_roots=_editable_roots(root, facts["added"], facts["redirected"]),
    )
    # A pyenv or asdf shim chooses by the working directory, and would choose again in a scratch copy.
    return replace(interpreter, path=Path(facts["executable"])) if may_be_shim and facts["executable"] else interpreter


def _editable_roots(root: Path, added: list[str], redirected: dict[str, str]) -> tuple[Path, ...]:
    """The project's import roots among the folders that .pth files add and the modules that finders redirect."""
    folders = [Path(entry) for entry in added if os.path.isabs(entry)]
    for module, target in redirected.items():
        names = tuple(module.split("."))
        path = Path(target.removesuffix(".py"))
        path = path.parent if path.name == "__init__" else path
        if path.parts[-len(names) :] == names:  # A package installed under another name has no import root.
            folders.append(path.parents[len(names) - 1])
    real_root = root.resolve()
    inside = [real for real in map(Path.resolve, folders) if real.is_relative_to(real_root) and real.is_dir()]
    return tuple(dict.fromkeys(root / real.relative_to(real_root) for real in inside))
