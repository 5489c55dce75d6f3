"""The outlines of all files, kept by their content, and who mentions which name."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from testcarve.languages.jvm.detecting import is_source
from testcarve.languages.jvm.outlines import Outline, Unit, outline_of
from testcarve.languages.outlined import by_name
from testcarve.model.digests import content_digest
from testcarve.model.impact import UNSETTLED, Stamp
from testcarve.project.files import content_of
from testcarve.store import Store

_FORMAT = "1"  # raise it when units come to mean something else, so that kept outlines are made anew
_UNKNOWN = Outline("its text is not known")


class Outlines:
    def __init__(self, root: Path, store: Store) -> None:
        self._root, self._shelf = root, store.shelf("jvm outlines", Outline)
        self._loaded: dict[str, Outline] = {}

    def of(self, path: str, digest: str | None) -> Outline:
        """A file that is not there has nothing in it."""
        if digest is None or digest == UNSETTLED:
            return _UNKNOWN if digest else Outline()
        if (key := _key(path, digest)) not in self._loaded and (kept := self._shelf.get(key)):
            self._loaded[key] = kept
        if key not in self._loaded:
            self.learn({path: content_of(self._root / path) or b""})
        return self._loaded.get(key, _UNKNOWN)

    def index(self, files: Mapping[str, Stamp]) -> "Index":
        return Index({path: self.of(path, stamp.digest) for path, stamp in files.items() if is_source(path)})

    def learn(self, contents: Mapping[str, bytes]) -> None:
        for path, content in contents.items():
            if is_source(path):
                self._loaded[_key(path, content_digest(content))] = replace(outline_of(path, content), conditions={})

    def keep_only(self, files: Mapping[str, Stamp]) -> None:
        wanted, kept = {_key(path, files[path].digest) for path in self.index(files).outlines}, set(self._shelf.names())
        self._shelf.put({key: self._loaded[key] for key in (wanted - kept) & self._loaded.keys()})
        self._shelf.drop(kept - wanted)


class Index:
    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self.outlines = outlines

    @cached_property
    def units(self) -> dict[str, Unit]:
        """Those that run, by symbol."""
        return {f"{path}::{unit.name}": unit for path, outline in self.outlines.items() for unit in outline.functions}

    def naming(self, name: str) -> list[tuple[str, Unit]]:
        return self._by_name.get(name, [])

    def users(self, path: str, outline: Outline | None = None) -> dict[str, str]:
        """It and all files that may come to it, each with the next on the way. `outline` is an earlier one of it."""
        found = {path: ""}
        for used in (waiting := [path]):
            own = outline if used == path and outline else self.outlines.get(used, Outline())
            names = {*own.declared, *(unit.called for unit in own.functions if not unit.owner)}
            names.update(
                own.units[0].names if own.units and used == path else ()
            )  # its users may know it by an interface
            names &= {*own.declared, *self._abstract, *(unit.called for unit in own.functions)}
            new = {user: used for name in names for user, _ in self.naming(name) if user not in found}
            found |= new
            waiting += new
        return found

    @cached_property
    def _abstract(self) -> set[str]:
        return {name for outline in self.outlines.values() if not outline.functions for name in outline.declared}

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, Unit]]]:
        return by_name(self.outlines)


def _key(path: str, digest: str) -> str:
    return f"{_FORMAT}:{digest}{path[-3:]}"
