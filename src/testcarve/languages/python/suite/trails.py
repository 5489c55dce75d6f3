"""Turns the tracker's places and paths into names that outlast an edit and a move of the project."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from testcarve.languages.journals import Journal, Journals
from testcarve.languages.python.impact.units import Outline, Unit
from testcarve.model.coverage import Arc
from testcarve.model.impact import SUITE, Link

_CHILD = "context:child:"
_PATH_KINDS = frozenset({"file", "exists", "size", "folder", "settings"})
# The interpreter reads these itself, where no hook hears it.
_FOR_EVERY_TEST = (
    *(
        f"PYTHON{name}"
        for name in ("PATH", "HOME", "HASHSEED", "WARNINGS", "OPTIMIZE", "UTF8", "IOENCODING", "DEVMODE")
    ),
    *(f"PYTHON{name}" for name in ("SAFEPATH", "NOUSERSITE", "INTMAXSTRDIGITS", "WARNDEFAULTENCODING", "_GIL")),
    *(f"LC_{name}" for name in ("ALL", "CTYPE", "COLLATE", "NUMERIC", "TIME", "MONETARY", "MESSAGES")),
    *("TZ", "LANG", "LD_LIBRARY_PATH", "LD_PRELOAD"),
)
# The runner reads these only to lay out its report.
_OF_THE_TERMINAL = frozenset({"COLUMNS", "LINES", "TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "PY_COLORS", "PATH"})


class Places:
    """A place is `path:line:name`. Without a name, it is whatever lies on that line."""

    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self._outlines = outlines
        self._by_line = {path: _by_line(outline) for path, outline in outlines.items()}

    def symbol(self, place: str) -> str:
        path, line, name = self._split(place)
        around = self._around(path, line)
        named = [unit for unit in around if unit.kind == "function" and unit.first == line and unit.member == name]
        inner = named or [unit for unit in around if unit.kind == "function"] or around
        return f"{path}::{inner[-1].name if inner else name}"

    def statements(self, place: str) -> list[str]:
        """Several may share a line."""
        path, line, _ = self._split(place)
        around = [unit for unit in self._around(path, line) if unit.kind != "function"]
        inner = [unit for unit in around if (unit.first, unit.last) == (around[-1].first, around[-1].last)]
        return [f"{path}::{unit.name}" for unit in inner] or [f"{path}::"]

    def documented(self, place: str) -> str:
        path, line, name = self._split(place)
        docs = self._outlines[path].docs if path in self._outlines else ()
        found = (
            d.name for d in docs if d.first <= line <= d.last and d.name.partition("#")[0].rpartition(".")[2] == name
        )
        return f"{path}::{max(found, key=len, default=name)}"

    @staticmethod
    def _split(place: str) -> tuple[str, int, str]:
        path, line, name = place.rsplit(":", 2)
        return path, int(line) if line.isdigit() else 0, name

    def _around(self, path: str, line: int) -> list[Unit]:
        """Outermost first."""
        return self._by_line.get(path, {}).get(line, [])


def _by_line(outline: Outline) -> dict[int, list[Unit]]:
    lines = defaultdict(list)
    for unit in sorted(outline.units, key=lambda unit: unit.first - unit.last):
        for number in range(unit.first, unit.last + 1):
            lines[number].append(unit)
    return lines


class Learnt(NamedTuple):
    trails: dict[str, set[Link]]
    facts: dict[str, set[str]]
    written: set[str]
    arcs: dict[str, dict[str, set[Arc]]]
    libraries: list[str]


class Trails:
    def __init__(self, root: Path, journals: Journals, places: Places) -> None:
        self._root, self._journals, self._places = os.path.join(root, ""), journals, places
        self._made, self._wrote = journals.facts["made"], journals.facts["wrote"]
        self._links: dict[Journal, list[Link]] = defaultdict(list)
        self._symbols: dict[str, str] = {}

    def get_ahead(self) -> None:
        """While the run goes on."""
        for journal in self._journals.leaders.values():
            self._renamed(journal)

    def learnt(self) -> Learnt:
        for journal, links in self._links.items():  # a path may have turned out to be of the run's own making
            for number, (node, _) in enumerate(journal.links[: len(links)] if self._made else ()):
                if node.partition(":")[0] in _PATH_KINDS:
                    links[number] = self._link(journal.links[number])
        libraries = sorted({fact.partition(":")[0] for fact in self._journals.facts["library"]})
        return Learnt(self._by_context(), self._facts(), self._written(), self._arcs(), libraries)

    def _by_context(self) -> dict[str, set[Link]]:
        trails: dict[str, set[Link]] = defaultdict(set)
        for journal in self._journals.leaders.values():
            for context, numbers in journal.trails.items():
                kind, _, place = context.partition(":")
                names = [f"import:{name}" for name in self._places.statements(place)] if kind == "import" else [context]
                for name in names:
                    trail = self._trail(journal, numbers)
                    trails[name] = trails[name] | trail if name in trails else trail
        variables = {*_FOR_EVERY_TEST, *(self._journals.facts["variable"] - _OF_THE_TERMINAL)}
        trails[SUITE].update((f"variable:{name}", "") for name in variables if not name.startswith("TESTCARVE_"))
        return trails

    def _facts(self) -> dict[str, set[str]]:
        given = self._journals.facts
        facts = {kind: set(self._paths(given[kind])) for kind in ("path", "searched", "collected")}
        libraries = (fact.partition(":") for fact in given["library"])
        return facts | {
            "library": {f"{name}:{path}" for name, _, file in libraries for path in self._paths({file})},
            **{kind: given[kind] for kind in ("filled", "altered", "stocked", "held")},
            "compiled": set(map(self._places.symbol, given["compiled"])),
        }

    def _arcs(self) -> dict[str, dict[str, set[Arc]]]:
        """A context has those of the child processes that lived while it ran."""
        found: dict[str, dict[str, set[Arc]]] = defaultdict(lambda: defaultdict(set))
        for journal in self._journals.leaders.values():
            for context in journal.arcs.keys() | journal.trails.keys() if journal.arcs else ():
                nodes = (journal.links[number][0] for number in journal.trails.get(context, ()))
                children = [self._journals.children[node[len(_CHILD) :]] for node in nodes if node.startswith(_CHILD)]
                for by_path in (journal.arcs.get(context, {}), *(child.arcs[SUITE] for child in children)):
                    for path, arcs in by_path.items():
                        found[context if context.startswith(("test:", "fixture:")) else SUITE][path] |= arcs
        return found

    def _written(self) -> set[str]:
        """The run's own outputs. A file that it rewrites is none if it is source, or a test reads it."""
        leaders = self._journals.leaders.values()
        tests = ((each, trail) for each in leaders for context, trail in each.trails.items() if context != SUITE)
        read = {each.links[number][0] for each, trail in tests for number in trail} if self._wrote else set()
        outputs = {path for path in self._wrote if not path.endswith(".py") and f"file:{path}" not in read}
        return set(map(self._relative, self._made | outputs))

    def _trail(self, journal: Journal, numbers: set[int]) -> set[Link]:
        trail = set(map(self._renamed(journal).__getitem__, numbers))
        for link in [link for link in trail if link[0].startswith(_CHILD)] if self._journals.children else ():
            trail.remove(link)
            child = self._journals.children[link[0].removeprefix(_CHILD)]
            trail |= self._trail(child, child.trails[SUITE])
        trail.discard(("", ""))
        return trail

    def _renamed(self, journal: Journal) -> list[Link]:
        links = self._links[journal]
        links += map(self._link, journal.links[len(links) :])
        return links

    def _link(self, link: Link) -> Link:
        node, user = link
        kind, _, name = node.partition(":")
        if kind in ("call", "signature"):
            name = self._symbol(name)
        elif kind in ("doc", "has_doc"):
            name = self._places.documented(name)
        elif kind in _PATH_KINDS:
            if self._is_made(name):
                return "", ""
            name = self._relative(name)
        return f"{kind}:{name}", user if not user or user.startswith("library:") else self._symbol(user)

    def _symbol(self, place: str) -> str:
        if place not in self._symbols:
            self._symbols[place] = self._places.symbol(place)
        return self._symbols[place]

    def _paths(self, paths: set[str]) -> Iterator[str]:
        return (self._relative(path) for path in paths if not self._is_made(path))

    def _is_made(self, path: str) -> bool:
        while path and path not in self._made:
            path = path.rpartition(os.sep)[0]
        return bool(path)

    def _relative(self, path: str) -> str:
        is_inside = os.path.join(path, "").startswith(self._root)
        return path[len(self._root) :].replace(os.sep, "/") if is_inside else path


def installed_copies(libraries: list[str], files: Collection[str]) -> list[str]:
    sources = (name for name in libraries if f"{name}/__init__.py" in files or f"src/{name}/__init__.py" in files)
    return [f"the tests ran an installed copy of {name}, not the project's; use pip install -e" for name in sources]


def watched(facts: Mapping[str, set[str]]) -> set[str]:
    """The inputs that the facts of a suite stand for."""
    return {
        *(f"searched:{folder}" for kind in ("path", "searched") for folder in facts.get(kind, ())),
        *(f"collected:{folder}" for folder in facts.get("collected", ())),
        *(f"file:{fact.partition(':')[2]}" for fact in facts.get("library", ())),
    }
