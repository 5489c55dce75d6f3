"""The command line that confines a process with bubblewrap."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

# Services keep their sockets here, and a read-only mount does not stop a connection to one.
_HIDDEN = ("/tmp", "/run")


@cache
def working_program() -> str | None:
    """The path of bwrap, if it can confine a process here. Containers and some distributions forbid that."""
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    if program is None:
        return None
    with tempfile.TemporaryDirectory(prefix="testcarve-") as folder:
        base = Path(folder).resolve()
        trial = [*command(program, base, base, ()), "/bin/sh", "-c", ":"]
        try:
            subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
        except (OSError, subprocess.SubprocessError):
            return None
    return program


def command(
    program: str,
    writable: Path,
    cwd: Path,
    visible: Sequence[Path],
    stand_ins: Sequence[tuple[Path, Path]] = (),
    user: int | None = None,
) -> list[str]:
    """What goes before a command to run it with no network, no other process in sight and one writable folder.

    Each of the `stand_ins` is a folder inside that one, and the place at which it is seen too.
    """
    hidden = [Path(folder).resolve() for folder in _HIDDEN if os.path.isdir(folder)]
    words: list[str | Path] = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm"]
    words += [] if user is None else ["--unshare-user", "--uid", str(user)]
    for folder in hidden:
        words += ["--tmpfs", folder]
    places = [place for _, place in stand_ins]
    mounts = [("--bind", folder, place) for folder, place in stand_ins]
    for above in ([*hidden, Path("/dev/shm")], *([place] for place in places if place not in hidden)):
        mounts += [("--ro-bind-try", path, path) for path in _covered(visible, above) if path not in places]
    for mount in sorted(dict.fromkeys(mounts), key=lambda mount: len(mount[2].parts)):
        words += mount
    words += ["--bind", writable, writable]
    for folder in hidden:
        words += [] if folder in places else ["--remount-ro", folder]
    return [*map(str, words), "--chdir", str(cwd), "--"]


def _covered(visible: Sequence[Path], hidden: Sequence[Path]) -> list[Path]:
    """The outermost of the paths that a hidden folder covers, as spelled or behind their links."""
    forms = {Path(form(path)) for path in visible for form in (os.path.abspath, os.path.realpath)}
    covered = {path for path in forms if any(path.is_relative_to(folder) for folder in hidden)}
    return sorted(path for path in covered if covered.isdisjoint(path.parents))
