"""JavaScript's `Rig`. Each attempt is a run of the project's own runner."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import msgspec

from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import ask
from testcarve.languages.javascript.suite.lanes import Lanes, ending_of
from testcarve.model.impact import Measures
from testcarve.model.trials import Attempt, Break, Ending, Lineup

_UNMOVED = ("passed", "skipped", "missing")


class _Emptied(msgspec.Struct):
    source: str | None = None
    error: str = ""


class NodeRig:
    def __init__(
        self, project: NodeProject, arguments: Sequence[str], checks: Callable[[str], bool], read: Collection[str]
    ) -> None:
        self._project, self._checks, self._lanes = project, checks, Lanes(project, arguments, read)
        self._emptied, self.caveats = cache(self._empty), self._lanes.caveats

    def close(self) -> None:
        self._lanes.close()

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        """The first test runs alone, as most breaks end there and no other can then be to blame."""
        emptied = self._emptied(broken) if broken else _Emptied()
        if broken and emptied.source is None:
            return Attempt(is_idle=not emptied.error, problem=emptied.error)
        overlay = {broken.path: emptied.source.encode()} if broken and emptied.source else {}
        endings = self._try(tests[:1], overlay)
        if all(ending.status in _UNMOVED for ending in endings):
            endings += self._try(tests[1:], overlay)
        return Attempt(endings, is_fresh=True)

    def _empty(self, broken: Break) -> _Emptied:
        source = (self._project.root / broken.path).read_bytes()
        return ask("empty", [(broken.path, source)], _Emptied, broken.name)[0]

    def _try(self, tests: Lineup, overlay: dict[str, bytes]) -> list[Ending]:
        """The runner keeps an order of its own, so a test that stops it can keep earlier ones from running."""
        if not tests:
            return []
        journals, endings = self._lanes.launch(dict(tests), overlay, Measures(), True), list[Ending]()
        stuck = next((at for at, (test, _) in enumerate(tests) if test in dict(journals.running())), None)
        for test, _ in tests:
            ending = ending_of(test, journals, self._checks(test))
            if ending.status == "missing" and stuck is not None:
                earlier = self._try(tests[len(endings) : stuck], overlay)
                is_open = all(each.status in _UNMOVED for each in earlier)
                return [*endings, *earlier, *[Ending(tests[stuck][0], "hung")] * is_open]
            endings.append(ending)
            if ending.status not in _UNMOVED:
                break
        return endings
