"""Finds the tests that people have written, as against those that `generate` has."""

import posixpath
import re
from collections.abc import Collection, Iterator

from testcarve.languages.python.markers import carved_tests
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.protect.code import id_of
from testcarve.model.errors import UsageError
from testcarve.model.trials import OwnFile

_DEFINITION = re.compile(rb"^[ \t]*(?:async +)?def +(\w+)", re.MULTILINE)


def own_files(project: PythonProject, names: Collection[str]) -> Iterator[OwnFile]:
    """Those with a test that has no mark."""
    stack, wanted = project.stack, {name.encode() for name in names}
    for path in (path for path in project.files if path.endswith(".py")):
        is_collected = stack.discovery.collects_file(path) and stack.discovery.searches(path, stack.test_dir)
        if not (is_collected or posixpath.basename(path) == "tests.py"):
            continue
        try:
            source = (project.root / path).read_bytes()
            tests = sum(stack.discovery.collects_function(name.decode()) for name in _DEFINITION.findall(source))
            if tests > source.count(b"# carved "):
                carved = frozenset(id_of(f"{path}::{test.name}") for test in carved_tests(source, path))
                yield OwnFile(path, carved, len(wanted.intersection(re.findall(rb"\w+", source))))
        except (OSError, UsageError):
            continue
