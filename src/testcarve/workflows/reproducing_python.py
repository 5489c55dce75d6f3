"""What `reproducing` needs of Python."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from testcarve.carve.requests.visits import find_visits
from testcarve.languages.python.bench import PythonBench
from testcarve.languages.python.failures.locating import Locator
from testcarve.languages.python.launching import LANGUAGE
from testcarve.languages.python.layout import Destination, Placer
from testcarve.languages.python.markers import carved_tests
from testcarve.languages.python.running_django import DjangoRuns
from testcarve.languages.python.services.django_project import find_django, without_machinery
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.project.settings import Settings
from testcarve.store import Store
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.gathering import Inputs
from testcarve.workflows.leads import Case
from testcarve.workflows.opening import open_as_recorded
from testcarve.workflows.progress import Progress
from testcarve.workflows.provoking import Provoker
from testcarve.workflows.reviewing import load_evidence
from testcarve.workflows.serving_python import PythonServices


class PythonScene:
    def __init__(self, root: Path, settings: Settings) -> None:
        with Store.open(root) as store:
            stored = load_evidence(root, store, language=LANGUAGE)
        self.project = open_as_recorded(root, settings)
        self.locator = Locator(self.project, stored.symbols)
        inputs = Inputs(self.project, self.locator, stored)
        inputs.notices += stored.notices
        self.notices, self.with_tracebacks, self.gather = inputs.notices, inputs.with_tracebacks, inputs.gather

    def written(self) -> dict[str, str]:
        """The generated tests of the project, by key."""
        tests: dict[str, str] = {}
        for path in (path for path in self.project.files if path.endswith(".py")):
            try:
                if b"# carved " in (source := (self.project.root / path).read_bytes()):
                    tests |= {test.key: f"{path}::{test.name}" for test in carved_tests(source, path)}
            except (OSError, UsageError):
                continue
        return tests

    @contextmanager
    def set_up(
        self, sandbox: Sandbox, recorded: Evidence, cases: list[Case], destination: Destination, progress: Progress
    ) -> Iterator[tuple[PythonBench, Evidence, Provoker]]:
        project = self.project
        visits, django = find_visits(recorded), find_django(project, recorded)
        if not any(process.recording for process in recorded.processes) and (runs := DjangoRuns.of(project)):
            django = runs.django
        evidence = without_machinery(recorded) if django else recorded
        evidence = dataclasses.replace(evidence, symbols=evidence.symbols | {v.route.id: v.route for v in visits})
        kept = dict(zip(recorded.processes, evidence.processes, strict=True))
        for case in cases:
            case.runs = [kept[process] for process in case.runs]
            for lead in case.leads:
                lead.shown = {frame: [kept[process] for process in shown] for frame, shown in lead.shown.items()}
        placer = Placer(project, evidence, destination, django)
        with closing(PythonBench(project, evidence, placer, sandbox)) as bench:
            services = PythonServices(project, recorded, bench, progress)
            yield bench, evidence, Provoker(bench, evidence, services.prepare(), services, visits)
