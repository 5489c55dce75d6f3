"""How each test runner is started with our adapter, and what its exit status means."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import is_test_file
from testcarve.languages.python.suite.arguments import Arguments, read_arguments
from testcarve.languages.python.suite.django_layout import is_run_by_manage, manage_folder
from testcarve.languages.python.suite.unittest_layout import layout
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.errors import UsageError

_ADAPTERS = "testcarve_runtime.suite"
_SCRIPTS = re.compile(r"^(tox\.ini|noxfile\.py|Makefile|justfile|\.gitlab-ci\.yml|\.github/workflows/.*)$")
_OF_DISCOVERY = ("-s", "-t", "-p", "--start-directory", "--top-level-directory", "--pattern")


class Framework(NamedTuple):
    name: str
    command: Callable[[PythonProject, list[str]], list[str]]  # what follows the interpreter, given the user's words
    no_tests: int  # its exit status when it had none to run
    package: str = ""  # that has to be installed
    subfolder: Callable[[PythonProject], str] = lambda project: ""

    def folder(self, project: PythonProject) -> Path:
        """Where the command runs."""
        return project.root / self.subfolder(project)

    def arguments(self, project: PythonProject, given: Sequence[str]) -> Arguments:
        return read_arguments(given, self.folder(project), self.name)


def _pytest(project: PythonProject, words: list[str]) -> list[str]:
    return ["-m", "pytest", "-p", f"{_ADAPTERS}.pytest_plugin", *words]


def _unittest(project: PythonProject, words: list[str]) -> list[str]:
    if words[:1] != ["discover"] and any(word.startswith(_OF_DISCOVERY) for word in words):
        words = ["discover", *words]
    return ["-c", f"from {_ADAPTERS}.unittest_main import main; main()", json.dumps(layout(project)), *words]


def _django(project: PythonProject, words: list[str]) -> list[str]:
    return ["manage.py", "test", *words, f"--testrunner={_ADAPTERS}.django_runner.Runner"]


FRAMEWORKS = {
    framework.name: framework
    for framework in (
        Framework("pytest", _pytest, 5, "pytest"),
        Framework("unittest", _unittest, 5),
        Framework("django", _django, 0, "django", manage_folder),
    )
}


def framework_of(project: PythonProject) -> Framework:
    name = project.settings.test.runner
    framework = FRAMEWORKS[_detected(project) if name == "auto" else name]
    if framework.package and framework.package not in project.interpreter.packages:
        raise UsageError(
            f"{framework.package} is not installed for {project.interpreter.path}; install it there, or set test.runner"
        )
    return framework


def _detected(project: PythonProject) -> str:
    """pytest runs unittest's tests too, but for `load_tests`. So it is the choice, unless the project says no."""
    if is_run_by_manage(project):
        return "django"
    if project.stack.framework == "pytest" or "pytest" not in project.interpreter.packages:
        return project.stack.framework
    tools = ToolSettings(project.root)
    scripts = "".join(tools.text(path) for path in project.files if _SCRIPTS.search(path))
    has_hook = any(
        "def load_tests" in tools.text(path) for path in project.files if is_test_file(path) and path.endswith(".py")
    )
    is_told = project.settings.generate.framework == "unittest" or ("unittest" in scripts and "pytest" not in scripts)
    return "unittest" if is_told or has_hook else "pytest"
