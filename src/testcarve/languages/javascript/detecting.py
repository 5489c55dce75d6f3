"""Tells a Node project, and the parts of one, by the names of their files."""

import re
from pathlib import Path

from testcarve.project.files import project_files
from testcarve.project.settings import Settings

NATIVE = "node:test"
FRAMEWORKS = ("vitest", "jest", "mocha", NATIVE)
SOURCE = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|spec)/|([.-]|^|/)(test|spec)\.[cm]?[jt]sx?$")

_SUPPORT = re.compile(r"(^|/)(__mocks__/|\.[^/]*$)|\.(config|setup|min)\.[cm]?[jt]s$")
_PYTHON_TESTS = re.compile(r"(^|/)(test[^/]*|[^/]*_test|conftest)\.py$")
_PYTHON_PROJECTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")


def is_for_tests(path: str) -> bool:
    """Or otherwise no part of the program."""
    return bool(TEST_FILE.search(path) or _SUPPORT.search(path))


def runs_in_node(root: Path, settings: Settings) -> bool:
    """Whether the project's suite does. Where it has tests in both languages, Python's are the suite."""
    if settings.test.runner != "auto" or not (root / "package.json").is_file():
        return settings.test.runner in FRAMEWORKS
    files = project_files(root)
    if any(map(_PYTHON_TESTS.search, files)):
        return False
    return any(SOURCE.search(path) and TEST_FILE.search(path) for path in files) or {*files}.isdisjoint(
        _PYTHON_PROJECTS
    )
