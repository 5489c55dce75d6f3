"""Runs verified tests again, after the sandbox in which they were made has gone."""

from dataclasses import dataclass, replace

from testcarve.languages.javascript.arriving import proofs_of
from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.layout import Placer, code_of
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.runners import Runner, why_unloaded
from testcarve.model.outcomes import Layout
from testcarve.verify.sandbox import Sandbox


@dataclass(frozen=True)
class NodeRehearsal:
    """It can be pickled."""

    project: NodeProject
    placer: Placer

    def run(self, layout: Layout, thoroughly: bool = False) -> dict[str, str | None]:
        """Why each test fails, if it does, in a copy of the project as it is now."""
        project = replace(self.project)  # which lists its files anew
        with Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox:
            runner = Runner(Confinement(project, sandbox))
            with runner.holding(layout.files):
                reports = {path: runner.run(path, len(layout.tests), "UTC") for path in layout.files}
        places = {id: id.split("::", 2)[::2] for id in layout.tests.values()}
        return {
            id: reports[path].outcomes.get(title, why_unloaded(reports[path])) for id, (path, title) in places.items()
        }

    def code_of(self, path: str, content: bytes, key: str) -> str:
        return code_of(content, key)

    proofs_of = staticmethod(proofs_of)
