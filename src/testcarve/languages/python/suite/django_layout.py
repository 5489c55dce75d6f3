"""Where a Django project's manage.py is, and whether it is what runs the tests."""

import posixpath

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import is_test_file
from testcarve.model.errors import UsageError


def manage_folder(project: PythonProject) -> str:
    folders = _folders(project)
    if not folders:
        raise UsageError(f"test.runner is django, but {project.root} has no manage.py; add one, or choose another")
    return folders[0]


def is_run_by_manage(project: PythonProject) -> bool:
    """Not where manage.py belongs to an example, with most of the tests elsewhere."""
    folders = _folders(project)
    if not folders or ("pytest_django" in project.interpreter.packages and project.stack.framework == "pytest"):
        return False
    return 2 * _tests_under(project, folders[0]) >= _tests_under(project, "")


def _folders(project: PythonProject) -> list[str]:
    """The likeliest first. Other frameworks have a manage.py too."""
    scripts = (path for path in project.files if posixpath.basename(path) == "manage.py")
    found = [posixpath.dirname(path) for path in scripts if _names_django(project, path)]
    return sorted(found, key=lambda folder: (-_tests_under(project, folder), len(folder), folder))


def _names_django(project: PythonProject, path: str) -> bool:
    try:
        return project.settings.test.runner == "django" or b"django" in (project.root / path).read_bytes().lower()
    except OSError:
        return False


def _tests_under(project: PythonProject, folder: str) -> int:
    inside = (path for path in project.files if path.startswith(posixpath.join(folder, "")))
    return sum(path.endswith(".py") and is_test_file(path) for path in inside)
