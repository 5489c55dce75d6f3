"""Lists the files that are the project's own."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

_FOREIGN_NAMES = frozenset(
    {
        *(".git", ".hg", ".svn", ".testcarve"),
        *("node_modules", "site-packages", "dist-packages", "__pypackages__", ".eggs", ".tox", ".nox", ".pixi"),
        *("__pycache__", ".cache", ".hypothesis", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
    }
)
_FOREIGN_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_IMPORTABLE = (".py", ".so", ".pyd")
_BUILD_COPY = re.compile(r"(?:^|/)build/(?:lib|bdist)(?:\.[^/]+)?/")
# Inside a git hook these point at the outer repository, whichever folder git is asked about.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def project_files(root: Path) -> list[str]:
    """Sorted POSIX paths, relative to `root`: what git tracks or would track, and ignored files that Python imports."""
    return sorted(_walk(root))


def is_foreign_folder(folder: Path) -> bool:
    """Whether a folder holds an environment, dependencies, a cache or version control."""
    return folder.name.lower() in _FOREIGN_NAMES or any(os.path.exists(folder / name) for name in _FOREIGN_MARKERS)


def files_among(root: Path, paths: Iterable[str]) -> list[str]:
    """Those that are the project's own files, whether or not git ignores them."""
    inside = (Path(path) for path in paths if not os.path.isabs(path) and ".." not in Path(path).parts)
    own = (path for path in inside if not any(is_foreign_folder(root / above) for above in path.parents[:-1]))
    return [path.as_posix() for path in own if (root / path).is_file()]


def content_of(file: Path) -> bytes | None:
    """None if there is no such file."""
    return file.read_bytes() if file.is_file() else None


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def _walk(root: Path) -> Iterator[str]:
    pending = [(root, "", _known_to_git(root, ""))]
    while pending:
        folder, prefix, known = pending.pop()
        for entry in _entries(folder):
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                child = Path(entry.path)
                if is_foreign_folder(child):
                    continue
                listed = known is None or f"{path}/" in known or path in known
                nested = listed and os.path.exists(child / ".git")
                pending.append((child, f"{path}/", _known_to_git(child, f"{path}/") if nested else known))
            elif entry.name == ".git" or not os.path.isfile(entry):
                continue
            elif known is None or path in known or (path.endswith(_IMPORTABLE) and not _BUILD_COPY.search(path)):
                yield path


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _known_to_git(folder: Path, prefix: str) -> set[str] | None:
    """None where git has no say: it is missing, there is no repository, or an outer one ignores the whole folder."""
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    try:
        listing = subprocess.run(command, cwd=folder, env=git_environment(), capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    return {prefix + os.fsdecode(path) for path in listing.split(b"\0") if path} or None
