"""Programs from conda-forge that the tests drive."""

import fcntl
import subprocess

from projects import REPOSITORY
from stored_runs import installed


def program(name, version, build="*"):
    """The folder of an environment that has it. It is kept for later runs."""
    prefix = REPOSITORY / ".cache" / "programs" / f"{name}-{version}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(prefix.with_name("lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "ready").exists():
            create = [installed("micromamba"), "create", "--quiet", "--yes", "--override-channels", "-c", "conda-forge"]
            subprocess.run([*create, "--prefix", prefix, f"{name}={version}={build}"], check=True)
            (prefix / "ready").touch()
    return prefix
