"""A PostgreSQL server of the sandbox's own, so that nothing is ever verified on one that holds real data."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from testcarve.model.errors import TestcarveError
from testcarve.verify.sandbox import Sandbox

MISSING = "install PostgreSQL's server programs (initdb and postgres), so that a throwaway one can be started"

_USUAL_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
_SECONDS = 60


def programs() -> Path | None:
    """The folder that holds initdb and postgres."""
    named = shutil.which("initdb")
    installed = [folder for place in _USUAL_PLACES for folder in Path("/").glob(place) if (folder / "initdb").exists()]
    return Path(named).resolve().parent if named else max(installed, default=None)


def url(folder: str) -> str:
    return f"postgresql://tests@/postgres?host={folder}"


def start(sandbox: Sandbox, folder_of_programs: Path) -> str:
    """Gives the folder of its socket. It listens nowhere else, and ends with the sandbox."""
    folder = sandbox.base / "postgres"
    folder.mkdir()
    sandbox.hand_to_nobody(folder)
    data, log = f"{folder}/data", folder / "log"

    def launch(program: str, *options: str) -> subprocess.Popen[bytes]:
        with log.open("ab") as output:
            command = [str(folder_of_programs / program), "-D", data, *options]
            visible = [folder_of_programs.parent]
            return sandbox.popen(command, {"LC_ALL": "C"}, visible, as_nobody=True, stdout=output, stderr=output)

    with suppress(subprocess.TimeoutExpired):
        launch("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-sync").wait(_SECONDS)
    server = launch("postgres", "-F", "-h", "", "-k", str(folder), "-c", "dynamic_shared_memory_type=mmap")
    deadline = time.monotonic() + _SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            if "ready" in Path(data, "postmaster.pid").read_text():
                return os.fspath(folder)
        time.sleep(0.05)
    last_words = "\n".join(log.read_text(errors="replace").strip().splitlines()[-4:])
    raise TestcarveError(f"a throwaway PostgreSQL server did not start. It said:\n{last_words}")
