"""Finds the project's files that an import may load. Where there is a doubt, it gives them all."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator

_INIT = "/__init__.py"


class Modules:
    """A folder without an `__init__.py` is a package too, and is named as if it had one."""

    def __init__(self, files: Collection[str], roots: Collection[str] = (), libraries: Collection[str] = ()) -> None:
        """`roots` are known to be on the search path, and `libraries` to have been loaded from elsewhere."""
        self._files, self._libraries = set(files), libraries
        self._folders: set[str] = set()
        self._roots: dict[str, set[str]] = defaultdict(set)  # by the name of a top-level module
        for path in files:
            parts = path.removesuffix(".py").split("/")
            for depth, part in enumerate(parts):
                folder = "/".join(parts[:depth])
                self._folders.add(folder)
                if not folder or folder in roots or folder + _INIT not in self._files:
                    self._roots[part].add(folder)

    def find(self, importer: str, name: str) -> list[str]:
        """`name` starts with a dot for each level of a relative import."""
        parts = name.lstrip(".").split(".") if name.strip(".") else []
        if level := len(name) - len(name.lstrip(".")):
            folders = ["/".join(importer.split("/")[:-level])]
        else:
            folders = sorted(self._roots.get(parts[0], ())) if parts else []
        return [file for folder in folders for file in self._at(posixpath.join(folder, *parts))]

    def inside(self, package: str, name: str) -> list[str]:
        is_package = posixpath.basename(package) == "__init__.py"
        return list(self._at(posixpath.join(posixpath.dirname(package), name))) if is_package else []

    def packages_above(self, path: str) -> Iterator[str]:
        """Their `__init__.py` runs before it does."""
        folder = posixpath.dirname(path.removesuffix(_INIT))
        while folder + _INIT in self._files:
            yield folder + _INIT
            folder = posixpath.dirname(folder)

    def library_of(self, name: str) -> str:
        """The top-level module, if it may lie outside the project."""
        top = name.partition(".")[0]
        return top if top not in self._roots or top in self._libraries or top in sys.stdlib_module_names else ""

    def _at(self, stem: str) -> Iterator[str]:
        if f"{stem}.py" in self._files:
            yield f"{stem}.py"
        if stem in self._folders:
            yield (stem + _INIT).lstrip("/")
