"""What a build tool gives. Each is one module."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from testcarve.model.errors import TestcarveError, UsageError

_MOST_LINES = 12
_CHATTER = ("[INFO", "[WARN", "\x1b")


class Module(Struct, frozen=True):
    """`folder` is from the root, and the other paths are absolute."""

    folder: str
    main: tuple[str, ...]  # the folders of its classes and resources
    tests: tuple[str, ...]
    path: tuple[str, ...]  # what else its tests can use: libraries, and other modules
    java_home: str = ""


class Tool(Protocol):
    NAME: str

    def modules(self, root: Path) -> list[Module]:
        """It compiles the code and the tests first."""

    def resolve(self, root: Path, coordinates: Sequence[str]) -> list[str]:
        """The jars of these `group:artifact:version`, with those that they need."""

    def test_command(self, root: Path, scratch: Path, measures_coverage: bool) -> list[str]:
        """Runs every module's tests anew, whatever fails."""

    def why_junit5_is_skipped(self, root: Path) -> str | None:
        """With the fix, if the build is known to pass over such tests in silence."""


def program(root: Path, wrapper: str, name: str) -> str:
    found = shutil.which(wrapper, path=root) or shutil.which(name)
    if found is None:
        raise UsageError(
            f"there is no {name} on PATH, and the project has no {wrapper} that can be run; install {name}"
        )
    return found


def run(command: Sequence[str], root: Path, variables: Mapping[str, str] = {}) -> None:
    done = subprocess.run(
        command, cwd=root, env={**os.environ, **variables}, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        lines = [line for line in (done.stdout + done.stderr).decode(errors="replace").splitlines() if line.strip()]
        errors = takewhile(lambda line: "-> [Help" not in line[:20], lines)  # Maven's advice on its options follows
        said = "\n".join(list(dict.fromkeys(line for line in errors if not line.startswith(_CHATTER)))[:_MOST_LINES])
        raise TestcarveError(f"{Path(command[0]).name} cannot build the project; mend that first. It said:\n{said}")
