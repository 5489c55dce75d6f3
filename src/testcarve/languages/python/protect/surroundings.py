"""What the project's own tests may see of this machine from inside the sandbox."""

import os
from collections.abc import Sequence
from pathlib import Path

from testcarve.languages.python.project import PythonProject
from testcarve.languages.runtimes import RUNTIMES
from testcarve.verify.sandbox import Sandbox

_WITHHELD = frozenset({
    "HOME", "TMPDIR", "TEMP", "TMP", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONINSPECT",
    "PYTEST_CURRENT_TEST", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
})  # fmt: skip
_FOR_THE_RUNNER = ("PYTHON", "PYTEST_", "DJANGO_SETTINGS_MODULE", "TZ")


def variables(
    project: PythonProject, sandbox: Sandbox, folder: Path, roots: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """Also the folders of the project that are on the search path at home.

    The runner starts in `folder`, and `roots` go last on the search path.

    Without an OS sandbox, native code could use an address or a key from a variable, so most are withheld.
    """
    passed = {
        name: value
        for name, value in os.environ.items()
        if name not in _WITHHELD
        and not name.startswith("TESTCARVE_")
        and (sandbox.is_in_place or name.startswith(_FOR_THE_RUNNER))
    }
    passed.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))
    # Or each lane would order a set differently, and a test could fail in one and pass in another.
    passed["PYTHONHASHSEED"] = seed if (seed := passed.get("PYTHONHASHSEED", "")).isdigit() else "11"
    given = list(dict.fromkeys([*_search_path(folder), *(project.root / root for root in roots)]))
    passed["PYTHONPATH"] = os.pathsep.join(map(str, given))
    searched = [*given, *project.interpreter.editable_roots]
    return passed, [path.relative_to(project.root).as_posix() for path in searched if path.is_relative_to(project.root)]


def visible_paths(project: PythonProject, copied: Sequence[str]) -> list[Path]:
    """Of the project itself, only the folders of which there is no copy."""
    interpreter, root = project.interpreter, project.root
    folders = {folder for path in copied for folder in (root / path).parents}
    wanted = [RUNTIMES, root / ".git", *interpreter.prefixes, *interpreter.sys_path, *_search_path(root)]
    return [path for path in wanted if path.resolve() not in folders and not root.is_relative_to(path)]


def _search_path(folder: Path) -> list[Path]:
    return [(folder / entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
