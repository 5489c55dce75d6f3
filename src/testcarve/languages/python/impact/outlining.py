"""Has the project's own interpreter outline its files, and keeps the outlines by their content."""

import subprocess
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import msgspec

from testcarve.languages.python.impact.units import Outline
from testcarve.languages.python.runtime import OUTLINER
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError
from testcarve.model.impact import UNSETTLED, Stamp
from testcarve.store import Store

UNKNOWN = Outline(error="its text is not known")

_FORMAT = "2:"  # starts each key. Raise it when the outliner learns more, so that kept outlines are made anew


def python_files(files: Mapping[str, Stamp]) -> dict[str, str]:
    """Their digests, by path."""
    return {path: stamp.digest for path, stamp in files.items() if path.endswith(".py")}


class Outlines:
    def __init__(self, root: Path, store: Store, python: Callable[[], Path]) -> None:
        self._root, self._python = root, python
        self._shelf = store.shelf("outlines", Outline)
        self._loaded: dict[str, Outline] = {}
        self._unsaved: set[str] = set()

    def of_digest(self, digest: str) -> Outline:
        if digest not in self._loaded:
            self._loaded[digest] = self._shelf.get(_FORMAT + digest) or UNKNOWN
        return self._loaded[digest]

    def of_files(self, files: Mapping[str, Stamp]) -> dict[str, Outline]:
        """A file that no longer has its digest is `UNKNOWN`."""
        self.make(files)
        return {path: self.of_digest(digest) for path, digest in python_files(files).items()}

    def make(self, files: Mapping[str, Stamp]) -> None:
        kept = {
            *(name.removeprefix(_FORMAT) for name in self._shelf.names() if name.startswith(_FORMAT)),
            *self._unsaved,
            UNSETTLED,
        }
        self.learn([_read(self._root / path) for path, digest in python_files(files).items() if digest not in kept])

    def learn(self, sources: Collection[bytes]) -> list[Outline]:
        if not sources:
            return []
        request = b"".join(b"%d\n%b" % (len(source), source) for source in sources)
        done = subprocess.run([self._python(), "-S", "-E", OUTLINER], input=request, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise TestcarveError(
                f"{self._python()} could not read the project's files ({said}); run `testcarve doctor`"
            )
        found = msgspec.json.Decoder(Outline).decode_lines(done.stdout)
        self._unsaved.update(digests := list(map(content_digest, sources)))
        self._loaded.update(zip(digests, found, strict=True))
        return found

    def keep_only(self, files: Mapping[str, Stamp]) -> None:
        self.make(files)
        self.save(files)
        self._shelf.drop(set(self._shelf.names()).difference(_FORMAT + each for each in python_files(files).values()))

    def save(self, files: Mapping[str, Stamp]) -> None:
        new = self._unsaved.intersection(python_files(files).values())
        self._shelf.put({_FORMAT + digest: self._loaded[digest] for digest in new})
        self._unsaved -= new


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
