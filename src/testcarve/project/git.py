"""What git knows of the project's earlier states."""

import os
import re
import subprocess
import sys
from pathlib import Path

from testcarve.model.errors import UsageError
from testcarve.project.files import git_environment

_HUNK = re.compile(rb"^diff --git .*|^\+\+\+ b/(.*?)\t?$|^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class UnknownChangesError(UsageError):
    """Git cannot say what has changed."""


def has_commits(root: Path) -> bool:
    return _git(root, "rev-parse", "--verify", "--quiet", "HEAD^{commit}") is not None


def changed_since(root: Path, ref: str) -> dict[str, bytes | None]:
    """What each file held that differs in the working tree. From a branch, it goes by where the two parted."""
    commit = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None:
        cause = _why_no_history(root) or f"git knows no commit {ref}; fetch it, or check its spelling"
        raise UnknownChangesError(f"cannot tell what changed since {ref}: {cause}")
    base = (_git(root, "merge-base", commit.decode().strip(), "HEAD") or commit).decode().strip()
    untracked = _paths(_git(root, "ls-files", "-z", "--others", "--exclude-standard"))
    return _contents(root, base, [*_differing(root, base), *untracked])


def staged(root: Path) -> dict[str, bytes | None]:
    """What HEAD has of each file that differs in the index."""
    if cause := _why_no_history(root):
        raise UnknownChangesError(f"cannot tell what is staged: {cause}")
    return _contents(root, "HEAD", _differing(root, "--cached", "HEAD"))


def recent_lines(root: Path, days: int, suffixes: set[str]) -> dict[str, list[range]]:
    """The lines of the working tree that differ from the last commit before those days, or else from the first."""
    older = _git(root, "rev-list", "-1", "--first-parent", f"--before={days}.days.ago", "HEAD")
    base = older or _git(root, "rev-list", "-1", "--first-parent", "--max-parents=0", "HEAD")
    if not base or not suffixes:
        return {}
    patterns = [f"*{suffix}" for suffix in suffixes]
    untracked = _paths(_git(root, "ls-files", "-z", "--others", "--exclude-standard", "--", *patterns))
    found = {path: [range(sys.maxsize)] for path in untracked}
    plain = ["-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--relative", "--dst-prefix=b/"]
    diff = _git(root, "-c", "core.quotePath=false", "diff", *plain, base.decode().strip(), "--", *patterns)
    lines: list[range] = []
    for path, first, length in _HUNK.findall(diff or b""):
        if first:
            lines.append(range(int(first), int(first) + max(int(length or 1), 1)))
        else:
            lines = found.setdefault(os.fsdecode(path), []) if path else []
    return found


def _why_no_history(root: Path) -> str | None:
    if has_commits(root):
        return None
    if _git(root, "--version") is None:
        return "git is not installed"
    return "git has no commit here" if _git(root, "rev-parse", "--git-dir") else "this is no git repository"


def _differing(root: Path, *sides: str) -> list[str]:
    return _paths(_git(root, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--relative", *sides, "--"))


def _contents(root: Path, commit: str, paths: list[str]) -> dict[str, bytes | None]:
    paths = [path for path in paths if "\n" not in path]
    request = os.fsencode("".join(f"{commit}:./{path}\n" for path in paths))
    answers, at = _git(root, "cat-file", "--batch", given=request) or b"", 0
    found: dict[str, bytes | None] = {}
    for path in paths:
        end = answers.index(b"\n", at)
        *_, kind, size = answers[at:end].split(b" ")
        length = int(size) if size.isdigit() else -1
        found[path] = answers[end + 1 : end + 1 + length] if kind == b"blob" and length >= 0 else None
        at = end + length + 2
    return found


def _paths(listing: bytes | None) -> list[str]:
    return [os.fsdecode(path) for path in (listing or b"").split(b"\0") if path]


def _git(root: Path, *words: str, given: bytes = b"") -> bytes | None:
    command = ["git", "-c", "core.fsmonitor=false", *words]
    # A hook's own index is the one that is being committed.
    index = {name: os.path.abspath(value) for name, value in os.environ.items() if name == "GIT_INDEX_FILE"}
    try:
        done = subprocess.run(command, cwd=root, env=git_environment() | index, input=given, capture_output=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout
