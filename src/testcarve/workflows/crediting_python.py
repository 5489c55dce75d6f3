"""What `crediting` needs of Python."""

from collections.abc import Collection, Iterable, Sequence

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.own_tests import own_files
from testcarve.languages.python.protect.rig import PythonRig, Setup
from testcarve.languages.python.stack import is_test_file
from testcarve.model.evidence import Evidence
from testcarve.model.trials import OwnFile


class PythonTests:
    def __init__(self, project: PythonProject, evidence: Evidence) -> None:
        self._project, self._evidence = project, evidence

    def files(self, names: Collection[str]) -> Iterable[OwnFile]:
        return own_files(self._project, names)

    def rig(self, paths: Sequence[str], read: Collection[str]) -> PythonRig:
        setup = Setup(
            collected=list(paths),
            test_files=[path for path in self._project.files if path in paths or is_test_file(path)],
            read=read,
            sources=[source for source in self._evidence.sources.values() if not is_test_file(source.path)],
        )
        return PythonRig(self._project, setup)
