"""What `reproducing` needs of the JVM."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from testcarve.languages.jvm.bench import JvmBench
from testcarve.languages.jvm.detecting import LANGUAGE
from testcarve.languages.jvm.failures import JvmLocator
from testcarve.languages.jvm.layout import Placer
from testcarve.languages.jvm.markers import marked_tests
from testcarve.languages.jvm.project import open_project
from testcarve.languages.jvm.rerunning import rerun
from testcarve.languages.python.layout import Destination
from testcarve.model.evidence import Evidence
from testcarve.project.settings import Settings
from testcarve.store import Store
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.leads import Case, run_failed_tests
from testcarve.workflows.progress import Progress
from testcarve.workflows.provoking import Provoker
from testcarve.workflows.reviewing import load_evidence
from testcarve.workflows.serving import NoServices


class JvmScene:
    """A stack trace shows no values, so the inputs come from the recordings, or from a run of the failed test."""

    def __init__(self, root: Path, settings: Settings) -> None:
        with Store.open(root) as store:
            self._stored = load_evidence(root, store, language=LANGUAGE)
        self.project = open_project(root, settings)
        self.locator, self.notices = JvmLocator(self.project), list(self._stored.notices)

    def written(self) -> dict[str, str]:
        files = self.project.test_files
        return {t.key: f"{path}::{t.unit.name}" for path in files for t in marked_tests(path, self.project.read(path))}

    def with_tracebacks(self, cases: list[Case], progress: Progress) -> list[Case]:
        return cases

    def gather(self, cases: list[Case], progress: Progress) -> Evidence:
        run, stored = run_failed_tests(cases, partial(rerun, self.project), progress), self._stored
        read = {frame.symbol.id: frame.symbol for case in cases for frame in case.frames if frame.symbol}
        symbols, processes = read | stored.symbols | run.symbols, (*stored.processes, *run.processes)
        return Evidence(processes, stored.sources | run.sources, symbols, stored.types | run.types)

    @contextmanager
    def set_up(
        self, sandbox: Sandbox, recorded: Evidence, cases: list[Case], destination: Destination, progress: Progress
    ) -> Iterator[tuple[JvmBench, Evidence, Provoker]]:
        placer = Placer(self.project, recorded.symbols, destination.into, destination.like)
        with closing(JvmBench(self.project, recorded, placer, sandbox)) as bench:
            services = NoServices(bench, self.project.root, self.project.files, recorded, progress)
            yield bench, recorded, Provoker(bench, recorded, services.prepare(), services, ())
