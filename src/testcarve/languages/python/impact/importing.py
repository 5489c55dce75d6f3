"""The static import graph, which stands in for a map until a run has learnt one."""

import posixpath
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping

from testcarve.languages.python.impact.modules import Modules
from testcarve.languages.python.impact.names import Names
from testcarve.languages.python.impact.units import Outline, Unit

_BY_NAME = ("import_module", "__import__", "run_module", "run_path", "spec_from_file_location", "iter_modules")
_STARTING = ("subprocess", "os.system", "os.popen", "os.exec", "os.spawn")


class ImportGraph:
    def __init__(self, outlines: Mapping[str, Outline], is_installed: Callable[[str], bool]) -> None:
        self._names = Names(outlines, Modules(outlines))
        self._importers: dict[str, dict[str, str]] = defaultdict(dict)  # file -> importer -> how
        self._doubts: dict[str, str] = {}
        for path, outline in outlines.items():
            for file in self._names.modules.packages_above(path):
                self._importers[file][path] = f"{path} lies in the package {posixpath.dirname(file)}"
            for file in filter(outlines.__contains__, _conftests_above(path)):
                self._importers[file].setdefault(path, f"{file} serves {path}")
            for each in (each for unit in outline.units for each in unit.imports):
                for file in self._names.loaded_by(path, each):
                    self._importers[file][path] = f"{path} imports {file}"
            doubts = (why for unit in outline.units for why in self._doubts_of(path, unit, is_installed))
            if doubt := ("does not parse" if outline.error else next(doubts, "")):
                self._doubts[path] = f"{path} {doubt}"

    def reached(self, changed: str, tests: Collection[str]) -> dict[str, tuple[str, ...]]:
        """The steps from the changed file to each of the `tests` that may load it."""
        ways = {changed: (), **{path: (why,) for path, why in self._doubts.items() if path != changed}}
        waiting = deque(ways)
        while waiting:
            file = waiting.popleft()
            for importer, how in self._importers.get(file, {}).items():
                is_served = not how.endswith(f"serves {importer}") or importer in tests
                is_better = importer not in ways or (file == changed and importer != changed)
                if is_served and is_better:
                    waiting += [importer] if importer not in ways else []
                    ways[importer] = (*ways[file], how)
        return {path: steps for path, steps in ways.items() if path in tests}

    def _doubts_of(self, path: str, unit: Unit, is_installed: Callable[[str], bool]) -> Iterator[str]:
        for each in unit.imports:
            top = each[1].partition(".")[0]
            is_known = top in sys.stdlib_module_names or is_installed(top)
            if not (is_known or self._names.modules.find(path, each[1]) or "tries" in unit.traits):
                yield f"imports {each[1]}, which is not resolved"
        if "pytest_plugins" in unit.binds or any(call.endswith(_BY_NAME) for call in unit.calls):
            yield "loads modules by their names"
        ends = (end for call in unit.calls for end in self._names.resolve(path, unit, call).ends)
        if any(end.kind == "library" and end.name.startswith(_STARTING) for end in ends):
            yield "starts another program"


def _conftests_above(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join([*parts[:depth], "conftest.py"]) for depth in range(len(parts)))
