"""Brings what a run measured into the coverage of the whole suite."""

from collections.abc import Collection, Iterator, Mapping

from testcarve.impact.arcs import blank_arcs, carried_over, with_arcs
from testcarve.model.coverage import Arc, FileArcs, Lines
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError
from testcarve.model.impact import SUITE, Observed
from testcarve.workflows.selecting import Situation


class Coverage:
    """Each context's arcs, at the line numbers that the files have now."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._stored = situation, situation.suite.arcs.all()
        self._blanks: dict[str, FileArcs] = {}
        self._arcs: dict[str, dict[str, set[Arc]]] = {}
        self._lost: set[str] = set()
        for path, old in self._stored.items():
            if blank := self._blank(path):
                self._arcs[path], lost = carried_over(old, blank)
                self._lost |= lost

    def has_lost(self, test: str) -> bool:
        """Lines that it ran have been rewritten, if only in their layout."""
        return f"test:{test}" in self._lost

    def is_current(self) -> bool:
        return all(
            path in self._blanks and old.digest == self._blanks[path].digest for path, old in self._stored.items()
        )

    def keep(self, observed: Observed, tests: Collection[str]) -> None:
        """`tests` are all that exist."""
        situation = self._situation
        again = {f"test:{id}" for id, result in observed.results.items() if result.status != "cancelled"}
        again.update(context for context in observed.arcs if context != SUITE or observed.whole_suite)
        for by_context in self._arcs.values():
            for context in list(by_context):
                if context in again or (context.startswith("test:") and context.removeprefix("test:") not in tests):
                    del by_context[context]
        for context, by_path in observed.arcs.items():
            for path, arcs in by_path.items():
                self._arcs.setdefault(path, {}).setdefault(context, set()).update(arcs)
        counted = filter(self._blank, situation.runner.counted_files([path for path, a in self._arcs.items() if a]))
        files = {path: with_arcs(self._blanks[path], self._arcs.get(path, {})) for path in counted}
        changed = {path: file for path, file in files.items() if file != self._stored.get(path)}
        try:
            reported = situation.runner.coverage(changed)
        except TestcarveError as error:  # the results of the run are still worth keeping
            observed.notices.append(str(error))
            return
        situation.suite.arcs.drop(self._stored.keys() - files.keys())
        situation.suite.arcs.put(changed)
        situation.suite.coverage.drop(self._stored.keys() - files.keys() | changed.keys())
        situation.suite.coverage.put({file.path: file for file in reported})

    def _blank(self, path: str) -> FileArcs | None:
        """None for a file that is gone, or is not what the run began with."""
        stamp = self._situation.now.files.get(path)
        if stamp is not None and path not in self._blanks:
            try:
                content = (self._situation.root / path).read_bytes()
            except OSError:
                return None
            if content_digest(content) == stamp.digest:
                self._blanks[path] = blank_arcs(content, stamp.digest)
        return self._blanks.get(path)


def by_test(situation: Situation, observed: Observed) -> Iterator[tuple[str, Mapping[str, Lines]]]:
    """The lines and branches of each test of this run."""
    files = situation.suite.coverage.all()
    known = {path: (set(file.lines), set(file.branches)) for path, file in files.items()}

    def lines(path: str, arcs: Collection[Arc]) -> Lines:
        run = {line for arc in arcs for line in arc}
        return Lines(sorted(run & known[path][0]), sorted(known[path][1].intersection(arcs)))

    for context, by_path in observed.arcs.items():
        if context.startswith("test:"):
            yield context.removeprefix("test:"), {p: lines(p, arcs) for p, arcs in by_path.items() if p in files}
