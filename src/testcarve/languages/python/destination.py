"""Whether the suite would run the tests in the file that the user names for them."""

import posixpath

from testcarve.languages.python.concrete_syntax import parse
from testcarve.languages.python.defined_tests import tests_of
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import Stack, is_test_file
from testcarve.model.errors import UsageError


def check_collected(into: str, project: PythonProject) -> list[str]:
    """Refuses a file that the suite leaves out. If it holds tests, someone runs it by name: that gets a notice."""
    file, stack = project.root / into, project.stack
    module = parse(file.read_bytes() if file.is_file() else b"", into)
    holds_tests = bool(tests_of(module, stack.discovery))
    obstacle = _obstacle(into, stack)
    example = posixpath.join(stack.test_dir, stack.file_pattern.format("app"))
    fix = f"name one such as {example}, or pass --into auto"
    if not is_test_file(into) and module.body and not holds_tests:
        raise UsageError(f"--into {into} is no test file; {fix}")
    if obstacle and not holds_tests:
        raise UsageError(f"--into {into} would never be collected: {obstacle}; {fix}")
    return [f"{into} is not collected: {obstacle}; its tests run only if you name the file"] if obstacle else []


def _obstacle(path: str, stack: Stack) -> str | None:
    discovery, patterns = stack.discovery, " or ".join(stack.discovery.files)
    if stack.framework == "unittest":
        is_module = posixpath.basename(path).removesuffix(".py").isidentifier()
        return None if is_module and discovery.collects_file(path) else f"unittest discovers only modules {patterns}"
    if not discovery.collects_file(path):
        return f"pytest's python_files takes only {patterns}"
    if not discovery.searches(path, stack.test_dir):
        return "pytest's testpaths and norecursedirs leave its folder out"
    return None
