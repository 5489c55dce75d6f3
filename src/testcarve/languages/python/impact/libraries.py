"""How a change to what is installed reaches the project."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from testcarve.languages.python.impact.bases import LibraryBases
from testcarve.languages.python.impact.usage import Usage
from testcarve.model.impact import EVERYTHING, Change, Difference, Step

_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., ]+))|(?:import_module|__import__)\(.(\w+)", re.M)
_RUNNERS = ("_pytest", "pytest", "coverage")  # they import a library only to deal with its objects
_PLUGIN_GROUP = re.compile(r"^\[(?!console_scripts|gui_scripts)", re.MULTILINE)
_MODULE_SUFFIXES = (".py", ".pyc", ".so", ".pyd")


class Libraries:
    def __init__(self, root: Path, usage: Usage) -> None:
        self._root, self._usage = root, usage
        self._owners = {file: name for name, _, file in (fact.partition(":") for fact in usage.facts("library"))}
        self.names = set(self._owners.values())
        self.bases = LibraryBases(self._sources)

    def _sources(self, name: str) -> Iterator[str]:
        files = (file for file, owner in self._owners.items() if owner == name and file.endswith(".py"))
        return (_text(self._root / file) for file in files)

    def of_file(self, difference: Difference) -> Iterator[Change]:
        path = difference.node.removeprefix("file:")
        if name := self._owners.get(path):
            yield Change(Step(f"library:{name}", f"the library {name} changed"), path)

    def of_folder(self, difference: Difference) -> Iterator[Change]:
        """An import that went one way may now go another."""
        folder = difference.node.removeprefix("searched:")
        before, after = (set(filter(None, (names or "").split("/"))) for names in (difference.before, difference.after))
        is_on_path = folder in self._usage.facts("path")
        for entry in sorted(before ^ after):
            path, stem = os.path.join(folder, entry), entry.partition(".")[0]
            text = f"{path} {'is new' if entry in after else 'is gone'}"
            if is_on_path and entry.endswith((".pth", ".egg-link")):
                yield Change(Step(EVERYTHING, f"{text}, which sets where modules are found"), path)
            elif is_on_path and entry.endswith((".dist-info", ".egg-info")):
                yield from (Change(step, path) for step in self._of_distribution(self._root / path, text))
            elif stem.isidentifier() and (entry == stem or entry.endswith(_MODULE_SUFFIXES)):
                is_module = entry != stem or entry in before or (self._root / path / "__init__.py").exists()
                if is_on_path and (is_module or not (stem in self.names or stem in sys.stdlib_module_names)):
                    yield Change(Step(f"library:{stem}", f"{text}, where imports are looked for"), path)
                for file in (os.path.join(folder, f"{stem}.py"), os.path.join(folder, stem, "__init__.py")):
                    yield Change(Step(f"appears:{file}", text), path)

    def _of_distribution(self, folder: Path, text: str) -> Iterator[Step]:
        """One that is gone takes its modules with it, which is noticed by itself."""
        if _PLUGIN_GROUP.search(_text(folder / "entry_points.txt")):
            yield Step(EVERYTHING, f"{text}, and offers plugins")
        for top in {re.split("[/,.]", line)[0] for line in _text(folder / "RECORD").splitlines()} & self.names:
            yield Step(f"library:{top}", text)

    def importing(self, name: str) -> Iterator[Step]:
        if name in sys.stdlib_module_names and name not in _KEEPING:
            yield Step(EVERYTHING, f"any library may import {name}")
        for importer in sorted(self._importers.get(name, ()) if name not in _KEEPING else ()):
            yield Step(f"library:{importer}", f"the library {importer} imports {name}")

    @cached_property
    def _importers(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for file, owner in self._owners.items():
            if file.endswith(".py") and owner not in _RUNNERS:
                for match in _IMPORT.finditer(_text(self._root / file).encode()):
                    for name in (match[1] or match[2] or match[3]).decode().split(","):
                        found[re.split(r"[. ]", name.strip())[0]].add(owner)
        return found


# The standard modules that the tracker names as keeping a file. Only the project's own use of them matters.
_KEEPING = frozenset({"gettext", "inspect", "mimetypes", "zoneinfo"})


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", errors="replace")
    except OSError:
        return ""
