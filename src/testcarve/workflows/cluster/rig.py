"""A `Rig` whose tests run on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from testcarve.languages.javascript.detecting import runs_in_node
from testcarve.languages.python.suite.runner import PythonRunner
from testcarve.model.trials import Attempt, Break, Lineup
from testcarve.project.files import files_among
from testcarve.project.settings import Settings
from testcarve.workflows.cluster.connection import Cluster, connected
from testcarve.workflows.cluster.depot import Consignment
from testcarve.workflows.cluster.hosts import RigOrder
from testcarve.workflows.cluster.packing import packed
from testcarve.workflows.selecting import Situation


class ClusterRig:
    def __init__(self, cluster: Cluster) -> None:
        self.caveats: list[str] = []
        self.lanes, self._cluster = cluster.lanes, cluster

    def close(self) -> None:
        """The workers clear up when the client leaves."""

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        answer: tuple[Attempt, list[str]] = self._cluster.ask("run", list(tests), broken, fresh)
        attempt, caveats = answer
        self.caveats = list(dict.fromkeys([*self.caveats, *(f"on a worker, {each}" for each in caveats)]))
        return attempt


@contextmanager
def rig_on(
    address: str, situation: Situation, settings: Settings, arguments: Sequence[str], collected: Sequence[str]
) -> Iterator[ClusterRig]:
    root, read, roots = situation.root, files_among(situation.root, situation.baseline.other_files), []
    if isinstance(runner := situation.runner, PythonRunner):
        interpreter = runner.project.interpreter
        roots = [folder.relative_to(root).as_posix() for folder in interpreter.editable_roots]
        settings = replace(settings, generate=replace(settings.generate, python=str(interpreter.path)))
    order = RigOrder(settings, list(arguments), list(situation.tests), collected, read, roots)
    with connected(address) as cluster:
        archive = packed(root, {*situation.now.files, *read}, runs_in_node(root, settings))
        cluster.consign(Consignment(root.name, archive, order.host))
        yield ClusterRig(cluster)
