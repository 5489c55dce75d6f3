"""Has Node divide the project's files into units, and keeps those by their content."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.javascript.reading import ask
from testcarve.model.digests import content_digest
from testcarve.model.impact import UNSETTLED, Stamp
from testcarve.project.files import content_of
from testcarve.store import Store

_FORMAT = "1"  # raise it when units come to mean something else, so that kept outlines are made anew


class Unit(msgspec.Struct, frozen=True, gc=False):
    """runtimes/node/src/outline/units.ts says what the fields mean."""

    name: str
    kind: Literal["module", "function", "test", "binding"]
    first: int
    last: int
    digest: str
    shape: str
    names: frozenset[str]
    writes: tuple[str, ...]
    variables: tuple[str, ...]
    traits: tuple[str, ...]

    @property
    def runs(self) -> bool:
        """Whether it has a probe."""
        return self.kind in ("function", "test")

    @property
    def called(self) -> str:
        """The name by which other code calls it."""
        return re.sub(r"(\.constructor)?(#\d+)?$", "", self.name).rpartition(".")[2]


class Outline(msgspec.Struct, frozen=True):
    error: str = ""
    units: tuple[Unit, ...] = ()
    imports: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()  # the imports that bind no name


UNKNOWN = Outline("its text is not known")


class Outlines:
    def __init__(self, root: Path, store: Store) -> None:
        self._root = root
        self._shelf = store.shelf("node outlines", Outline)
        self._loaded: dict[str, Outline] = {}
        self._unsaved: set[str] = set()

    def of(self, path: str, digest: str | None) -> Outline:
        """A file that is not there has nothing in it."""
        if digest is None:
            return Outline()
        if (key := _key(path, digest)) not in self._loaded:
            self._loaded[key] = self._shelf.get(key) or UNKNOWN
        return self._loaded[key]

    def of_files(self, files: Mapping[str, Stamp]) -> dict[str, Outline]:
        """A file that no longer has its digest is `UNKNOWN`."""
        sources = {path: stamp.digest for path, stamp in files.items() if SOURCE.search(path)}
        kept = {*self._shelf.names(), *self._unsaved}
        new = (path for path, digest in sources.items() if digest != UNSETTLED and _key(path, digest) not in kept)
        self.learn({path: content_of(self._root / path) or b"" for path in new})
        return {path: self.of(path, digest) for path, digest in sources.items()}

    def learn(self, contents: Mapping[str, bytes]) -> dict[str, Outline]:
        sources = [(path, content) for path, content in contents.items() if SOURCE.search(path)]
        found = {}
        for (path, content), outline in zip(sources, ask("outline", sources, Outline), strict=True):
            self._unsaved.add(key := _key(path, content_digest(content)))
            found[path] = self._loaded[key] = outline
        return found

    def keep_only(self, files: Mapping[str, Stamp]) -> None:
        wanted = {_key(path, files[path].digest) for path in self.of_files(files)}
        self._shelf.put({key: self._loaded[key] for key in self._unsaved & wanted})
        self._shelf.drop(set(self._shelf.names()) - wanted)
        self._unsaved -= wanted


def _key(path: str, digest: str) -> str:
    return f"{_FORMAT}:{digest}{posixpath.splitext(path)[1]}"
