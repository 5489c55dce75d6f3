"""Lays out verified tests again and runs them, after the sandbox in which they were made has gone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from testcarve.languages.python.layout import Placer
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.services.django_project import DjangoProject
from testcarve.languages.python.suite_runs import FINAL_RUNS, Suite
from testcarve.languages.python.worker_launch import Launcher
from testcarve.model.outcomes import Layout
from testcarve.model.trace import Source
from testcarve.project.files import project_files
from testcarve.verify.sandbox import Sandbox


@dataclass(frozen=True)
class Rehearsal:
    """It can be pickled."""

    project: PythonProject
    placer: Placer
    sources: Sequence[Source]
    django: DjangoProject | None
    serves: bool
    needs_postgres: bool

    def run(self, layout: Layout, thoroughly: bool = False) -> dict[str, str | None]:
        """Why each test fails, if it does, in a copy of the project as it is now."""
        project = replace(self.project, files=project_files(self.project.root))
        tests = list(dict.fromkeys(layout.tests.values()))
        with Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox:
            launcher = Launcher(project, sandbox)
            launcher.django, launcher.serves = self.django, self.serves
            if self.needs_postgres:
                launcher.start_postgres()
            suite = suite_for(launcher, self.placer, self.sources)
            with suite.holding(layout.files):
                reports = suite.run(tests, FINAL_RUNS if thoroughly else FINAL_RUNS[:1])
        return {test: next(filter(None, (each.failure_of(test) for each in reports)), None) for test in tests}


def suite_for(launcher: Launcher, placer: Placer, sources: Sequence[Source]) -> Suite:
    roots, modules = [source.import_root for source in sources], {source.module: source.path for source in sources}
    return Suite(launcher, placer.django.runner if placer.django else placer.framework, roots, modules)
