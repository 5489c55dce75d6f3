"""Runs the tests that people have written in workers, where a fault does not cost a start of the runner."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec import Struct

from testcarve.languages.javascript.bench import NodeBench, Trial
from testcarve.languages.javascript.detecting import NATIVE, SOURCE, TEST_FILE
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import imports_of
from testcarve.model.scenarios import Replay
from testcarve.model.trials import Attempt, Break, Ending, Lineup, Listing, OwnFile
from testcarve.project.files import content_of

_DECLARATION = re.compile(rb"(?<![\w.$])(?:it|test|specify)(?:\.\w+)*\(")


class _Listed(Struct):
    tests: tuple[tuple[int, tuple[str, ...]], ...] = ()
    failure: str = ""


def own_files(project: NodeProject, names: Collection[str]) -> Iterator[OwnFile]:
    """Those with a test that has no mark."""
    wanted = {name.encode() for name in names}
    for path in (path for path in project.files if SOURCE.search(path) and TEST_FILE.search(path)):
        source = content_of(project.root / path) or b""
        if len(_DECLARATION.findall(source)) > source.count(b"// carved "):
            yield OwnFile(path, frozenset(), len(wanted.intersection(re.findall(rb"[\w$]+", source))))


class WorkerRig:
    """A `MeasuringRig`. Its workers are its own, as a test may leave anything behind in one."""

    def __init__(self, bench: NodeBench, files: Sequence[str]) -> None:
        self.caveats: list[str] = []
        self._project, self._files, self._workers = bench.project, files, bench.new_workers()
        self._tests: dict[str, dict[str, Any]] = {}
        name = self._project.framework
        self._runner = name, "" if name == NATIVE else str(self._project.installed(name))

    def close(self) -> None:
        self._workers.close()

    def listing(self) -> Listing:
        """Without the generated tests."""
        unloaded: dict[str, str] = {}
        sources = [(path, content_of(self._project.root / path) or b"") for path in self._files]
        ends_by = time.monotonic() + self._project.settings.generate.timeout
        for path, outline in zip(self._files, imports_of(sources), strict=True):
            listed = _Listed(failure="time ran out")
            if time.monotonic() < ends_by:
                listed = self._ask({"do": "list", "test": self._test(path, 0)}, _Listed)
            carved = {test.title for test in outline.tests if test.key}
            unloaded |= {path: listed.failure} if listed.failure else {}
            for number, titles in (each for each in listed.tests if each[1][-1] not in carved):
                id = "::".join((path, *titles))
                self._tests[f"{id}[{number}]" if id in self._tests else id] = self._test(path, number)
        return Listing(list(self._tests), unloaded)

    def measure(self, tests: Lineup, seconds: float) -> list[Ending]:
        ends_by = time.monotonic() + seconds
        return [self._replay(*each) for each in tests if time.monotonic() < ends_by]

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        if broken is None:
            return Attempt([self._replay(*each) for each in tests], is_fresh=True)
        request = {
            "do": "trial",
            "path": broken.path,
            "index": broken.fault,
            "tests": [self._tests[t] for t, _ in tests],
        }
        caught: Trial | None = self._ask(request, Trial | None)
        passed = [Ending(test, "passed") for test, _ in tests[: caught.test if caught else None]]
        return Attempt(passed + ([Ending(tests[caught.test][0], "failed")] if caught else []), is_fresh=True)

    def _replay(self, test: str, seconds: float) -> Ending:
        request = {"do": "replay", "test": self._tests[test], "reads": False, "twice": False, "seconds": seconds}
        replay = self._ask(request, Replay)
        if replay.failure is not None:
            return Ending(test, "failed", replay.failure)
        self._tests[test]["seconds"] = replay.seconds
        return Ending(test, "passed", "", True, replay.seconds, replay.reached, replay.calls)

    def _test(self, path: str, number: int) -> dict[str, Any]:
        return {"file": path, "title": "", "own": [number, self._runner]}

    def _ask(self, request: dict[str, Any], answer: Any) -> Any:
        return self._workers.ask({"seconds": self._project.settings.generate.timeout} | request, answer)
