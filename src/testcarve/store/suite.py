"""What is kept of the project's suite."""

from testcarve.model.coverage import FileArcs, FileCoverage
from testcarve.model.suite import KnownTest, Run
from testcarve.store.store import Store


class SuiteStore:
    def __init__(self, store: Store) -> None:
        self.tests = store.shelf("tests", KnownTest)  # by id
        self.coverage = store.shelf("coverage", FileCoverage)  # by path
        self.arcs = store.shelf("arcs", FileArcs)  # by path
        self._runs = store.shelf("runs", Run)
        self._durations = store.shelf("durations", dict[str, float])

    def runs(self) -> list[Run]:
        """Oldest first."""
        return list(self._runs.all().values())

    def latest_run_id(self) -> int:
        """0 before the first."""
        return int(max(self._runs.names(), default=0))

    def durations_for_shards(self) -> dict[str, float]:
        """They stand still while only shards run, or each would split the suite in another way. Use a transaction."""
        latest = self._runs.get(f"{self.latest_run_id():010}")
        if latest is not None and latest.shard is None:
            ran = {id: test.result.seconds for id, test in self.tests.all().items() if test.run and "::" in id}
            self._durations.put({"": ran})
        return self._durations.get() or {}

    def add_run(self, run: Run, most: int) -> None:
        self._runs.put({f"{run.id:010}": run})
        self._runs.drop(self._runs.names()[:-most])
