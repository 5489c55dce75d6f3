"""How each test runner is started with our adapter, and what its exit status means."""

from collections.abc import Callable
from typing import NamedTuple

from testcarve.languages.python.project import PythonProject
from testcarve.model.errors import UsageError


class Framework(NamedTuple):
    name: str
    command: Callable[[PythonProject, list[str]], list[str]]  # what follows the interpreter, given the user's words
    no_tests: int  # its exit status when it had none to run
    package: str = ""  # that has to be installed


def _pytest(project: PythonProject, words: list[str]) -> list[str]:
    return ["-m", "pytest", "-p", "testcarve_runtime.suite.pytest_plugin", *words]


FRAMEWORKS = {framework.name: framework for framework in (Framework("pytest", _pytest, 5, "pytest"),)}


def framework_of(project: PythonProject) -> Framework:
    name = project.settings.test.runner
    framework = FRAMEWORKS["pytest" if name == "auto" else name]
    if framework.package and framework.package not in project.interpreter.packages:
        raise UsageError(
            f"{framework.package} is not installed for {project.interpreter.path}; install it there, or set test.runner"
        )
    return framework
