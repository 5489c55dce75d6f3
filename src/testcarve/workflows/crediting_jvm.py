"""What `crediting` needs of the JVM."""

from collections.abc import Collection, Iterable, Sequence

from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.rig import JvmRig, own_files
from testcarve.model.trials import OwnFile


class JvmTests:
    def __init__(self, project: JvmProject) -> None:
        self._project = project

    def files(self, names: Collection[str]) -> Iterable[OwnFile]:
        return own_files(self._project, names)

    def rig(self, paths: Sequence[str], read: Collection[str]) -> JvmRig:
        return JvmRig(self._project, paths, read)
