"""A scratch copy of the project, and processes that can change nothing else."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, Self

from testcarve.model.errors import UsageError
from testcarve.project.killing import kill_family, kill_those_at_home_in
from testcarve.project.temporary import HOME, temporary_folder
from testcarve.verify import bubblewrap
from testcarve.verify.scratch import LARGEST_FILE, copy_files

# What a program needs in order to start. Any other variable may hold a secret, or be unset on a colleague's machine.
_INHERITED = frozenset({
    "PATH", "LANG", "LANGUAGE", "LOCPATH", "LOCALE_ARCHIVE", "TZDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH", "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT",
})  # fmt: skip
_NOBODY = 65534


def detect() -> str | None:
    """The kind of OS sandbox that works on this machine, found by trying it once."""
    return "bubblewrap" if bubblewrap.working_program() else None


class Sandbox:
    """A context manager. Its folders exist, and its processes live, only inside the `with` block."""

    base: Path
    project: Path
    temp: Path
    home: Path

    def __init__(
        self, root: Path, files: Sequence[str], mode: Literal["auto", "require", "off"], in_place: bool = False
    ) -> None:
        """With `in_place`, an OS sandbox shows the copy where the project is, and has a /tmp that can be written."""
        self.kind = None if mode == "off" else detect()
        if mode == "require" and self.kind is None:
            raise UsageError(
                "an OS sandbox is required, and none works here: install bubblewrap (Linux) and allow user "
                'namespaces, or set the sandbox to "auto" to rely on the guard inside the process'
            )
        self.is_in_place = in_place and self.kind is not None
        self.left_out: list[str] = []
        self._root = root.resolve()
        self._files = files
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        with ExitStack() as cleanups:
            self.base = cleanups.enter_context(temporary_folder())
            self.project = self.base / "project" / (self._root.name or "root")
            self.temp, self.home = self.base / "temp", self.base / HOME
            self.temp.mkdir()
            self.home.mkdir()
            self._stand_ins = []
            if self.is_in_place:
                (self.base / "tmp").mkdir()
                self._stand_ins = [(self.base / "tmp", Path("/tmp").resolve()), (self.project, self._root)]
            self.left_out = copy_files(self._root, self._files, self.project)
            cleanups.callback(self.stop_all)
            # bwrap dies with the thread that started it, so one thread that lives as long as we do starts them all.
            self._starter = cleanups.enter_context(ThreadPoolExecutor(1, "sandbox"))
            self._cleanups = cleanups.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanups.close()

    def caveats(self) -> Iterator[str]:
        """What the user must know about anything that was verified here."""
        if self.kind is None:
            yield "there is no OS sandbox here, so only the guard inside the process held; native code can pass it"
        if self.left_out:
            size, files = LARGEST_FILE // 2**20, ", ".join(self.left_out[:3])
            yield f"files above {size} MB were left out of the scratch copy, so no test can read them: {files}"

    def hand_to_nobody(self, folder: Path) -> None:
        """Lets a program that is started `as_nobody` write there."""
        if self.kind is None and _is_root():
            self.base.chmod(0o711)
            os.chown(folder, _NOBODY, -1)

    def popen(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        visible: Sequence[Path] = (),
        as_nobody: bool = False,
        **popen_kwargs: Any,
    ) -> subprocess.Popen[bytes]:
        """Start `argv` in the copy. Of /tmp and /run it can read only the `visible` paths. Any thread may call this.

        `as_nobody` is for a program that refuses to run as root.
        """
        program = bubblewrap.working_program() if self.kind else None
        user = _NOBODY if as_nobody and _is_root() else None
        confine = (
            bubblewrap.command(program, self.base, self.project, visible, self._stand_ins, user) if program else []
        )
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **popen_kwargs}
        options |= {"user": user} if user and not program else {}
        if sys.platform == "win32":
            options.setdefault("creationflags", subprocess.CREATE_NEW_PROCESS_GROUP)

        def start() -> subprocess.Popen[bytes]:
            process = subprocess.Popen([*confine, *argv], cwd=self.project, env=self._environment(env), **options)
            self._processes.append(process)
            return process

        return self._starter.submit(start).result()

    def stop(self, process: subprocess.Popen[bytes]) -> None:
        """Kill the process and its group, and wait for it. Its pipes stay open, for what is left to read."""
        with suppress(ValueError):
            self._processes.remove(process)
            _kill_group(process)
        process.wait()

    def stop_all(self) -> None:
        for process in list(self._processes):
            self.stop(process)
        if self.kind is None:
            kill_those_at_home_in(self.home)

    def _environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name in _INHERITED or name.startswith("LC_")}
        own = {"HOME": str(self.home), "TMPDIR": str(self.temp)}
        if sys.platform == "win32":
            own |= {"USERPROFILE": str(self.home), "TEMP": str(self.temp), "TMP": str(self.temp)}
        return {**inherited, **own, **extra}


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    """Once a process has been waited for, a live one with its id is a stranger's."""
    if process.returncode is None or (hasattr(os, "killpg") and not _is_alive(process.pid)):
        kill_family(process.pid)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
