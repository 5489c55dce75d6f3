"""Sets up what `generate` needs of a language."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from testcarve.languages.javascript import describing as node_describing
from testcarve.languages.javascript import launching as node_launching
from testcarve.languages.javascript import layout as node_layout
from testcarve.languages.javascript import project as node_project
from testcarve.languages.javascript.bench import NodeBench
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.jvm import describing as jvm_describing
from testcarve.languages.jvm import detecting as jvm_detecting
from testcarve.languages.jvm import layout as jvm_layout
from testcarve.languages.jvm import project as jvm_project
from testcarve.languages.jvm.bench import JvmBench
from testcarve.languages.python.bench import PythonBench
from testcarve.languages.python.describing import sketch
from testcarve.languages.python.launching import LANGUAGE
from testcarve.languages.python.layout import Destination, Placer
from testcarve.languages.python.project import open_project
from testcarve.languages.python.render.bugs import known_bugs
from testcarve.languages.python.services.django_project import find_django, without_machinery
from testcarve.model.evidence import Evidence
from testcarve.model.trace import Symbol
from testcarve.model.values import Value
from testcarve.project.settings import Settings
from testcarve.record.reading import last_executable
from testcarve.store import traces_folder
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.crediting import OwnSuite, OwnTests
from testcarve.workflows.crediting_jvm import JvmTests
from testcarve.workflows.crediting_node import NodeTests
from testcarve.workflows.crediting_python import PythonTests
from testcarve.workflows.progress import Progress
from testcarve.workflows.serving import NoServices, Services
from testcarve.workflows.serving_node import NodeServices
from testcarve.workflows.serving_python import PythonServices


class Job(NamedTuple):
    root: Path
    settings: Settings
    evidence: Evidence
    routes: Mapping[str, Symbol]
    focus: set[str]
    destination: Destination
    progress: Progress


class Workbench(NamedTuple):
    bench: PythonBench | NodeBench | JvmBench
    sandbox: Sandbox
    evidence: Evidence  # with the routes, and without what is a framework's machinery
    sketch: Callable[[Value], str]
    services: Services[Any]
    suite: OwnSuite
    known_bugs: Set[tuple[str, str]] = frozenset()


@contextmanager
def for_python(job: Job) -> Iterator[Workbench]:
    job.destination.check(job.root)
    recorded = job.evidence
    project = open_project(
        job.root, job.settings, recorded.executable or last_executable(traces_folder(job.root), LANGUAGE)
    )
    django = find_django(project, recorded)
    evidence = without_machinery(recorded) if django else recorded
    evidence = dataclasses.replace(evidence, symbols={**evidence.symbols, **job.routes})
    placer = Placer(project, evidence, job.destination, django)
    with (
        Sandbox(job.root, project.files, job.settings.generate.sandbox) as sandbox,
        closing(PythonBench(project, evidence, placer, sandbox)) as bench,
        closing(_suite(PythonTests(project, evidence), job, evidence)) as suite,
    ):
        services = PythonServices(project, recorded, bench, job.progress)
        yield Workbench(bench, sandbox, evidence, sketch, services, suite, known_bugs(project))


@contextmanager
def for_javascript(job: Job) -> Iterator[Workbench]:
    project = node_project.open_project(job.root, job.settings, job.evidence.executable)
    evidence = dataclasses.replace(job.evidence, symbols={**job.evidence.symbols, **job.routes})
    placer = node_layout.Placer(project, evidence.symbols, job.destination.into, job.destination.like)
    with (
        Sandbox(job.root, project.files, job.settings.generate.sandbox) as sandbox,
        closing(NodeBench(project, evidence, placer, sandbox)) as bench,
        closing(_suite(NodeTests(bench), job, evidence)) as suite,
    ):
        services = NodeServices(bench, job.evidence, job.progress)
        yield Workbench(bench, sandbox, evidence, node_describing.sketch, services, suite)


@contextmanager
def for_the_jvm(job: Job) -> Iterator[Workbench]:
    project, evidence = jvm_project.open_project(job.root, job.settings), job.evidence
    placer = jvm_layout.Placer(project, evidence.symbols, job.destination.into, job.destination.like)
    job.progress("building the project", 0, 0)
    with (
        Sandbox(job.root, project.files, job.settings.generate.sandbox) as sandbox,
        closing(JvmBench(project, evidence, placer, sandbox)) as bench,
        closing(_suite(JvmTests(project), job, evidence)) as suite,
    ):
        bench.notices += project.notices()
        services = NoServices(bench, job.root, project.files, evidence, job.progress)
        yield Workbench(bench, sandbox, evidence, jvm_describing.sketch, services, suite)


def _suite(own: OwnTests, job: Job, evidence: Evidence) -> OwnSuite:
    focus = [evidence.symbols[id] for id in job.focus - job.routes.keys()]
    return OwnSuite(own, job.root, job.settings.generate.timeout, focus, job.progress)


class Language(NamedTuple):
    title: str
    is_source: Callable[[str], object]
    set_up: Callable[[Job], AbstractContextManager[Workbench]]


LANGUAGES = {
    LANGUAGE: Language("Python", lambda path: path.endswith(".py"), for_python),
    node_launching.LANGUAGE: Language("JavaScript", SOURCE.search, for_javascript),
    jvm_detecting.LANGUAGE: Language("Java and Kotlin", jvm_detecting.SOURCE.search, for_the_jvm),
}
