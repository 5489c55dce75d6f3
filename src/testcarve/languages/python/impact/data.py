"""The data files that name something of the project, for a library to look up."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from testcarve.languages.python.impact.usage import Usage

_LARGEST = 2**20
_PICKLE_SUFFIXES = frozenset({".pickle", ".pkl", ".pck", ".p", ".dill", ".joblib", ".pt", ".pth", ".npy", ".npz"})
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
_PACKED_START = re.compile(
    rb"\x1f\x8b|BZh|\xfd7zXZ|PK\x03\x04|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|\x78[\x01\x5e\x9c\xda]"
)


class DataFiles:
    def __init__(self, root: Path, usage: Usage) -> None:
        self._root, self._usage = root, usage
        self._by_stem: dict[bytes, dict[str, bytes]] = {}

    def naming(self, module: str, name: str) -> Iterator[str]:
        """As a dotted name, or with the module in one place and the name in another, as a pickle has them."""
        *above, stem = os.fsencode(module.removesuffix(".py").removesuffix("/__init__")).split(b"/")
        if stem not in self._by_stem:
            self._by_stem[stem] = {path: data for path, data in self._contents.items() if data and stem in data}
        is_in_package = bool(above) and (self._root / os.fsdecode(b"/".join(above)) / "__init__.py").exists()
        dotted, word = b".".join([above[-1], stem]) if is_in_package else stem, name.encode()
        for path, data in self._by_stem[stem].items():
            if word in data and any(each in data for each in (dotted, stem + b"." + word, stem + b":" + word)):
                yield path

    @cached_property
    def unread_pickles(self) -> list[str]:
        """They are large or compressed, and may name any class."""
        return [path for path, data in self._contents.items() if data is None]

    @cached_property
    def _contents(self) -> dict[str, bytes | None]:
        found: dict[str, bytes | None] = {}
        for path in (path for path in self._usage.names("file") if not (os.path.isabs(path) or path.endswith(".py"))):
            with suppress(OSError):
                if (self._root / path).is_file():
                    found[path] = _read(self._root / path)
        return found


def _read(path: Path) -> bytes | None:
    with path.open("rb") as file:
        data = file.read(_LARGEST)
    is_pickle = _PICKLE_START.match(data) or not _PICKLE_SUFFIXES.isdisjoint(path.suffixes)
    return None if is_pickle and (len(data) == _LARGEST or _PACKED_START.match(data)) else data
