"""What `reproducing` needs of JavaScript."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from testcarve.carve.requests.visits import find_visits
from testcarve.languages.javascript.bench import NodeBench
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.javascript.failures import NodeLocator
from testcarve.languages.javascript.launching import LANGUAGE
from testcarve.languages.javascript.layout import Placer
from testcarve.languages.javascript.markers import marked_tests, outline_of
from testcarve.languages.javascript.project import open_project
from testcarve.languages.javascript.rerunning import rerun
from testcarve.languages.python.layout import Destination
from testcarve.model.evidence import Evidence
from testcarve.model.trace import Source
from testcarve.project.files import content_of
from testcarve.project.settings import Settings
from testcarve.store import Store
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.leads import Case, run_failed_tests
from testcarve.workflows.progress import Progress
from testcarve.workflows.provoking import Provoker
from testcarve.workflows.reviewing import load_evidence
from testcarve.workflows.serving_node import NodeServices


class NodeScene:
    """A stack trace shows no values, so the inputs come from the recordings, or from a run of the failed test."""

    def __init__(self, root: Path, settings: Settings) -> None:
        with Store.open(root) as store:
            self._stored = load_evidence(root, store, language=LANGUAGE)
        self.project = open_project(root, settings, self._stored.executable)
        self.locator, self.notices = NodeLocator(self.project), list(self._stored.notices)

    def written(self) -> dict[str, str]:
        tests: dict[str, str] = {}
        for path in filter(SOURCE.search, self.project.files):
            if b"// carved " in (content := content_of(self.project.root / path) or b""):
                tests |= {t.key: f"{path}::{t.unit.name}" for t in marked_tests(content, outline_of(path, content))}
        return tests

    def with_tracebacks(self, cases: list[Case], progress: Progress) -> list[Case]:
        return cases

    def gather(self, cases: list[Case], progress: Progress) -> Evidence:
        run, stored = run_failed_tests(cases, partial(rerun, self.project), progress), self._stored
        read = {frame.path: self.locator.read(frame.path) for case in cases for frame in case.frames}
        return Evidence(
            (*stored.processes, *run.processes),
            {path: Source(path, path, each.digest) for path, each in read.items()} | stored.sources | run.sources,
            {symbol.id: symbol for each in read.values() for symbol in each.symbols} | stored.symbols | run.symbols,
            stored.types | run.types,
        )

    @contextmanager
    def set_up(
        self, sandbox: Sandbox, recorded: Evidence, cases: list[Case], destination: Destination, progress: Progress
    ) -> Iterator[tuple[NodeBench, Evidence, Provoker]]:
        visits = find_visits(recorded)
        evidence = dataclasses.replace(recorded, symbols=recorded.symbols | {v.route.id: v.route for v in visits})
        placer = Placer(self.project, evidence.symbols, destination.into, destination.like)
        with closing(NodeBench(self.project, evidence, placer, sandbox)) as bench:
            services = NodeServices(bench, recorded, progress)
            yield bench, evidence, Provoker(bench, evidence, services.prepare(), services, visits)
