"""Puts a sandbox back as it was, so that what one test leaves behind cannot fail the next."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from testcarve.project.temporary import remove_tree
from testcarve.verify.sandbox import Sandbox

_State = tuple[int, int, int]  # mode, size and time; of a folder, only its mode


class Mender:
    """Nothing may be running in the sandbox while it works."""

    def __init__(self, sandbox: Sandbox, root: Path, caches: str = "__pycache__") -> None:
        """What has a name that matches `caches` is left as it is."""
        self._sandbox, self._root, self._caches = sandbox, root, re.compile(caches)
        self._states = self._look()

    def mend(self) -> bool:
        """False if something is lost that the project cannot give back."""
        try:
            now = self._look()
            lost = [path for path, state in self._states.items() if now.get(path) != state]
            if not all(map(self._is_copied_file, lost)):
                return False
            for path, state in now.items():
                if self._states.get(path) != state and os.path.lexists(path):
                    remove_tree(Path(path)) if stat.S_ISDIR(state[0]) else os.unlink(path)
            for path in lost:
                shutil.copy2(self._root / Path(path).relative_to(self._sandbox.project), path)
            return not lost or self._look() == self._states
        except OSError:
            return False

    def _look(self) -> dict[str, _State]:
        return dict(_states(str(self._sandbox.base), self._caches))

    def _is_copied_file(self, path: str) -> bool:
        return stat.S_ISREG(self._states[path][0]) and Path(path).is_relative_to(self._sandbox.project)


def _states(folder: str, caches: re.Pattern[str]) -> Iterator[tuple[str, _State]]:
    """A folder comes before what is in it."""
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not caches.fullmatch(entry.name)]
    for entry in entries:
        state = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(state.st_mode):
            yield entry.path, (state.st_mode, 0, 0)
            yield from _states(entry.path, caches)
        else:
            yield entry.path, (state.st_mode, state.st_size, state.st_mtime_ns)
