"""Where unittest has to look for a project's tests, beyond the packages at its root."""

import posixpath
from fnmatch import fnmatchcase

from testcarve.languages.python.project import PythonProject

_USUAL_PATTERN = "test*.py"
_TEST_FOLDERS = frozenset({"tests", "test"})
_ASIDE = frozenset({"docs", "examples", "third_party", "vendor"})


def layout(project: PythonProject) -> dict[str, list[str]]:
    """The patterns of the files of tests, and the folders that are no packages from which those are imported."""
    stack, files = project.stack, set(project.files)
    patterns = [_USUAL_PATTERN, stack.file_pattern.format("*")]
    tests = (path for path in files if any(fnmatchcase(posixpath.basename(path), each) for each in patterns))

    def is_package(folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in files

    def top_of(folder: str) -> str:
        return top_of(posixpath.dirname(folder)) if is_package(folder) else folder

    def is_searched(folder: str) -> bool:
        """Inside a package of tests, a folder with no __init__.py is data, as it is to unittest."""
        parts = folder.split("/")
        above = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
        of_tests = [each for each in above if each == stack.test_dir or posixpath.basename(each) in _TEST_FOLDERS]
        if not of_tests:
            return folder in stack.source_roots
        is_aside = of_tests[0] != stack.test_dir and (parts[0] in _ASIDE or parts[0].startswith("."))
        return not is_aside and not any(map(is_package, above[above.index(of_tests[0]) :]))

    tops = {top_of(posixpath.dirname(path)) for path in tests}
    return {"folders": sorted(folder for folder in tops if folder and is_searched(folder)), "patterns": patterns}
