"""Tells from a library's source whether one of its classes hears of its subclasses, and so may keep them."""

import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from testcarve.languages.python.impact import conventions

_CLASS = re.compile(r"^[ \t]*class[ \t]+(\w+)(?:\[[^\]]*\])?[ \t]*(?:\((.*?)\)[ \t]*)?:", re.MULTILINE | re.DOTALL)
_HEARING = ("__init_subclass__", "__subclasses__")
_NOT_A_BASE = re.compile(r"\[[^\[\]]*\]|#.*|\bmetaclass\s*=")
_UNKNOWN = "?"


class LibraryBases:
    def __init__(self, sources: Callable[[str], Iterable[str]]) -> None:
        """`sources` gives the texts of the files of a library that were loaded."""
        self._sources = sources
        self._bases: dict[str, dict[str, set[str]]] = {}

    def may_file(self, base: str) -> bool:
        """`base` is a whole dotted name. A class that is not found, as a native one is not, may."""
        if conventions.files_no_subclass(base):
            return False
        library = base.partition(".")[0]
        if library not in self._bases:
            self._bases[library] = _bases_by_class(self._sources(library))
        bases, waiting, seen = self._bases[library], [base.rpartition(".")[2]], set()
        while waiting:
            name = waiting.pop()
            is_inert = conventions.reads_no_member(name) or (name in vars(builtins) and name != "type")
            if name not in bases and not is_inert:
                return True
            seen.add(name)
            waiting += bases.get(name, set()) - seen
        return False


def _bases_by_class(sources: Iterable[str]) -> dict[str, set[str]]:
    """A metaclass counts as a base. Classes of one name are taken together."""
    found: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        hears = any(word in source for word in _HEARING)
        for name, listed in _CLASS.findall(source):
            names = {each.strip().rpartition(".")[2] for each in _NOT_A_BASE.sub("", listed).split(",")} - {""}
            found[name] |= names | ({_UNKNOWN} if hears or name in names else set())
    return found
