"""What `crediting` needs of JavaScript."""

from collections.abc import Collection, Iterable, Sequence

from testcarve.languages.javascript.bench import NodeBench
from testcarve.languages.javascript.own_tests import WorkerRig, own_files
from testcarve.model.trials import OwnFile


class NodeTests:
    def __init__(self, bench: NodeBench) -> None:
        self._bench = bench

    def files(self, names: Collection[str]) -> Iterable[OwnFile]:
        return own_files(self._bench.project, names)

    def rig(self, paths: Sequence[str], read: Collection[str]) -> WorkerRig:
        return WorkerRig(self._bench, paths)
