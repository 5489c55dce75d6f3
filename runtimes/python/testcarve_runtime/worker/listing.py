"""Lists folders in an order of our choosing, since each file system has its own and no test may depend on it.

Import this before `pathlib` and `glob`, which keep references to the functions that it replaces.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

backwards = False

_listdir, _scandir = os.listdir, os.scandir


class _Entries:
    def __init__(self, path: Any = None) -> None:
        with _scandir(path) as entries:
            self._entries = iter(sorted(entries, key=lambda entry: entry.name, reverse=backwards))

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass


class _Names:
    """An object, since a function that is stored on a class would become a method."""

    def __call__(self, path: Any = None) -> list[Any]:
        return sorted(_listdir(path), reverse=backwards)


os.listdir, os.scandir = _Names(), _Entries  # type: ignore[assignment]
os.supports_fd |= {os.listdir, os.scandir}
