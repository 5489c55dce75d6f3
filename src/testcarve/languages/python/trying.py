"""Tries the recorder and the worker for real, on a tiny program in a temporary folder."""

import dataclasses
import subprocess
from contextlib import closing
from pathlib import Path

from testcarve.languages.python.interpreter import plain_environment
from testcarve.languages.python.launching import recorder_variables
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.worker_launch import ELSEWHERE, Launcher
from testcarve.model.errors import TestcarveError
from testcarve.model.scenarios import Replay
from testcarve.model.trace import Source
from testcarve.project.settings import Settings
from testcarve.record.reading import read_evidence
from testcarve.verify.sandbox import Sandbox

_MODULE = "testcarve_sample"
_FILE = f"{_MODULE}.py"
_PROGRAM = 'def double(number):\n    return number * 2\n\n\nif __name__ == "__main__":\n    double(21)\n'
_TEST = f"from {_MODULE} import double\n\n\ndef test_double():\n    assert double(21) == 42\n"
_SECONDS = 60


def recorder_problem(project: PythonProject, folder: Path) -> str | None:
    """Why the project's interpreter cannot be recorded, if it cannot. `folder` is an empty one to work in."""
    root, traces = _sample(folder), folder / "traces"
    traces.mkdir()
    variables = recorder_variables(root, Settings(), traces, folder / "cache", {})
    try:
        run = subprocess.run(
            [project.interpreter.path, "-B", _FILE],
            cwd=root,
            env=plain_environment() | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"a tiny program did not run: {error}"
    evidence = read_evidence(root, [traces])
    if any(process.calls for process in evidence.processes):
        return None
    failures = traces / "failures.txt"
    said = failures.read_text("utf-8").splitlines() if failures.exists() else list(evidence.notices)
    said += run.stderr.decode(errors="replace").strip().splitlines()[-1:]
    return said[0] if said else "a tiny program ran, but none of its calls was recorded"


def worker_problem(project: PythonProject, folder: Path) -> str | None:
    """Why no test can be verified with the project's interpreter and framework, if none can."""
    with Sandbox(_sample(folder), [_FILE], project.settings.generate.sandbox) as sandbox:
        sample = dataclasses.replace(project, stack=dataclasses.replace(project.stack, configured_roots=()))
        sources = [Source(_FILE, _MODULE, "")]
        test = {"source": _TEST, "name": "test_double", "file": str(sandbox.project / "carved_test.py")}
        with closing(
            Launcher(sample, sandbox).warm_workers(sources, project.stack.framework, ELSEWHERE, True)
        ) as workers:
            try:
                return workers.ask({"do": "replay", "test": test, "reads": False, "twice": False}, Replay).failure
            except TestcarveError as error:
                return f"it stopped: {str(error).splitlines()[-1]}"


def _sample(folder: Path) -> Path:
    root = folder.resolve() / "sample"
    root.mkdir(exist_ok=True)
    (root / _FILE).write_text(_PROGRAM)
    return root
