"""Runs failed tests again under the recorder, in a sandbox of their own."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from testcarve.languages.python.failures.pasted import plain_lines
from testcarve.languages.python.failures.tracebacks import read_failures
from testcarve.languages.python.launching import recorder_variables
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.running_django import DjangoRuns
from testcarve.languages.python.suite_runs import Suite, SuiteStoppedError
from testcarve.languages.python.worker_launch import HERE, Launcher
from testcarve.model.evidence import Evidence
from testcarve.model.failures import Failure
from testcarve.record.reading import read_evidence
from testcarve.verify.sandbox import Sandbox


class Rerun(NamedTuple):
    evidence: Evidence = Evidence()
    failures: dict[str, list[Failure]] = {}  # noqa: RUF012
    obstacles: dict[str, str] = {}  # noqa: RUF012


def rerun(project: PythonProject, tests: Sequence[str]) -> Rerun:
    """By test, how it fails here, or else why it does not. The recording is not kept."""
    with Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox:
        traces = sandbox.base / "traces"
        traces.mkdir()
        variables = recorder_variables(sandbox.project, project.settings, traces, sandbox.base / "cache", {})
        del variables["PYTHONPATH"]
        launcher, django = Launcher(project, sandbox), DjangoRuns.of(project)
        sources = [(project.root / test.partition("::")[0]).read_bytes() for test in tests]
        suite = Suite(launcher, project.stack.framework, project.stack.source_roots, {})
        if django and any(map(django.runs, sources)):
            suite = django.suite(launcher)
        try:
            (report,) = suite.run(tests, [("forward", HERE)], recording=variables)
        except SuiteStoppedError as error:
            return Rerun(obstacles=dict.fromkeys(tests, "it hangs" if error.hung else "it crashes the interpreter"))
        evidence = read_evidence(project.root, [traces])
    texts = msgspec.json.decode(report.observed, type=dict[str, str])
    failures = {test: read_failures(plain_lines(texts.get(test, "").encode())) for test in tests}
    obstacles = {}
    for test in tests:
        why = report.failure_of(test)
        if why is None or "outside the sandbox" in why or not failures[test]:
            is_telling = why is not None and why.startswith(("it ", "its "))  # a message may hold a secret
            obstacles[test] = "it passes here" if why is None else why if is_telling else "it does not load"
    return Rerun(evidence, failures, obstacles)
